//! The operator's and the indexer's questions. These see everything, and return no text.

use plait_core::document::Document;
use rusqlite::OptionalExtension;
use serde::Serialize;

use crate::database::{Lease, State, first};
use crate::error::Result;
use crate::layout::Span;
use crate::records::{
    Digest, DocumentKey, FolderId, IndexSettings, Origin, StoredDocument, to_json,
};
use crate::{EmbeddedStore, UnitVector};

impl EmbeddedStore {
    /// The index as it is now, for as long as the result is kept.
    pub fn lookup(&self) -> plait_core::Result<Lookup<'_>> {
        let connection = self.database.begin_read()?;
        Ok(Lookup { state: State::load(&connection)?, connection })
    }
}

/// One state of the index.
pub struct Lookup<'a> {
    connection: Lease<'a>,
    state: State,
}

/// How much an index holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// In all tenants.
    pub documents: u64,
    /// In all documents.
    pub passages: u64,
    /// Having none counts as one.
    pub tenants: u64,
    /// Derived files.
    pub segments: u64,
}

/// A document that a folder sync put in the index.
#[derive(Clone, Debug)]
pub struct Synced {
    /// Its tenant.
    pub tenant: Option<String>,
    /// Its id.
    pub id: String,
    /// Its file.
    pub origin: Origin,
}

impl Lookup<'_> {
    /// What holds for the whole index.
    pub fn settings(&self) -> &IndexSettings {
        &self.state.settings
    }

    /// Rises with every write.
    pub fn generation(&self) -> u64 {
        self.state.generation
    }

    /// How much the index holds.
    pub fn counts(&self) -> plait_core::Result<Counts> {
        let spans = Span::load_all(&self.connection)?;
        let sql = "SELECT count(*), count(DISTINCT tenant) FROM documents";
        let (documents, tenants) = self.one(sql, [], |row| row.try_into())?.unwrap_or_default();
        let passages = spans.iter().map(|span| span.live.count() as u64).sum();
        Ok(Counts { documents, passages, tenants, segments: spans.len() as u64 })
    }

    /// The length that vectors must have, if anything has settled it.
    pub fn dimension(&self) -> plait_core::Result<Option<usize>> {
        Ok(self.state.settled_dimension(&self.connection)?)
    }

    /// Whether the document is there.
    pub fn contains(&self, key: DocumentKey<'_>) -> plait_core::Result<bool> {
        Ok(StoredDocument::find(&self.connection, key)?.is_some())
    }

    /// If putting `document` with this digest would change nothing but perhaps its origin, whether
    /// that is `origin` already.
    pub fn unchanged(
        &self,
        document: &Document,
        digest: Digest,
        origin: Option<&Origin>,
    ) -> plait_core::Result<Option<bool>> {
        let (tenant, id) = DocumentKey::of(document).columns();
        let (folder, path, stamp) = Origin::columns(origin);
        Ok(self.one(
            "SELECT (folder, path, stamp) IS (?, ?, ?) FROM documents
             WHERE tenant = ? || '' AND id = ? AND digest = ? AND source_allow IS ? AND NOT closed",
            (folder, path, stamp, tenant, id, digest, document.allow.as_ref().map(to_json)),
            first,
        )?)
    }

    /// The vector of a passage that the model has read before. Only the tenant's own passages
    /// count, or the work saved would tell one tenant what another holds.
    pub fn vector(
        &self,
        tenant: Option<&str>,
        embedded: Digest,
    ) -> plait_core::Result<Option<UnitVector>> {
        Ok(self.one(
            "SELECT vector FROM passages CROSS JOIN documents ON first_row = document
             WHERE embedded = ? AND tenant = ? LIMIT 1",
            (embedded, tenant.unwrap_or_default()),
            |row| Ok(UnitVector(bytemuck::pod_collect_to_vec(&row.get::<_, Vec<u8>>(0)?))),
        )?)
    }

    /// The folder that ids under `prefix` came from, and its path.
    pub fn folder(
        &self,
        prefix: DocumentKey<'_>,
    ) -> plait_core::Result<Option<(FolderId, String)>> {
        let sql = "SELECT id, path FROM folders WHERE tenant = ? AND prefix = ?";
        Ok(self.one(sql, prefix.columns(), |row| Ok((FolderId(row.get(0)?), row.get(1)?)))?)
    }

    /// The documents that came from `folder`.
    pub fn synced(&self, folder: FolderId) -> plait_core::Result<Vec<Synced>> {
        let read = || -> Result<_> {
            let mut select = self.connection.prepare_cached(
                "SELECT nullif(tenant, ''), id, path, stamp FROM documents WHERE folder = ?",
            )?;
            let synced = select.query_map([folder.0], |row| {
                let (tenant, id, path, stamp) = row.try_into()?;
                Ok(Synced { tenant, id, origin: Origin { folder, path, stamp } })
            })?;
            Ok(synced.collect::<rusqlite::Result<_>>()?)
        };
        Ok(read()?)
    }

    fn one<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnOnce(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_row(parameters, read).optional()?)
    }
}
