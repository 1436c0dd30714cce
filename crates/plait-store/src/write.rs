//! Write transactions. Rows and the list of segments commit together, so a reader sees all of a
//! write or none of it.

use std::ops::Range;

use plait_core::Error;
use plait_core::access::{Access, EVERYONE, check_readers, check_tenant};
use rusqlite::{OptionalExtension, Row, params};

use crate::EmbeddedStore;
use crate::database::{Lease, State, first};
use crate::error::{Result, StoreError};
use crate::layout::{self, Planned, Span, slots_within};
use crate::records::{DocumentKey, FolderId, NewDocument, Origin, StoredDocument, to_json};
use crate::segment::{Builder, MAX_SLOTS};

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

/// The changes of one transaction. Each method says whether the document was there.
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

/// What outlives a document's replacement.
struct Readers {
    allow: String,
    source_allow: Option<String>,
}

impl Writer<'_> {
    /// Decides whether a new index is open or restricted. The first decision stands.
    pub fn decide_access(&mut self, access: Access) -> plait_core::Result<Access> {
        if self.state.settings.access.is_none() {
            self.state.settings.access = Some(access);
            self.state.save(&self.connection)?;
        }
        Ok(self.state.settings.access.unwrap_or(access))
    }

    /// Adds a document, or replaces all of it.
    pub fn put(&mut self, new: &NewDocument) -> plait_core::Result<bool> {
        self.decide_access(Access::needed_by(&new.document))?.admit(&new.document)?;
        let previous = self.remove(DocumentKey::of(&new.document))?;
        for vector in new.passages.iter().filter_map(|passage| passage.vector.as_ref()) {
            self.accept_dimension(vector.dimension())?;
        }
        let source_allow = new.document.allow.as_ref().map(to_json);
        let existed = previous.is_some();
        let previous = if existed { previous } else { self.readers_before_rename(new)? };
        // What `set_readers` set holds until the source itself names other readers.
        let readers = previous.filter(|previous| previous.source_allow == source_allow);
        let readers = readers.unwrap_or_else(|| Readers {
            allow: source_allow.clone().unwrap_or_else(|| to_json(&[EVERYONE])),
            source_allow,
        });
        self.insert(new, &readers)?;
        Ok(existed)
    }

    /// Deletes a document.
    pub fn delete(&mut self, key: DocumentKey<'_>) -> plait_core::Result<bool> {
        Ok(self.remove(key)?.is_some())
    }

    /// Replaces a document's readers.
    pub fn set_readers(
        &mut self,
        key: DocumentKey<'_>,
        allow: &[String],
    ) -> plait_core::Result<bool> {
        if self.state.settings.access == Some(Access::Open) {
            return Err(Error::OpenIndex("a change of access"));
        }
        check_readers(allow)?;
        let sql = "UPDATE documents SET allow = ?3 WHERE tenant = ?1 AND id = ?2";
        let (tenant, id) = key.columns();
        Ok(self.relabel(key, sql, (tenant, id, to_json(allow)))?)
    }

    /// Hides a document from every reader until it is put again.
    pub fn close(&mut self, key: DocumentKey<'_>) -> plait_core::Result<bool> {
        let sql = "UPDATE documents SET closed = 1, stamp = NULL WHERE tenant = ? AND id = ?";
        Ok(self.relabel(key, sql, key.columns())?)
    }

    /// Notes where an unchanged document was last found.
    pub fn set_origin(
        &mut self,
        key: DocumentKey<'_>,
        origin: Option<&Origin>,
    ) -> plait_core::Result<bool> {
        let sql =
            "UPDATE documents SET folder = ?, path = ?, stamp = ? WHERE tenant = ? AND id = ?";
        let ((tenant, id), (folder, path, stamp)) = (key.columns(), Origin::columns(origin));
        Ok(self.execute(sql, (folder, path, stamp, tenant, id))? > 0)
    }

    /// Notes that ids under `prefix` come from the folder at `path`.
    pub fn set_folder(
        &mut self,
        prefix: DocumentKey<'_>,
        path: &str,
    ) -> plait_core::Result<FolderId> {
        let sql = "INSERT INTO folders (tenant, prefix, path) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET path = ?3 RETURNING id";
        let (tenant, prefix) = prefix.columns();
        let id = self.connection.query_row(sql, (tenant, prefix, path), first);
        Ok(FolderId(id.map_err(StoreError::from)?))
    }

    /// Records another place to load the index's model from.
    pub fn rename_model(&mut self, name: &str) -> plait_core::Result<()> {
        self.state.settings.model.iter_mut().for_each(|model| name.clone_into(&mut model.name));
        Ok(self.state.save(&self.connection)?)
    }

    /// Turns an open index into a restricted one, and says how many documents got the readers.
    pub fn restrict(
        &mut self,
        tenant: Option<&str>,
        allow: &[String],
    ) -> plait_core::Result<usize> {
        check_tenant(tenant)?;
        check_readers(allow)?;
        if self.state.settings.access.replace(Access::Restricted) == Some(Access::Restricted) {
            let advice = "the index is restricted already; change readers with `plait access`";
            return Err(Error::Invalid(advice.into()));
        }
        self.state.save(&self.connection)?;
        let tenant = tenant.unwrap_or_default();
        self.execute("UPDATE folders SET tenant = ?", [tenant])?;
        let sql = "UPDATE documents SET tenant = ?, allow = ?, stamp = NULL";
        let documents = self.execute(sql, (tenant, to_json(allow)))?;
        self.evacuate(0..self.state.next_row)?;
        Ok(documents)
    }

    /// Moves the documents of every segment that has room or holes, so that fresh segments hold
    /// them and nothing else.
    pub(crate) fn repack(&mut self) -> Result<()> {
        let ranges = self.ranges()?;
        let is_packed = |range: &Planned| range.live == range.rows.end - range.rows.start;
        if ranges.iter().rev().skip(1).all(Planned::is_full) && ranges.iter().all(is_packed) {
            return Ok(());
        }
        // Moving a document that straddles two segments leaves holes, but those hold nothing that
        // was deleted.
        let mut loose = ranges.into_iter().filter(|range| !range.is_full());
        loose.try_for_each(|range| self.evacuate(range.rows))
    }

    fn execute(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(parameters)?)
    }

    /// The readers that were set by hand on the same content in the same folder. Without them,
    /// renaming a file would undo a revocation.
    fn readers_before_rename(&self, new: &NewDocument) -> Result<Option<Readers>> {
        let (Some(origin), Some(_)) = (&new.origin, &new.document.allow) else { return Ok(None) };
        let mut select = self.connection.prepare_cached(
            "SELECT allow, source_allow FROM documents INDEXED BY documents_with_set_readers
             WHERE digest = ? AND allow != source_allow AND folder = ? AND tenant = ? ORDER BY id",
        )?;
        let key = (new.digest, origin.folder.0, DocumentKey::of(&new.document).columns().0);
        let readers = |row: &Row<'_>| Ok(Readers { allow: row.get(0)?, source_allow: row.get(1)? });
        Ok(select.query_row(key, readers).optional()?)
    }

    fn accept_dimension(&mut self, given: usize) -> plait_core::Result<()> {
        if self.state.settings.dimension != Some(given) {
            if let Some(expected) = self.state.settled_dimension(&self.connection)? {
                return Err(Error::VectorSize { expected, given });
            }
            self.state.settings.dimension = Some(given);
        }
        Ok(())
    }

    fn insert(&mut self, new: &NewDocument, readers: &Readers) -> Result<()> {
        let NewDocument { document, digest, origin, passages } = new;
        let first_row = self.allocate(passages.len() as u64);
        let (tenant, id) = DocumentKey::of(document).columns();
        let (folder, path, stamp) = Origin::columns(origin.as_ref());
        let is_one_passage =
            matches!(&passages[..], [only] if only.bytes.len() == document.text.len());
        self.execute(
            "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                first_row,
                passages.len(),
                tenant,
                id,
                readers.allow,
                readers.source_allow,
                digest,
                folder,
                path,
                stamp,
                document.series,
                document.effective_from.map(|time| time.as_microsecond()),
                document.effective_until.map(|time| time.as_microsecond()),
                document.title,
                document.context,
                (!document.requires.is_empty()).then(|| to_json(&document.requires)),
                (!document.metadata.is_empty()).then(|| to_json(&document.metadata)),
                (!is_one_passage).then_some(&document.text),
            ],
        )?;
        let mut insert = self
            .connection
            .prepare_cached("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for (row, passage) in (first_row..).zip(passages) {
            insert.execute(params![
                row,
                first_row,
                passage.tag.0,
                passage.characters.start,
                passage.characters.end,
                passage.lines[0],
                passage.lines[1],
                passage.page,
                passage.embedded,
                passage.heading,
                &document.text[passage.bytes.clone()],
                passage.vector.as_ref().map(|vector| bytemuck::cast_slice::<_, u8>(&vector.0)),
            ])?;
        }
        Ok(())
    }

    fn remove(&mut self, key: DocumentKey<'_>) -> Result<Option<Readers>> {
        let found = self
            .connection
            .prepare_cached(
                "SELECT first_row, first_row + passages, allow, source_allow FROM documents
                 WHERE tenant = ? || '' AND id = ?",
            )?
            .query_row(key.columns(), |row| row.try_into())
            .optional()?;
        let Some((start, end, allow, source_allow)) = found else { return Ok(None) };
        self.execute("DELETE FROM documents WHERE first_row = ?", [start])?;
        self.execute("DELETE FROM passages WHERE row >= ? AND row < ?", [start, end])?;
        self.retire(&(start..end));
        Ok(Some(Readers { allow, source_allow }))
    }

    /// Updates a document's row and moves it, so that its labels are derived again.
    fn relabel(
        &mut self,
        key: DocumentKey<'_>,
        update: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<bool> {
        let Some(document) = StoredDocument::find(&self.connection, key)? else { return Ok(false) };
        self.execute(update, parameters)?;
        self.relocate(document.rows)?;
        Ok(true)
    }

    fn evacuate(&mut self, rows: Range<u64>) -> Result<()> {
        for part in segment_sized(rows) {
            let documents = StoredDocument::owning(&self.connection, part)?;
            documents.into_iter().try_for_each(|document| self.relocate(document.rows))?;
        }
        Ok(())
    }

    /// Gives one document new rows.
    fn relocate(&mut self, rows: Range<u64>) -> Result<()> {
        let to = self.allocate(rows.end - rows.start);
        self.execute("UPDATE documents SET first_row = ? WHERE first_row = ?", [to, rows.start])?;
        self.execute(
            "UPDATE passages SET row = row - ?1 + ?3, document = ?3 WHERE row >= ?1 AND row < ?2",
            [rows.start, rows.end, to],
        )?;
        self.retire(&rows);
        Ok(())
    }

    fn allocate(&mut self, rows: u64) -> u64 {
        self.state.next_row += rows;
        self.state.next_row - rows
    }

    fn retire(&mut self, rows: &Range<u64>) {
        for span in &mut self.spans {
            span.live.remove(slots_within(&span.rows, rows));
        }
    }

    /// The old segments and the new rows, with how many passages each holds now.
    fn ranges(&self) -> Result<Vec<Planned>> {
        let old = self.spans.iter().map(|span| (span.rows.clone(), span.live.count() as u64));
        let mut ranges: Vec<_> = old.map(|(rows, live)| Planned { rows, live }).collect();
        let mut count = self
            .connection
            .prepare_cached("SELECT count(*) FROM passages WHERE row >= ? AND row < ?")?;
        for rows in segment_sized(self.first_new_row..self.state.next_row) {
            ranges.push(Planned { live: count.query_row([rows.start, rows.end], first)?, rows });
        }
        Ok(ranges)
    }

    /// Plans the segments, moving the documents out of any that would be mostly holes.
    fn settle(&mut self) -> Result<Vec<Planned>> {
        loop {
            let planned = layout::plan(self.ranges()?);
            // New rows that were replaced at once can wait for the next write. Moving them now
            // would only leave more holes among the new rows.
            let is_old = |range: &&Planned| {
                let mut spans = self.spans.iter().filter(|span| span.live.count() > 0);
                spans.any(|span| range.rows.contains(&span.rows.start))
            };
            let Some(sparse) = planned.iter().filter(is_old).find(|range| range.is_sparse()) else {
                return Ok(planned);
            };
            self.evacuate(sparse.rows.start..sparse.rows.end.min(self.first_new_row))?;
        }
    }

    fn commit(mut self) -> Result<()> {
        if self.connection.total_changes() == self.changes_before {
            return Ok(());
        }
        let planned = self.settle()?;
        self.state.generation += 1;
        self.state.save(&self.connection)?;

        let mut obsolete = Vec::new();
        for (span, before) in self.spans.iter().zip(&self.listed) {
            if !planned.iter().any(|range| range.rows == span.rows) {
                span.unlist(&self.connection)?;
                obsolete.push(span.path(&self.store.folder));
            } else if span.live != before.live {
                span.save(&self.connection)?;
            }
        }
        let analyzer = &*self.store.analyzer;
        let builder = Builder { connection: &self.connection, analyzer, state: &self.state };
        for Planned { rows, .. } in planned {
            if !self.spans.iter().any(|span| span.rows == rows) {
                let stamp = Span::new_stamp();
                let (segment, live) = builder.build(rows.clone(), stamp)?;
                let span = Span { rows, stamp, live };
                segment.save(&span.path(&self.store.folder))?;
                span.save(&self.connection)?;
            }
        }
        self.connection.commit()?;
        for path in obsolete {
            std::fs::remove_file(path).ok();
        }
        Ok(())
    }
}

fn segment_sized(rows: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let end = rows.end;
    rows.step_by(MAX_SLOTS).map(move |start| start..end.min(start + MAX_SLOTS as u64))
}
