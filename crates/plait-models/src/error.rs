//! Why a model could not be fetched, loaded or run.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

/// A problem, with the name of the model that has it.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the model {model}: {problem}")]
struct ModelError {
    model: String,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("there is no such folder, and it is not a hub name; give a folder or OWNER/NAME")]
    Name,

    #[error(
        "there is no such folder, and {endpoint} does not offer it (HTTP {status}); check the \
         spelling, or set HF_TOKEN if the model is private"
    )]
    Unknown { endpoint: String, status: u16 },

    #[error(
        "downloading from {endpoint} failed ({cause}); check the network and HF_ENDPOINT and try \
         again, or give a folder that holds the model"
    )]
    Unreachable { endpoint: String, cause: String },

    #[error(
        "its {0} is not downloaded and HF_HUB_OFFLINE is set; unset that for one run, or give a \
         folder that holds the model"
    )]
    Offline(&'static str),

    #[error(
        "it has no {0}; choose a sentence-transformers model with safetensors weights and a \
         tokenizer.json"
    )]
    Missing(&'static str),

    #[error(
        "{0} is not supported; choose another model (docs/reference/models.md lists what runs)"
    )]
    Unsupported(String),

    #[error("{} is damaged ({cause}); delete it and fetch the model again", path.display())]
    Damaged { path: PathBuf, cause: String },

    #[error("cannot read {} ({cause}); check its permissions", path.display())]
    Read { path: PathBuf, cause: io::Error },

    #[error("cannot write in {} ({cause}); set {variable} to a writable folder", path.display())]
    Write { path: PathBuf, variable: &'static str, cause: io::Error },

    #[error("its tokenizer failed on a text ({0}); leave that text out or choose another model")]
    Tokenize(tokenizers::Error),
}

impl Problem {
    pub fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged { path: path.to_owned(), cause: cause.to_string() }
    }

    pub fn unreadable(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Read { path: path.to_owned(), cause }
    }

    /// `variable` is the environment variable that moves `path`.
    pub fn unwritable(path: &Path, variable: &'static str) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), variable, cause }
    }

    pub fn of_model(self, model: &str) -> plait_core::Error {
        plait_core::Error::Model(Box::new(ModelError { model: model.to_owned(), problem: self }))
    }
}

/// Refuses the `feature` unless it is `supported`.
pub(crate) fn require(supported: bool, feature: impl ToString) -> Result<()> {
    if supported { Ok(()) } else { Err(Problem::Unsupported(feature.to_string())) }
}
