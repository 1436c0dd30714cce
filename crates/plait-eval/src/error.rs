//! What can go wrong, and where in the user's files.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The result of an evaluation step.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an evaluation failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("cannot read {}: {cause}; check the path", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },

    /// A line of a file cannot be used.
    #[error(transparent)]
    Line(#[from] Problem),

    /// The index failed.
    #[error(transparent)]
    Index(#[from] plait_core::Error),

    /// Somebody wrote to the index meanwhile.
    #[error(
        "the index changed during the evaluation, so its results are not comparable; run it again \
         when the writes have ended, or on a copy"
    )]
    IndexChanged,

    /// The request does not fit the data.
    #[error("{0}")]
    Invalid(String),
}

/// A line of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file.
    pub file: Arc<Path>,
    /// From 1.
    pub line: usize,
}

impl Place {
    pub(crate) fn problem(&self, message: impl Into<String>) -> Problem {
        Problem { place: self.clone(), message: message.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// Something wrong with a line, as an error or as a warning.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub struct Problem {
    /// The line.
    pub place: Place,
    /// The cause and the next step.
    pub message: String,
}
