//! Why a file or a record could not be read.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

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
        self.concerns_access_field()
            || matches!(
                self.0.problem,
                Problem::FrontMatter(_)
                    | Problem::StrayAccess(_)
                    | Problem::BrokenRecords(_)
                    | Problem::UnknownType
                    | Problem::TooManyCells { has_access_column: true, .. }
            )
    }

    /// Whether the failure concerns one record of many, rather than all that its file holds.
    pub fn concerns_one_record(&self) -> bool {
        self.0.line.is_some() && !matches!(self.0.problem, Problem::FrontMatter(_))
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

impl Problem {
    pub fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        // What the system did not report comes from unpacking.
        if error.raw_os_error().is_some() { Self::Io(error) } else { Self::damaged(error) }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("cannot be read: {0}; check the path and its permissions")]
    Io(std::io::Error),

    #[error(".{0} files cannot be read; unpack it, or save it as PDF, DOCX, PPTX, XLSX or text")]
    Unsupported(&'static str),

    #[error(
        "it seems to have an access field, which would be lost if it were read as plain text; give \
         it the extension of its format, such as .jsonl, .csv or .md"
    )]
    UnknownType,

    #[error("it is or unpacks to more than the limit of {} MiB; split it into several", .0 >> 20)]
    TooLarge(u64),

    #[error("it is nested more than {0} levels deep; save it again from the program that made it")]
    TooDeep(usize),

    #[error("reading it took more than {0:?}; if it is sound, raise --file-timeout")]
    TooSlow(Duration),

    #[error("it is damaged ({0}); restore it, or save it again from the program that made it")]
    Damaged(String),

    #[error("it is encrypted; save a copy without the password")]
    Encrypted,

    #[error(
        "it is encrypted, or in a format from before Office 2007; save a copy in the current \
         format, without a password"
    )]
    EncryptedOrOld,

    #[error("it has no text, only pictures; run OCR on it first")]
    OnlyPictures,

    #[error("an id and a text were not found in {0}; name them with --id-column and --text-column")]
    NoRecords(String),

    #[error("there is no column {0:?}; check --text-column")]
    NoSuchColumn(String),

    #[error(
        "it has the field {0:?} but no records with an id and a text, so that would restrict \
         nothing; name them with --id-column and --text-column, rename the field, or leave the \
         file out with --exclude"
    )]
    StrayAccess(String),

    #[error("it may hold records, but is not valid JSON ({0}); mend it")]
    BrokenRecords(String),

    #[error(
        "the row has {found} cells, but the header has {expected}; put quotes around a cell that \
         holds the separator"
    )]
    TooManyCells { found: usize, expected: usize, has_access_column: bool },

    #[error(
        "a cell opens with a quote that is not closed, so the rest of the file is not read; close \
         it, and double each quote inside the cell"
    )]
    OpenQuote,

    #[error("line {line}: {cause}")]
    InRow { line: u64, cause: Box<Problem> },

    #[error("{0:?} is not a known encoding; use a name such as utf-8, windows-1252 or shift_jis")]
    UnknownEncoding(String),

    #[error(
        "not {0} text, or it holds a NUL; if it is text, name its encoding with --encoding (such as \
         windows-1252 or utf-16le) or save it as UTF-8"
    )]
    NotText(&'static str),

    #[error("not valid JSON ({0}); write each record as one complete JSON object")]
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

    #[error(
        "the field {name:?} is {text}, which looks like a spreadsheet's number for a day; format \
         the column as dates and save it again"
    )]
    DayNumber { name: &'static str, text: String },

    #[error("\"effective_until\" is before \"effective_from\"; correct one of them")]
    BackwardDates,
}
