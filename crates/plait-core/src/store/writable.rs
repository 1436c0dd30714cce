//! The indexer's and the operator's side of a store. It takes no caller, and sees everything.
//!
//! Questions about documents come in batches, since each call may cross a network.

use std::path::Path;
use std::sync::Arc;

use super::{
    CheckReport, Digest, DocumentKey, Entry, Folder, FolderId, IndexSettings, NewDocument, Origin,
    Record, Statistics, Store, Synced,
};
use crate::vector::UnitVector;
use crate::{Error, Result};

/// A [`Store`] that can be changed, examined and copied. Once a write has returned, it is durable,
/// and every new read sees it.
pub trait WritableStore: Store {
    /// Its folder, or its URL without credentials.
    fn location(&self) -> &Path;

    /// What holds for the whole index.
    fn settings(&self) -> Result<IndexSettings>;

    /// Changes the settings in one step, and gives the new ones. `edit` may run more than once.
    fn edit_settings(&self, edit: &dyn Fn(&mut IndexSettings)) -> Result<IndexSettings>;

    /// The length that vectors must have. Without a model, it is free while no vector is stored.
    fn dimension(&self) -> Result<Option<usize>>;

    /// The text of `plait.toml`, if the index has one.
    fn config(&self) -> Result<Option<String>>;

    /// Replaces the text of `plait.toml`.
    fn set_config(&self, text: &str) -> Result<()>;

    /// The entry of each document that is there.
    fn entries(&self, keys: &[DocumentKey]) -> Result<Vec<Option<Entry>>>;

    /// For each tenant and [`embedded`](super::NewPassage::embedded) digest, the vector of a stored
    /// passage. Only the tenant's own count, or the work saved would tell it what another holds.
    fn vectors(&self, wanted: &[(Option<&str>, Digest)]) -> Result<Vec<Option<UnitVector>>>;

    /// Like [`vectors`](Self::vectors), for the text of a [`Situation`](super::Situation).
    fn situations(&self, wanted: &[(Option<&str>, Digest)]) -> Result<Vec<Option<String>>>;

    /// The folders that documents are synced from.
    fn folders(&self) -> Result<Vec<Folder>>;

    /// Notes that ids under `prefix` come from the folder at `path`.
    fn set_folder(&self, prefix: &DocumentKey, path: &str) -> Result<FolderId>;

    /// The documents that came from `folder`.
    fn synced(&self, folder: FolderId) -> Result<Vec<Synced>>;

    /// Makes the changes, in order. A reader sees each document before or after its changes, never
    /// between. After an error, so is each document; the embedded store has then changed none.
    fn apply(&self, changes: Vec<(DocumentKey, Change)>) -> Result<Vec<Applied>>;

    /// Turns an open index into a restricted one. Every document moves to `tenant` and gets these
    /// readers. Gives their number.
    fn restrict(&self, tenant: Option<&str>, allow: &[String]) -> Result<usize>;

    /// The first `limit` documents that come `after` one, in an order of the store's own.
    fn keys(&self, after: Option<&DocumentKey>, limit: usize) -> Result<Vec<DocumentKey>>;

    /// The whole of each document that is there.
    fn records(&self, keys: &[DocumentKey]) -> Result<Vec<Option<Record>>>;

    /// How much it holds.
    fn statistics(&self) -> Result<Statistics>;

    /// Reads the whole index and checks it. What is derived is mended on the way.
    fn check(&self) -> Result<CheckReport>;

    /// Rewrites the index without anything that was deleted or replaced.
    fn compact(&self) -> Result<()>;
}

/// What is to become of one document.
#[derive(Clone, Debug)]
pub enum Change {
    /// It is added, or all of it is replaced. Its readers follow [`Readers::after_put`]. If it is
    /// new, they follow those that were set by hand on the same content in the same folder, or
    /// renaming a file would undo a revocation.
    ///
    /// [`Readers::after_put`]: super::Readers::after_put
    Put(Box<NewDocument>),
    /// It becomes exactly this, as another store had it.
    Restore(Box<Record>),
    /// It comes from somewhere else now.
    Move(Option<Origin>),
    /// It gets these readers, who are shared since one call may change many documents.
    SetReaders(Arc<Vec<String>>),
    /// It is hidden from every reader until it is put again.
    Close,
    /// It goes.
    Delete,
}

/// How one [`Change`] went.
#[derive(Debug)]
pub enum Applied {
    /// The document was there before.
    Found,
    /// It was not.
    NotFound,
    /// The store cannot hold this document, and keeps the version that it had.
    Refused(Error),
}

impl Applied {
    /// [`Found`](Self::Found) or [`NotFound`](Self::NotFound).
    pub fn found(was_there: bool) -> Self {
        if was_there { Self::Found } else { Self::NotFound }
    }

    /// Whether the document was there, unless the change was refused.
    pub fn check(self) -> Result<bool> {
        match self {
            Self::Refused(error) => Err(error),
            outcome => Ok(matches!(outcome, Self::Found)),
        }
    }
}

/// Visits all keys, a page at a time. `page` gives those after a key, as [`WritableStore::keys`] does.
pub fn each_page(
    page: impl Fn(Option<&DocumentKey>) -> Result<Vec<DocumentKey>>,
    mut visit: impl FnMut(Vec<DocumentKey>) -> Result<()>,
) -> Result<()> {
    let mut keys = page(None)?;
    while let Some(last) = keys.last().cloned() {
        visit(keys)?;
        keys = page(Some(&last))?;
    }
    Ok(())
}
