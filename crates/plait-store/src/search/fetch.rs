//! Reading text. Access is checked here once more, against the names of the readers.

use plait_core::passage::{Passage, PassageRef, Tag};
use plait_core::store::Fetched;

use super::EmbeddedView;
use crate::error::Result;

impl EmbeddedView<'_> {
    pub(super) fn read_passage(&self, passage: &PassageRef) -> Result<Passage> {
        let (part, slot) = self.snapshot.locate(passage.address.0)?;
        self.released.borrow_mut().push(passage.document.clone());
        self.parts[part].segment.text(slot, self.caller)
    }

    pub(super) fn fetch(&self, id: &str) -> Result<Option<Fetched>> {
        if let Some(document) = self.readable(id)? {
            let text = document.read_text(self.connection)?;
            self.released.borrow_mut().push(document.id.as_str().into());
            let in_force = self.is_visible(&document)?;
            return Ok(Some(Fetched {
                document: document.with_text(text),
                in_force,
                passage: None,
            }));
        }
        let Some((id, tag)) = Tag::split(id) else { return Ok(None) };
        let Some(document) = self.readable(id)? else { return Ok(None) };
        let Some(place) = self.passages_in(&document)?.into_iter().find(|p| p.tag == tag) else {
            return Ok(None);
        };
        let Passage { text, lines, .. } = self.read_passage(&place)?;
        let in_force = self.is_visible(&document)?;
        Ok(Some(Fetched {
            document: document.with_text(text),
            in_force,
            passage: Some((place, lines)),
        }))
    }
}
