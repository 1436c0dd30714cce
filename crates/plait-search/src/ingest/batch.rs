//! Changes that wait to be committed together.

use std::collections::hash_map::Entry;
use std::time::{Duration, Instant};

use plait_core::Result;
use plait_core::document::Document;
use plait_store::{DocumentKey, EmbeddedStore, NewDocument, Origin, SEGMENT_PASSAGES};
use rustc_hash::FxHashMap;

use super::{Action, Planned, Report};

const MAX_BYTES: usize = 128 << 20;
/// An interrupted run loses at most this much work.
const MAX_AGE: Duration = Duration::from_secs(10);

/// A document's tenant and id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub tenant: Option<String>,
    pub id: String,
}

impl Key {
    pub fn of(document: &Document) -> Self {
        Self { tenant: document.tenant.clone(), id: document.id.clone() }
    }

    fn borrow(&self) -> DocumentKey<'_> {
        DocumentKey { tenant: self.tenant.as_deref(), id: &self.id }
    }
}

pub(super) enum Change {
    Put(Box<NewDocument>),
    /// The stored version is right.
    Keep,
    /// The stored version is right, but it comes from somewhere else now.
    Move(Option<Origin>),
    Delete,
    Close,
}

pub(super) struct Batch {
    changes: Vec<(Key, Change)>,
    places: FxHashMap<Key, usize>,
    passages: usize,
    bytes: usize,
    started: Instant,
}

impl Batch {
    pub fn new() -> Self {
        let (changes, places) = Default::default();
        Self { changes, places, passages: 0, bytes: 0, started: Instant::now() }
    }

    /// The last change to a document wins. Closing one follows whatever came before.
    pub fn push(&mut self, key: Key, change: Change) {
        if let Change::Put(new) = &change {
            self.passages += new.passages.len();
            let vector = new.passages[0].vector.as_ref().map_or(0, |vector| 2 * vector.dimension());
            self.bytes += new.document.text.len() + new.passages.len() * vector;
        }
        match self.places.entry(key.clone()) {
            Entry::Occupied(place) if !matches!(change, Change::Close) => {
                self.changes[*place.get()].1 = change;
            }
            place => {
                place.insert_entry(self.changes.len());
                self.changes.push((key, change));
            }
        }
    }

    /// How many more passages would fill a segment exactly, which then never needs merging.
    pub fn room(&self) -> usize {
        SEGMENT_PASSAGES.saturating_sub(self.passages.max(self.changes.len()))
    }

    pub fn is_due(&self) -> bool {
        self.room() == 0 || self.bytes >= MAX_BYTES || self.started.elapsed() >= MAX_AGE
    }

    /// Counts and lists in `report` what a commit would do, and starts a new batch.
    pub fn preview(&mut self, store: &EmbeddedStore, report: &mut Report) -> Result<()> {
        let lookup = store.lookup()?;
        for (key, change) in std::mem::replace(self, Self::new()).changes {
            let action = match (change, lookup.contains(key.borrow())?) {
                (Change::Put(_), false) => Action::Add,
                (Change::Put(_), true) => Action::Change,
                (Change::Delete, true) => Action::Remove,
                (Change::Close, true) => Action::Close,
                (Change::Delete | Change::Close, false) => continue,
                (Change::Keep | Change::Move(_), _) => {
                    report.unchanged += 1;
                    continue;
                }
            };
            report.added += usize::from(action == Action::Add);
            report.changed += usize::from(action == Action::Change);
            report.removed += usize::from(action == Action::Remove);
            report.planned.push(Planned { action, tenant: key.tenant, id: key.id });
        }
        Ok(())
    }

    /// Stores the changes, all or none, counts them in `report`, and starts a new batch.
    pub fn commit(&mut self, store: &EmbeddedStore, report: &mut Report) -> Result<()> {
        let changes = std::mem::take(&mut self.changes);
        if changes.iter().all(|(_, change)| matches!(change, Change::Keep)) {
            report.unchanged += changes.len();
        } else {
            store.write(|writer| {
                for (key, change) in changes {
                    match change {
                        Change::Put(new) if writer.put(&new)? => report.changed += 1,
                        Change::Put(_) => report.added += 1,
                        Change::Keep => report.unchanged += 1,
                        Change::Move(origin) => {
                            writer.set_origin(key.borrow(), origin.as_ref())?;
                            report.unchanged += 1;
                        }
                        Change::Delete => {
                            report.removed += usize::from(writer.delete(key.borrow())?)
                        }
                        Change::Close if writer.close(key.borrow())? => report.warnings.push(
                            format!("{} is closed to all readers until it is mended", key.id),
                        ),
                        Change::Close => {}
                    }
                }
                Ok(())
            })?;
        }
        *self = Self::new();
        Ok(())
    }
}
