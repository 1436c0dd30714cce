//! The operator's and the indexer's questions. These see everything.

use plait_core::passage::Tag;
use plait_core::store::{
    Counts, Digest, DocumentKey, Entry, Folder, FolderId, NewDocument, NewPassage, Origin, Record,
    Situation, Synced,
};
use plait_core::vector::UnitVector;
use rusqlite::{OptionalExtension, Params, Row};

use crate::EmbeddedStore;
use crate::database::{Lease, State, first};
use crate::error::{Result, StoreError};
use crate::layout::Span;
use crate::records::{StoredDocument, find_entry, key_columns};

impl EmbeddedStore {
    /// The index as it is now, for as long as the result is kept.
    pub(crate) fn lookup(&self) -> Result<Lookup<'_>> {
        let connection = self.database.begin_read()?;
        Ok(Lookup { state: State::load(&connection)?, connection })
    }
}

/// One state of the index.
pub(crate) struct Lookup<'a> {
    connection: Lease<'a>,
    pub state: State,
}

impl Lookup<'_> {
    pub fn counts(&self) -> Result<Counts> {
        let spans = Span::load_all(&self.connection)?;
        let sql = "SELECT count(*), count(DISTINCT tenant) FROM documents";
        let (documents, tenants) = self.one(sql, [], |row| row.try_into())?.unwrap_or_default();
        let passages = spans.iter().map(|span| span.live.count() as u64).sum();
        Ok(Counts { documents, passages, tenants, segments: spans.len() as u64 })
    }

    pub fn dimension(&self) -> Result<Option<usize>> {
        self.state.settled_dimension(&self.connection)
    }

    pub fn entry(&self, key: &DocumentKey) -> Result<Option<Entry>> {
        Ok(find_entry(&self.connection, key)?.map(|(entry, _)| entry))
    }

    pub fn vector(&self, tenant: Option<&str>, embedded: Digest) -> Result<Option<UnitVector>> {
        self.one(
            "SELECT vector FROM passages CROSS JOIN documents ON first_row = document
             WHERE embedded = ? AND tenant = ? LIMIT 1",
            (embedded, tenant.unwrap_or_default()),
            |row| first(row).map(vector),
        )
    }

    pub fn situation(&self, tenant: Option<&str>, made_from: Digest) -> Result<Option<String>> {
        self.one(
            "SELECT situation FROM passages CROSS JOIN documents ON first_row = document
             WHERE situated = ? AND tenant = ? LIMIT 1",
            (made_from, tenant.unwrap_or_default()),
            first,
        )
    }

    pub fn folders(&self) -> Result<Vec<Folder>> {
        self.all("SELECT nullif(tenant, ''), prefix, id, path FROM folders", [], |row| {
            Ok(Folder { prefix: key(row)?, id: FolderId(row.get(2)?), path: row.get(3)? })
        })
    }

    pub fn synced(&self, folder: FolderId) -> Result<Vec<Synced>> {
        let sql = "SELECT nullif(tenant, ''), id, path, stamp FROM documents WHERE folder = ?";
        self.all(sql, [folder.0], |row| {
            let origin = Origin { folder, path: row.get(2)?, stamp: row.get(3)? };
            Ok(Synced { key: key(row)?, origin })
        })
    }

    pub fn keys(&self, after: Option<&DocumentKey>, limit: usize) -> Result<Vec<DocumentKey>> {
        // No id is empty.
        let (tenant, id) = after.map(key_columns).unwrap_or_default();
        let sql = "SELECT nullif(tenant, ''), id FROM documents WHERE (tenant, id) > (?, ?)
                   ORDER BY tenant, id LIMIT ?";
        self.all(sql, (tenant, id, limit), key)
    }

    pub fn record(&self, key: &DocumentKey) -> Result<Option<Record>> {
        let Some((entry, rows)) = find_entry(&self.connection, key)? else { return Ok(None) };
        let stored = StoredDocument::at(&self.connection, rows.start)?;
        let text = stored.read_text(&self.connection)?;
        let sql =
            "SELECT tag, start, end, first_line, last_line, page, heading, situation, situated,
                          embedded, vector
                   FROM passages WHERE row >= ? AND row < ? ORDER BY row";
        let mut passages = self.all(sql, [rows.start, rows.end], passage)?;

        // Passages may overlap, so starts and ends each move forward on their own.
        let (mut start, mut end) = (byte_offsets(&text), byte_offsets(&text));
        for NewPassage { bytes, characters, .. } in &mut passages {
            let beyond = || StoreError::Corrupt(format!("{}: a passage lies outside it", key.id));
            let (start, end) =
                start(characters.start).zip(end(characters.end)).ok_or_else(beyond)?;
            *bytes = start..end;
        }
        drop((start, end));
        let Entry { digest, origin, readers } = entry;
        let mut document = stored.with_text(text);
        document.allow.clone_from(&readers.source_allow);
        Ok(Some(Record { content: NewDocument { document, digest, origin, passages }, readers }))
    }

    fn one<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_row(parameters, read).optional()?)
    }

    fn all<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut select = self.connection.prepare_cached(sql)?;
        Ok(select.query_map(parameters, read)?.collect::<rusqlite::Result<_>>()?)
    }
}

/// Reads a row that starts with a tenant and an id.
fn key(row: &Row<'_>) -> rusqlite::Result<DocumentKey> {
    Ok(DocumentKey { tenant: row.get(0)?, id: row.get(1)? })
}

/// Turns rising offsets in code points into offsets in bytes.
fn byte_offsets(text: &str) -> impl FnMut(u32) -> Option<usize> {
    let bytes = text.char_indices().map(|(byte, _)| byte).chain([text.len()]);
    let mut offsets = (0..).zip(bytes).peekable();
    move |wanted| {
        while offsets.next_if(|&(character, _)| character < wanted).is_some() {}
        offsets.peek().filter(|&&(character, _)| character == wanted).map(|&(_, byte)| byte)
    }
}

fn vector(bytes: Vec<u8>) -> UnitVector {
    UnitVector(bytemuck::pod_collect_to_vec(&bytes))
}

/// A passage without its place in bytes, which is not stored.
fn passage(row: &Row<'_>) -> rusqlite::Result<NewPassage> {
    let situation = Option::zip(row.get(7)?, row.get(8)?);
    Ok(NewPassage {
        tag: Tag(row.get(0)?),
        bytes: 0..0,
        characters: row.get(1)?..row.get(2)?,
        lines: [row.get(3)?, row.get(4)?],
        page: row.get(5)?,
        heading: row.get(6)?,
        situation: situation.map(|(text, made_from)| Situation { text, made_from }),
        embedded: row.get(9)?,
        vector: row.get::<_, Option<_>>(10)?.map(vector),
    })
}
