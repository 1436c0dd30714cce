//! Taking documents in. They stream through in groups: compared with what is stored, cut into
//! passages, embedded where the text is new, and committed in batches.

mod batch;
mod contexts;
mod draft;
mod embed;
mod folder;
mod held;
mod prepare;
mod read_ahead;
mod revoked;
mod run;
mod selection;
mod spool;
mod stamp;
mod sync;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use plait_core::Result;
use plait_core::document::Document;
use plait_core::model::Usage;
use plait_models::remote::Llm;
use plait_text::{ChunkOptions, ReadError, ReadOptions};
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::folder::locate;
use self::held::Held;
use self::run::{Incoming, Run};
pub use self::spool::STDIN;
pub use self::watch::Watch;
use crate::Index;
use crate::location::Location;

/// Is told the totals so far, several times a second.
pub type Progress = Box<dyn Fn(&Report) + Send + Sync>;

/// How documents are taken in.
pub struct AddOptions {
    /// The tenant of documents that name none. One that names another is refused.
    pub tenant: Option<String>,
    /// The readers of documents that name none.
    pub allow: Option<Vec<String>>,
    /// Stands in place of the folder's name in the ids of files.
    pub prefix: Option<String>,
    /// `None` makes each document one passage.
    pub chunking: Option<ChunkOptions>,
    /// How files are read.
    pub reading: ReadOptions,
    /// If there are any, only the files of a folder that match one of these globs are read. They
    /// are written as in a `.gitignore`.
    pub include: Vec<String>,
    /// The files of a folder that match one of these globs are not read.
    pub exclude: Vec<String>,
    /// The file name that gives the path [`STDIN`] its format and id. `None` is JSON records.
    pub stdin_name: Option<String>,
    /// Also removes the records that have left a file named directly, and the documents of a
    /// folder that is now empty. For an index that is only a cache of its sources.
    pub mirror: bool,
    /// Has this model write a context for each passage that lacks one. It is searched with the
    /// passage, and never quoted.
    pub contexts: Option<Arc<Llm>>,
    /// Only reports what would be done. No model is run, so passages may be counted by estimate.
    pub dry_run: bool,
    /// Is told how far the work has come.
    pub progress: Option<Progress>,
    /// Is told, before [`Index::add_paths`] has any context written, what a dry run reports.
    pub forecast: Option<Progress>,
}

impl AddOptions {
    /// The same, as a dry run that tells nobody.
    fn rehearsal(&self) -> Self {
        Self {
            tenant: self.tenant.clone(),
            allow: self.allow.clone(),
            prefix: self.prefix.clone(),
            reading: self.reading.clone(),
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            stdin_name: self.stdin_name.clone(),
            contexts: self.contexts.clone(),
            dry_run: true,
            progress: None,
            forecast: None,
            ..*self
        }
    }
}

impl Default for AddOptions {
    fn default() -> Self {
        Self {
            tenant: None,
            allow: None,
            prefix: None,
            chunking: Some(ChunkOptions::default()),
            reading: ReadOptions::default(),
            include: Vec::new(),
            exclude: Vec::new(),
            stdin_name: None,
            mirror: false,
            contexts: None,
            dry_run: false,
            progress: None,
            forecast: None,
        }
    }
}

/// What taking documents in did. One bad document does not stop the rest, so look at `skipped`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[must_use = "documents may have been skipped"]
pub struct Report {
    /// Documents that are new.
    pub added: usize,
    /// Documents that replaced another version.
    pub changed: usize,
    /// Documents that were there already.
    pub unchanged: usize,
    /// Documents whose source is gone or blank.
    pub removed: usize,
    /// The passages of the added and changed documents.
    pub passages: usize,
    /// How many of those the model had to read.
    pub embedded: usize,
    /// What the model that writes contexts did, if one was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contexts: Option<ContextWork>,
    /// The files that were found.
    pub files: usize,
    /// How many of those have been read.
    #[serde(skip)]
    pub files_read: usize,
    /// For each file or document that was not taken in: which, why, and what to do.
    pub skipped: Vec<String>,
    /// What was taken in, but perhaps not as meant.
    pub warnings: Vec<String>,
    /// What a dry run would have done.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub planned: Vec<Planned>,
}

/// The contexts that a model wrote. In a dry run: those that it would, with estimated tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ContextWork {
    /// One for each passage whose context was not stored already.
    pub written: usize,
    /// What they cost.
    pub usage: Usage,
}

/// A change that a dry run did not make.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Planned {
    /// What would happen to the document.
    pub action: Action,
    /// Its tenant.
    pub tenant: Option<String>,
    /// Its id.
    pub id: String,
}

/// What happens to a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// It is new.
    Add,
    /// It replaces another version.
    Change,
    /// Its source is gone or blank.
    Remove,
    /// Its access fields are broken, so nobody reads it until they are mended.
    Close,
}

impl Index {
    /// Adds documents, or replaces those of the same id. Only text that is new is embedded.
    ///
    /// The first documents decide whether an index is open or restricted, so that call sets them
    /// aside until it knows. [`IndexBuilder::access`](crate::IndexBuilder::access) avoids that.
    pub fn add(&self, documents: impl IntoIterator<Item = Document>) -> Result<Report> {
        self.add_with(documents, &AddOptions::default())
    }

    /// Like [`add`](Self::add), with options.
    pub fn add_with(
        &self,
        documents: impl IntoIterator<Item = Document>,
        options: &AddOptions,
    ) -> Result<Report> {
        self.add_records(documents.into_iter().map(Ok), options)
    }

    /// Like [`add_with`](Self::add_with), for what [`document_from_json`](crate::document_from_json)
    /// gives. A broken record is skipped, and one with a slip in an access field closes its document.
    pub fn add_records(
        &self,
        records: impl IntoIterator<Item = Result<Document, ReadError>>,
        options: &AddOptions,
    ) -> Result<Report> {
        let mut records = records.into_iter().fuse();
        let (mut held, mut kept) = (Held::default(), Ok(()));
        let mut run = Run::start(self, options, || {
            records.any(|record| {
                let restricts = plait_text::is_restricted(&record);
                kept = held.push(record);
                restricts || kept.is_err()
            })
        })?;
        kept?;
        for record in held.release()?.chain(records.map(Ok)) {
            match record? {
                Ok(document) => drop(run.push(Incoming { document, origin: None, place: None })?),
                Err(error) => run.reject(&error, &[])?,
            }
        }
        run.finish()
    }

    /// Adds files, and syncs folders: what has left a folder since the last time is removed.
    pub fn add_paths(&self, paths: &[PathBuf], options: &AddOptions) -> Result<Report> {
        sync::sync(self, paths, options)
    }

    /// Refuses a path that does not exist. Ask this before creating an index for it.
    pub fn check_paths(paths: &[PathBuf]) -> Result<()> {
        paths
            .iter()
            .filter(|path| *path != Path::new(STDIN))
            .try_for_each(|path| locate(path).map(drop))
    }

    /// Whether there is an index at `location`.
    pub fn exists(location: impl AsRef<Path>) -> Result<bool> {
        Location::parse(location.as_ref())?.holds_index()
    }
}
