//! Reading for a caller: the visible set, the searches inside it, and the last check of access.

mod dense;
mod fetch;
mod lexical;
mod part;
mod postings;
mod scan;
mod shared;
mod tally;
mod top;
mod versions;
mod visible;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use compact_str::CompactString;
use plait_core::access::{Caller, Scope};
use plait_core::analysis::Term;
use plait_core::passage::{Candidate, Passage, PassageRef};
use plait_core::store::{Clause, Fetched, LexicalMatches, Plan, Store, View};
use rusqlite::Connection;

use self::dense::DenseSearch;
use self::part::Part;
pub(crate) use self::part::get_or_try_init;
pub(crate) use self::versions::Timeline;
pub(crate) use self::visible::RecentSets;
use crate::EmbeddedStore;
use crate::database::State;
use crate::error::{Result, StoreError};
use crate::records::StoredDocument;
use crate::snapshot::Snapshot;
use crate::vectors::UnitVector;

/// Each damaged segment, and each write that overtakes a read, costs one attempt.
const ATTEMPTS: usize = 1_000;

impl Store for EmbeddedStore {
    fn read(
        &self,
        scope: Scope<'_>,
        read: &mut dyn FnMut(&dyn View) -> plait_core::Result<()>,
    ) -> plait_core::Result<()> {
        self.with_view(scope, |view| read(view))
    }

    fn fetch(&self, id: &str, scope: Scope<'_>) -> plait_core::Result<Option<Fetched>> {
        self.with_view(scope, |view| Ok(view.fetch(id)?))
    }
}

impl EmbeddedStore {
    fn with_view<T>(
        &self,
        scope: Scope<'_>,
        mut read: impl FnMut(&EmbeddedView<'_>) -> plait_core::Result<T>,
    ) -> plait_core::Result<T> {
        let mut attempt = || {
            let connection = self.database.begin_read()?;
            let snapshot = self.snapshot(&connection)?;
            scope.caller.check(snapshot.state.settings.access)?;
            let view = EmbeddedView {
                connection: &connection,
                snapshot: &snapshot,
                caller: scope.caller,
                parts: snapshot.parts(scope)?,
                released: RefCell::default(),
                begun: Cell::default(),
            };
            let result = read(&view)?;
            connection.commit()?;
            view.recheck()?;
            Ok(result)
        };
        for _ in 1..ATTEMPTS {
            match attempt() {
                Err(error) if StoreError::is_unsettled(&error) => {}
                outcome => return outcome,
            }
        }
        attempt()
    }
}

struct EmbeddedView<'a> {
    connection: &'a Connection,
    snapshot: &'a Snapshot,
    caller: &'a Caller,
    /// One for each segment.
    parts: Arc<[Part]>,
    /// The documents whose text was handed out.
    released: RefCell<Vec<CompactString>>,
    /// The dense search that was announced, with its vector and depth.
    begun: Cell<Option<(Vec<f32>, usize, DenseSearch)>>,
}

impl EmbeddedView<'_> {
    /// Once the transaction has ended: starts the read over if it took text that the caller has
    /// lost access to in the meantime.
    fn recheck(&self) -> Result<()> {
        let released = self.released.borrow();
        if released.is_empty()
            || State::generation(self.connection)? == self.snapshot.state.generation
        {
            return Ok(());
        }
        let access = State::load(self.connection)?.settings.access;
        for id in released.iter() {
            if self.caller.check(access).is_err() || self.readable(id)?.is_none() {
                return Err(StoreError::Unsettled);
            }
        }
        Ok(())
    }

    fn begin_dense(&self, vector: &[f32], depth: usize) -> plait_core::Result<DenseSearch> {
        let query = UnitVector::new(vector)?;
        DenseSearch::start(&self.parts, self.snapshot.sketcher.as_ref(), query, depth)
    }

    fn readable(&self, id: &str) -> Result<Option<StoredDocument>> {
        let document = StoredDocument::find(self.connection, self.caller.tenant(), id)?;
        Ok(document.filter(|document| document.is_readable_by(self.caller)))
    }

    fn is_visible(&self, document: &StoredDocument) -> Result<bool> {
        let (part, slot) = self.snapshot.locate(document.rows.start)?;
        Ok(self.parts[part].visible.contains(slot.into()))
    }

    fn passages_in(&self, document: &StoredDocument) -> Result<Vec<PassageRef>> {
        let passage = |row| {
            let (part, slot) = self.snapshot.locate(row)?;
            self.parts[part].segment.name(slot)?.passage()
        };
        document.rows.clone().map(passage).collect()
    }
}

impl View for EmbeddedView<'_> {
    fn prepare(&self, plan: &Plan<'_>) -> plait_core::Result<()> {
        if let Some((vector, depth)) = plan.dense {
            self.begun.set(Some((vector.to_vec(), depth, self.begin_dense(vector, depth)?)));
        }
        Ok(())
    }

    fn lexical(&self, clauses: &[Clause<'_>], depth: usize) -> plait_core::Result<LexicalMatches> {
        Ok(lexical::search(&self.parts, clauses, depth)?)
    }

    fn dense(&self, vector: &[f32], depth: usize) -> plait_core::Result<Vec<Candidate>> {
        let search = match self.begun.take() {
            Some((own, own_depth, search)) if own == vector && own_depth == depth => search,
            _ => self.begin_dense(vector, depth)?,
        };
        Ok(search.finish(&self.parts)?)
    }

    fn holders(
        &self,
        terms: &[Term],
        limit: usize,
    ) -> plait_core::Result<Vec<Option<Vec<PassageRef>>>> {
        Ok(postings::holders(&self.parts, terms, limit)?)
    }

    fn passages_of(&self, document: &str) -> plait_core::Result<Vec<PassageRef>> {
        match self.readable(document)? {
            Some(document) if self.is_visible(&document)? => Ok(self.passages_in(&document)?),
            _ => Ok(Vec::new()),
        }
    }

    fn passage(&self, passage: &PassageRef) -> plait_core::Result<Passage> {
        Ok(self.read_passage(passage)?)
    }
}
