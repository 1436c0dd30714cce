//! What goes into a store and comes out of it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::access::{Access, EVERYONE};
use crate::document::{Document, PassageText};
use crate::model::ModelProfile;
use crate::passage::{PassageRef, Tag};
use crate::vector::UnitVector;
use crate::{Error, Result};

/// A cryptographic hash, cut to 128 bits.
pub type Digest = [u8; 16];

/// Hashes `fields` and then `bulk`, which is too large to be worth escaping.
pub fn digest(fields: &impl Serialize, bulk: &[&[u8]]) -> Digest {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&serde_json::to_vec(fields).expect("fields have string keys"));
    for part in bulk {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    let mut digest = Digest::default();
    hasher.finalize_xof().fill(&mut digest);
    digest
}

/// What holds for a whole index.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IndexSettings {
    /// The model that made the vectors, if one did.
    pub model: Option<ModelProfile>,
    /// The length of the vectors, once there are any.
    pub dimension: Option<usize>,
    /// Undecided until the first document arrives.
    pub access: Option<Access>,
    /// The model that writes each passage's [`Situation`], if one does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_model: Option<String>,
    /// The index that this is an unfinished copy of. It cannot be opened until that is done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copying_from: Option<String>,
}

impl IndexSettings {
    /// Decides whether a new index is open or restricted. The first decision stands.
    pub fn decide_access(&mut self, access: Access) -> Access {
        *self.access.get_or_insert(access)
    }

    /// Makes the index restricted, which it must not be yet.
    pub fn restrict(&mut self) -> Result<()> {
        if self.access.replace(Access::Restricted) == Some(Access::Restricted) {
            let advice = "the index is restricted already; change readers with `plait access`";
            return Err(Error::Invalid(advice.into()));
        }
        Ok(())
    }
}

/// Names a document, or a prefix of ids.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DocumentKey {
    /// Its tenant.
    pub tenant: Option<String>,
    /// Its id in that tenant.
    pub id: String,
}

impl DocumentKey {
    /// The key of `id` in `tenant`.
    pub fn new(tenant: Option<&str>, id: &str) -> Self {
        Self { tenant: tenant.map(str::to_owned), id: id.to_owned() }
    }

    /// The key of `document`.
    pub fn of(document: &Document) -> Self {
        Self::new(document.tenant.as_deref(), &document.id)
    }
}

/// A store's own name for a [`Folder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FolderId(pub i64);

/// A folder that documents are synced from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folder {
    /// What its documents' origins call it.
    pub id: FolderId,
    /// How the ids of its files start.
    pub prefix: DocumentKey,
    /// Where it lies.
    pub path: String,
}

/// Where a sync found a document.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The folder.
    pub folder: FolderId,
    /// The file's path in it.
    pub path: String,
    /// The file's state when it was read, if it holds this document alone.
    pub stamp: Option<Digest>,
}

/// A document that a folder sync put in the index.
#[derive(Clone, Debug)]
pub struct Synced {
    /// Its name.
    pub key: DocumentKey,
    /// Its file.
    pub origin: Origin,
}

/// Who may read a stored document, and on whose word.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Readers {
    /// The readers now. Everyone, in an open index.
    pub allow: Vec<String>,
    /// The readers as the source last gave them.
    pub source_allow: Option<Vec<String>>,
    /// The source is broken, so nobody reads the document.
    pub is_closed: bool,
}

impl Readers {
    /// The readers of `document` once it replaces a version that had `previous`. What was set by
    /// hand holds until the source itself names other readers.
    pub fn after_put(document: &Document, previous: Option<Self>) -> Self {
        let source_allow = document.allow.clone();
        let kept = previous.filter(|previous| previous.source_allow == source_allow);
        let allow = kept.map(|kept| kept.allow).or_else(|| source_allow.clone());
        let allow = allow.unwrap_or_else(|| vec![EVERYONE.to_owned()]);
        Self { allow, source_allow, is_closed: false }
    }
}

/// What tells whether a stored document is up to date.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// See [`NewDocument::digest`].
    pub digest: Digest,
    /// Where it came from, if from a sync.
    pub origin: Option<Origin>,
    /// Who may read it.
    pub readers: Readers,
}

impl Entry {
    /// Whether putting `document` with this digest would change nothing but perhaps its origin.
    pub fn is_current(&self, document: &Document, digest: Digest) -> bool {
        let Readers { source_allow, is_closed, .. } = &self.readers;
        self.digest == digest && *source_allow == document.allow && !is_closed
    }
}

/// A document that is ready to be stored.
#[derive(Clone, Debug, PartialEq)]
pub struct NewDocument {
    /// Its fields. The format, pages and vector have gone into the passages, and are not stored.
    pub document: Document,
    /// Covers all that was used to make the passages, so that an equal one means "unchanged".
    pub digest: Digest,
    /// Where it came from, if from a sync.
    pub origin: Option<Origin>,
    /// In order. There is at least one.
    pub passages: Vec<NewPassage>,
}

/// A passage that is ready to be stored. A cluster keeps it as JSON, so its fields' names are part
/// of a stored form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewPassage {
    /// Unique in its document.
    pub tag: Tag,
    /// Its place in the document's text, in bytes.
    pub bytes: Range<usize>,
    /// The same place, in code points.
    pub characters: Range<u32>,
    /// Its first and last line, from 1.
    pub lines: [u32; 2],
    /// The page that it starts on, from 1.
    pub page: Option<u32>,
    /// The headings above it.
    pub heading: String,
    /// What a model wrote to place it in its document.
    pub situation: Option<Situation>,
    /// Covers the text that the model read, so that the vector can be used again.
    pub embedded: Option<Digest>,
    /// Its vector.
    #[serde(skip)]
    pub vector: Option<UnitVector>,
}

impl NewPassage {
    /// Everything that is searched for this passage of `document`.
    pub fn searched<'a>(&'a self, document: &'a Document) -> PassageText<'a> {
        let situation = self.situation.as_ref().map_or("", |situation| &situation.text);
        let body = &document.text[self.bytes.clone()];
        PassageText { situation, ..document.searched(&self.heading, body) }
    }
}

/// A model-written context for one passage. It is searched with the passage, and never quoted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Situation {
    /// What the model wrote.
    pub text: String,
    /// Covers all that the model was given, so that the text can be used again.
    pub made_from: Digest,
}

/// All that a store keeps of one document.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// As it was put.
    pub content: NewDocument,
    /// As they are now.
    pub readers: Readers,
}

/// A document, or one passage of it, that a caller may read.
#[derive(Clone, Debug)]
pub struct Fetched {
    /// The document's fields, without its readers. The text is the passage's, if one was named.
    pub document: Document,
    /// Whether the document is visible in the scope, and not just readable.
    pub in_force: bool,
    /// The passage and its lines, if the id named one.
    pub passage: Option<(PassageRef, [u32; 2])>,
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

/// A store's account of itself.
#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    /// The version of its stored form.
    pub format: u32,
    /// Rises with every write.
    pub generation: u64,
    /// How much it holds.
    pub counts: Counts,
    /// Its size on disk.
    pub bytes: u64,
}

/// What a check found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CheckReport {
    /// Damage to the truth, which only a backup or the sources can mend.
    pub problems: Vec<String>,
    /// How many derived files were missing or damaged, and have been built again.
    pub rebuilt_segments: usize,
}
