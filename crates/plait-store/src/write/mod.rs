//! Write transactions. Rows and the list of segments commit together, so a reader sees all of a
//! write or none of it.

mod documents;
mod segments;

use plait_core::store::{DocumentKey, FolderId, IndexSettings};

use crate::EmbeddedStore;
use crate::database::{Lease, State, first};
use crate::error::Result;
use crate::layout::{self, Span};
use crate::records::key_columns;

impl EmbeddedStore {
    /// Runs `edit` as one transaction, after waiting for any other writer. Once this returns, the
    /// changes are on disk and every new search sees them. After an error, there are none.
    pub fn write<T>(
        &self,
        edit: impl FnOnce(&mut Writer<'_>) -> plait_core::Result<T>,
    ) -> plait_core::Result<T> {
        let connection = self.database.begin_write()?;
        let state = State::load(&connection)?;
        let spans = Span::load_all(&connection)?;
        // Where the system will not remove a file that is mapped, a later write gets it.
        layout::sweep(&self.folder, &spans).ok();
        let mut writer = Writer {
            store: self,
            first_new_row: state.next_row,
            changes_before: connection.total_changes(),
            listed: spans.clone(),
            connection,
            state,
            spans,
        };
        let result = edit(&mut writer)?;
        writer.commit()?;
        Ok(result)
    }
}

/// The changes of one transaction.
pub struct Writer<'a> {
    store: &'a EmbeddedStore,
    connection: Lease<'a>,
    state: State,
    /// The segments as the transaction found them.
    listed: Vec<Span>,
    /// The same, without the rows that have gone since.
    spans: Vec<Span>,
    first_new_row: u64,
    changes_before: u64,
}

impl Writer<'_> {
    pub(crate) fn edit_settings(
        &mut self,
        edit: &dyn Fn(&mut IndexSettings),
    ) -> Result<IndexSettings> {
        let before = self.state.settings.clone();
        edit(&mut self.state.settings);
        if self.state.settings != before {
            self.state.save(&self.connection)?;
        }
        Ok(self.state.settings.clone())
    }

    pub(crate) fn set_folder(&mut self, prefix: &DocumentKey, path: &str) -> Result<FolderId> {
        let sql = "INSERT INTO folders (tenant, prefix, path) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET path = ?3 RETURNING id";
        let (tenant, prefix) = key_columns(prefix);
        Ok(FolderId(self.connection.query_row(sql, (tenant, prefix, path), first)?))
    }

    fn execute(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(parameters)?)
    }

    fn commit(mut self) -> Result<()> {
        if self.connection.total_changes() == self.changes_before {
            return Ok(());
        }
        self.state.generation += 1;
        let mut built = Vec::new();
        let outcome = self.update_segments(&mut built).and_then(|obsolete| {
            self.state.save(&self.connection)?;
            self.connection.commit().map(|()| obsolete)
        });
        // A write that did not fit must not leave the disk fuller than it found it.
        for span in outcome.as_ref().unwrap_or(&built) {
            std::fs::remove_file(span.path(&self.store.folder)).ok();
        }
        outcome?;
        self.store.database.recycle_log();
        Ok(())
    }
}
