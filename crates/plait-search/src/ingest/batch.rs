//! Changes that wait to be committed together.

use std::collections::hash_map::Entry;
use std::time::{Duration, Instant};

use plait_core::Result;
use plait_core::store::{Applied, Change, DocumentKey, NewDocument, WritableStore};
use plait_store::SEGMENT_PASSAGES;
use rustc_hash::FxHashMap;

use super::{Action, Planned, Report};

/// Enough for a whole segment of short passages with their vectors.
const MAX_BYTES: usize = 128 << 20;
/// An interrupted run loses at most this much work.
const MAX_AGE: Duration = Duration::from_secs(10);

pub(super) struct Batch {
    /// `None` where the stored version is right.
    changes: Vec<(DocumentKey, Option<Change>)>,
    places: FxHashMap<DocumentKey, usize>,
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
    pub fn push(&mut self, key: DocumentKey, change: Option<Change>) {
        if let Some(new) = change.as_ref().and_then(content) {
            self.passages += new.passages.len();
            let vector = new.passages[0].vector.as_ref().map_or(0, |vector| 2 * vector.dimension());
            self.bytes += new.document.weight() + new.passages.len() * vector;
        }
        match self.places.entry(key.clone()) {
            Entry::Occupied(place) if !matches!(change, Some(Change::Close)) => {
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
    pub fn preview(&mut self, store: &dyn WritableStore, report: &mut Report) -> Result<()> {
        let (keys, changes): (Vec<_>, Vec<_>) = self.take(report).into_iter().unzip();
        let entries = store.entries(&keys)?;
        for ((key, change), entry) in keys.into_iter().zip(changes).zip(entries) {
            if let Some(action) = count(action_of(&change), entry.is_some(), report) {
                report.planned.push(Planned { action, tenant: key.tenant, id: key.id });
            }
        }
        Ok(())
    }

    /// Stores the changes, counts them in `report`, and starts a new batch.
    pub fn commit(&mut self, store: &dyn WritableStore, report: &mut Report) -> Result<()> {
        let changes = self.take(report);
        let note = |(key, change): &(DocumentKey, _)| (key.id.clone(), action_of(change));
        let notes: Vec<_> = changes.iter().map(note).collect();
        for ((id, action), outcome) in notes.into_iter().zip(store.apply(changes)?) {
            if let Applied::Refused(error) = outcome {
                report.skipped.push(format!("document {id:?}: {error}"));
            } else if count(action, matches!(outcome, Applied::Found), report)
                == Some(Action::Close)
            {
                let warning = format!("{id} is closed to all readers until it is mended");
                report.warnings.push(warning);
            }
        }
        self.started = Instant::now();
        Ok(())
    }

    /// Gives the changes, and counts the documents that stay the same.
    fn take(&mut self, report: &mut Report) -> Vec<(DocumentKey, Change)> {
        let changes = std::mem::replace(self, Self::new()).changes;
        let is_same = |change: &Option<_>| matches!(change, None | Some(Change::Move(_)));
        report.unchanged += changes.iter().filter(|(_, change)| is_same(change)).count();
        changes.into_iter().filter_map(|(key, change)| Some((key, change?))).collect()
    }
}

fn content(change: &Change) -> Option<&NewDocument> {
    match change {
        Change::Put(new) => Some(new),
        Change::Restore(record) => Some(&record.content),
        _ => None,
    }
}

/// What a user would notice of a change, if its document is there.
fn action_of(change: &Change) -> Option<Action> {
    match change {
        Change::Put(_) | Change::Restore(_) => Some(Action::Change),
        Change::Delete => Some(Action::Remove),
        Change::Close => Some(Action::Close),
        Change::Move(_) | Change::SetReaders(_) => None,
    }
}

/// Counts in `report` what a change did, and gives that.
fn count(action: Option<Action>, was_there: bool, report: &mut Report) -> Option<Action> {
    let action = match (action, was_there) {
        (Some(Action::Change), false) => Some(Action::Add),
        _ => action.filter(|_| was_there),
    };
    report.added += usize::from(action == Some(Action::Add));
    report.changed += usize::from(action == Some(Action::Change));
    report.removed += usize::from(action == Some(Action::Remove));
    action
}
