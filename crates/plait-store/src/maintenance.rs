//! Checking, compacting, backing up and dropping an index.

use std::fs;
use std::path::Path;

use plait_core::store::CheckReport;
use rusqlite::Connection;

use crate::EmbeddedStore;
use crate::bits::Bits;
use crate::checksum::VERIFY_DOCUMENTS;
use crate::config;
use crate::database::{Database, FILE_NAME, State, first};
use crate::error::{Result, StoreError};
use crate::layout::{self, DERIVED_FOLDER, Span, slots_within};
use crate::segment::{Builder, Segment};

impl EmbeddedStore {
    /// Checks the database, each document and each derived file.
    pub(crate) fn check_one_state(&self) -> Result<CheckReport> {
        let connection = self.database.begin_read()?;
        let state = State::load(&connection)?;
        let mut problems: Vec<String> = connection
            .prepare("SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok'")?
            .query_map([], first)?
            .collect::<rusqlite::Result<_>>()?;
        let spans = Span::load_all(&connection)?;
        check_documents(&connection, &spans, &mut problems)?;

        let analyzer = &*self.analyzer;
        let builder = Builder { connection: &connection, analyzer, state: &state };
        let mut rebuilt_segments = 0;
        for span in &spans {
            let segment = Segment::open(&self.folder, span, analyzer, state.generation);
            if problems.is_empty() && segment.is_none_or(|segment| segment.verify().is_err()) {
                match self.repair(&builder, span) {
                    Ok(_) => rebuilt_segments += 1,
                    // A writer has replaced it. Starting over might never end on a busy index.
                    Err(StoreError::Unsettled) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(CheckReport { problems, rebuilt_segments })
    }

    /// Removes from the disk whatever no current row or segment holds.
    pub(crate) fn purge(&self) -> Result<()> {
        let writer = self.database.begin_write()?;
        let spans = Span::load_all(&writer)?;
        layout::sweep(&self.folder, &spans).map_err(StoreError::io(&self.folder))?;
        writer.commit()?;
        writer.execute_batch("VACUUM")?;
        // The log still holds old pages.
        self.database.empty_log()
    }

    /// The size of the files in the index's folder and among its derived files.
    pub(crate) fn bytes(&self) -> u64 {
        let folders = [self.folder.clone(), self.folder.join(DERIVED_FOLDER)];
        let entries = folders.into_iter().flat_map(fs::read_dir).flatten();
        let files = entries.filter_map(|entry| entry.ok()?.metadata().ok());
        files.filter(fs::Metadata::is_file).map(|file| file.len()).sum()
    }

    /// Copies one consistent state into the new folder `to`, while writes go on.
    pub fn backup(&self, to: &Path) -> plait_core::Result<()> {
        if Database::exists(to) {
            return Err(StoreError::Occupied(to.to_owned()).into());
        }
        // The settings go first: a copy must never be searchable without its authorizer.
        config::copy(&self.folder, to)?;
        Ok(Database::publish(to, |draft| {
            let connection = self.database.lease()?;
            State::generation(&connection)?;
            let path = draft.as_os_str().as_encoded_bytes();
            connection.execute("VACUUM INTO CAST(? AS TEXT)", [path])?;
            Ok(())
        })?)
    }

    /// Removes the index's own files from `folder`. Processes that have it open get an error from
    /// then on, rather than answers from files that are gone.
    pub fn destroy(folder: &Path) -> plait_core::Result<()> {
        let mark = || -> Result<()> {
            Database::open(folder)?.lease()?.execute("UPDATE state SET dropped = 1", [])?;
            Ok(())
        };
        match mark() {
            // A damaged index is one of the reasons to drop it.
            Ok(()) | Err(StoreError::Corrupt(_)) => {}
            Err(error) => return Err(error.into()),
        }
        let derived = folder.join(DERIVED_FOLDER);
        layout::sweep(folder, &[]).map_err(StoreError::io(&derived))?;
        // This only succeeds if nothing else is in it.
        fs::remove_dir(&derived).ok();
        for suffix in ["", "-wal", "-shm"] {
            let path = folder.join(format!("{FILE_NAME}{suffix}"));
            layout::remove_if_there(&path).map_err(StoreError::io(&path))?;
        }
        Ok(())
    }
}

/// Checks that each document is as it was written, and that the segments list exactly its passages.
fn check_documents(
    connection: &Connection,
    spans: &[Span],
    problems: &mut Vec<String>,
) -> Result<()> {
    let mut expected: Vec<Bits> = spans.iter().map(|span| Bits::empty(span.slots())).collect();
    let mut owned = 0;
    let mut documents = connection.prepare(VERIFY_DOCUMENTS)?;
    for document in documents.query_map([], |row| {
        // A damaged id need not be text any more.
        let id = String::from_utf8_lossy(row.get_ref(0)?.as_bytes()?).into_owned();
        Ok((id, row.get::<_, u64>(1)?..row.get(2)?, row.get::<_, bool>(3)?))
    })? {
        let (id, rows, is_intact) = document?;
        if !is_intact {
            problems.push(format!("{id}: it is not as it was written; delete it and add it again"));
        }
        owned += rows.end.saturating_sub(rows.start);
        for place in layout::overlapping(spans, &rows) {
            expected[place].insert(slots_within(&spans[place].rows, &rows));
        }
    }
    let stored: u64 = connection.query_row("SELECT count(*) FROM passages", [], first)?;
    let listed: u64 = spans.iter().map(|span| span.live.count() as u64).sum();
    if [stored, listed] != [owned; 2] || !spans.iter().map(|span| &span.live).eq(&expected) {
        problems.push(format!(
            "documents own {owned} passages, but {stored} are stored and {listed} are searchable"
        ));
    }
    Ok(())
}
