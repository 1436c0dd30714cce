//! Why a file or a record could not be read.

use std::fmt;
use std::path::{Path, PathBuf};

use super::MAX_DOCUMENT_BYTES;

/// The document that a failure concerns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RejectedDocument {
    /// Its id.
    pub id: String,
    /// The tenant that it names, as far as that could be read.
    pub tenant: Option<String>,
}

/// A file or a record that could not be read. Its message gives the place, the cause and the next
/// step.
#[derive(Debug)]
pub struct ReadError(Box<Details>);

#[derive(Debug)]
struct Details {
    problem: Problem,
    path: Option<PathBuf>,
    line: Option<u64>,
    document: Option<RejectedDocument>,
}

impl ReadError {
    /// The document that was refused, if the failure concerns one and its id is known.
    pub fn document(&self) -> Option<&RejectedDocument> {
        self.0.document.as_ref()
    }

    /// Whether the source may have meant to change who reads the document, so that its indexed
    /// version should be closed until the source is mended.
    pub fn puts_access_in_doubt(&self) -> bool {
        self.concerns_access_field() || matches!(self.0.problem, Problem::FrontMatter(_))
    }

    /// Whether the fault lies in an `allow` or `tenant` field, or a near miss of one.
    pub fn concerns_access_field(&self) -> bool {
        let is_access = |name: &str| ["allow", "tenant"].contains(&name.to_lowercase().as_str());
        match &self.0.problem {
            Problem::NearMiss { .. } => true,
            Problem::Value { name, .. } => is_access(name),
            Problem::Repeated(name) => is_access(name),
            _ => false,
        }
    }

    pub(super) fn in_file(mut self, path: &Path) -> Self {
        self.0.path = Some(path.to_owned());
        self
    }

    pub(super) fn at_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    pub(super) fn about(mut self, document: Option<RejectedDocument>) -> Self {
        self.0.document = document;
        self
    }
}

impl From<Problem> for ReadError {
    fn from(problem: Problem) -> Self {
        Self(Box::new(Details { problem, path: None, line: None, document: None }))
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { problem, path, line, document } = &*self.0;
        match (path, line, document) {
            (Some(path), Some(line), _) => write!(f, "{}, line {line}: ", path.display())?,
            (Some(path), None, _) => write!(f, "{}: ", path.display())?,
            (None, _, Some(document)) => write!(f, "document {:?}: ", document.id)?,
            (None, _, None) => {}
        }
        problem.fmt(f)
    }
}

impl std::error::Error for ReadError {}

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("cannot be read: {0}; check the path and its permissions")]
    Io(#[from] std::io::Error),

    #[error(".{0} files cannot be read; convert it to Markdown, plain text or JSON Lines (.jsonl)")]
    Unsupported(String),

    #[error(
        "larger than the limit of {} MiB for one document; split it into several",
        MAX_DOCUMENT_BYTES >> 20
    )]
    TooLarge,

    #[error("{0:?} is not a known encoding; use a name such as utf-8, windows-1252 or shift_jis")]
    UnknownEncoding(String),

    #[error(
        "not {0} text; if it is text, name its encoding with --encoding (such as windows-1252 or \
         utf-16le) or save it as UTF-8"
    )]
    NotText(&'static str),

    #[error("not valid JSON ({0}); write one complete JSON object on each line")]
    Json(String),

    #[error("its lines end in a bare carriage return; save it with LF or CRLF line ends")]
    BareCarriageReturns,

    #[error("not a JSON object; write each record as {{\"id\": \"...\", \"text\": \"...\"}}")]
    NotAnObject,

    #[error("the front matter does not parse ({0}); mend it, or remove it")]
    FrontMatter(String),

    #[error("the field {0:?} is missing; add it, or rename the field that holds it")]
    Missing(&'static str),

    #[error("the field {0:?} is given twice (names ignore case); keep one")]
    Repeated(String),

    #[error("the field {name:?} is {found}; make it {expected}")]
    Value { name: &'static str, found: String, expected: &'static str },

    #[error(
        "the field {name:?} looks like {meant:?} but would restrict nothing; write {meant:?} as a \
         top-level field, or give this one a different name"
    )]
    NearMiss { name: String, meant: &'static str },

    #[error("the field {name:?}: {cause}")]
    Date { name: &'static str, cause: plait_core::Error },

    #[error(
        "the field {name:?} is {text:?}, where day and month could be swapped; write it as \
         year-month-day, such as 2025-03-31"
    )]
    AmbiguousDate { name: &'static str, text: String },

    #[error("\"effective_until\" is before \"effective_from\"; correct one of them")]
    BackwardDates,
}
