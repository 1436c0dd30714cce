//! The passages that one search has read.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::Result;
use crate::passage::{Passage, PassageRef};
use crate::store::View;

/// Several stages read the best passages. Each is fetched once.
pub(super) struct Texts<'a> {
    pub view: &'a dyn View,
    read: RefCell<FxHashMap<u64, Rc<Passage>>>,
}

impl<'a> Texts<'a> {
    pub fn new(view: &'a dyn View) -> Self {
        Self { view, read: RefCell::default() }
    }

    pub fn get(&self, passage: &PassageRef) -> Result<Rc<Passage>> {
        if let Some(known) = self.read.borrow().get(&passage.address.0) {
            return Ok(Rc::clone(known));
        }
        let fetched = Rc::new(self.view.passage(passage)?);
        self.read.borrow_mut().insert(passage.address.0, Rc::clone(&fetched));
        Ok(fetched)
    }
}
