//! What a write does to documents and their passages.

use std::ops::Range;

use plait_core::Error;
use plait_core::access::Access;
use plait_core::store::{Change, DocumentKey, NewDocument, Origin, Readers};
use rusqlite::params;

use super::Writer;
use crate::checksum::{INSERT_DOCUMENT, INSERT_PASSAGE};
use crate::error::Result;
use crate::records::{find_entry, key_columns, origin_columns, readers, to_json};

impl Writer<'_> {
    /// Makes one change, and says whether the document was there.
    pub(crate) fn apply(&mut self, key: &DocumentKey, change: &Change) -> plait_core::Result<bool> {
        let (tenant, id) = key_columns(key);
        Ok(match change {
            Change::Put(new) => self.put(key, new, None)?,
            Change::Restore(record) => self.put(key, &record.content, Some(&record.readers))?,
            Change::Move(origin) => self.set_origin(key, origin.as_ref())?,
            Change::SetReaders(allow) => {
                let sql = "UPDATE documents
                           SET allow = ?3, checksum = checksum - crc_sum(allow) + crc_sum(?3)
                           WHERE tenant = ?1 || '' AND id = ?2";
                self.relabel(key, sql, (tenant, id, to_json(&**allow)))?
            }
            Change::Close => {
                let sql = "UPDATE documents SET closed = 1, stamp = NULL,
                               checksum = checksum - crc_sum(closed) + crc_sum(1)
                           WHERE tenant = ? || '' AND id = ?";
                self.relabel(key, sql, (tenant, id))?
            }
            Change::Delete => self.remove(key)?.is_some(),
        })
    }

    pub(crate) fn restrict(
        &mut self,
        tenant: Option<&str>,
        allow: &[String],
    ) -> plait_core::Result<usize> {
        self.state.settings.restrict()?;
        self.state.save(&self.connection)?;
        let tenant = tenant.unwrap_or_default();
        self.execute("UPDATE folders SET tenant = ?", [tenant])?;
        let sql = "UPDATE documents SET tenant = ?1, allow = ?2, stamp = NULL,
                       checksum = checksum - crc_sum(allow) + crc_sum(?2)";
        let documents = self.execute(sql, (tenant, to_json(allow)))?;
        self.evacuate(0..self.state.next_row)?;
        Ok(documents)
    }

    /// Adds a document, or replaces all of it. Its readers are worked out unless they are `given`.
    fn put(
        &mut self,
        key: &DocumentKey,
        new: &NewDocument,
        given: Option<&Readers>,
    ) -> plait_core::Result<bool> {
        let previous = self.remove(key)?;
        let existed = previous.is_some();
        for vector in new.passages.iter().filter_map(|passage| passage.vector.as_ref()) {
            self.accept_dimension(vector.dimension())?;
        }
        if let Some(readers) = given {
            self.insert(key, new, readers)?;
            return Ok(existed);
        }
        self.state.settings.decide_access(Access::needed_by(&new.document)).admit(&new.document)?;
        let previous = if existed { previous } else { self.readers_before_rename(key, new)? };
        self.insert(key, new, &Readers::after_put(&new.document, previous))?;
        Ok(existed)
    }

    fn set_origin(&mut self, key: &DocumentKey, origin: Option<&Origin>) -> Result<bool> {
        let sql = "UPDATE documents SET folder = ?, path = ?, stamp = ?
                   WHERE tenant = ? || '' AND id = ?";
        let ((tenant, id), (folder, path, stamp)) = (key_columns(key), origin_columns(origin));
        Ok(self.execute(sql, (folder, path, stamp, tenant, id))? > 0)
    }

    /// The readers that were set by hand on the same content in the same folder.
    fn readers_before_rename(
        &self,
        key: &DocumentKey,
        new: &NewDocument,
    ) -> Result<Option<Readers>> {
        let (Some(origin), Some(_)) = (&new.origin, &new.document.allow) else { return Ok(None) };
        let mut select = self.connection.prepare_cached(
            "SELECT allow, source_allow, closed FROM documents INDEXED BY documents_with_set_readers
             WHERE digest = ? AND allow != source_allow AND folder = ? AND tenant = ? ORDER BY id",
        )?;
        let same = (new.digest, origin.folder.0, key_columns(key).0);
        select.query_and_then(same, readers)?.next().transpose()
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

    fn insert(&mut self, key: &DocumentKey, new: &NewDocument, readers: &Readers) -> Result<()> {
        let NewDocument { document, digest, origin, passages } = new;
        let first_row = self.allocate(passages.len() as u64);
        let (tenant, id) = key_columns(key);
        let (folder, path, stamp) = origin_columns(origin.as_ref());
        let is_one_passage =
            matches!(&passages[..], [only] if only.bytes.len() == document.text.len());
        self.execute(
            INSERT_DOCUMENT,
            params![
                first_row,
                passages.len(),
                tenant,
                id,
                to_json(&readers.allow),
                readers.source_allow.as_ref().map(to_json),
                readers.is_closed,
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
        let mut insert = self.connection.prepare_cached(INSERT_PASSAGE)?;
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
                passage.situation.as_ref().map(|situation| situation.made_from),
                passage.situation.as_ref().map(|situation| &situation.text),
                passage.heading,
                &document.text[passage.bytes.clone()],
                passage.vector.as_ref().map(|vector| bytemuck::cast_slice::<_, u8>(&vector.0)),
            ])?;
        }
        Ok(())
    }

    fn remove(&mut self, key: &DocumentKey) -> Result<Option<Readers>> {
        let Some((entry, rows)) = find_entry(&self.connection, key)? else { return Ok(None) };
        let Range { start, end } = rows;
        self.execute("DELETE FROM documents WHERE first_row = ?", [start])?;
        self.execute("DELETE FROM passages WHERE row >= ? AND row < ?", [start, end])?;
        self.retire(&rows);
        Ok(Some(entry.readers))
    }

    /// Updates a document's row and moves it, so that its labels are derived again.
    fn relabel(
        &mut self,
        key: &DocumentKey,
        update: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<bool> {
        let Some((_, rows)) = find_entry(&self.connection, key)? else { return Ok(false) };
        self.execute(update, parameters)?;
        self.relocate(rows)?;
        Ok(true)
    }
}
