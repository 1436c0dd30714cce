//! An input file: its text, its hash and its line numbers.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use crate::{Error, Place, Result};

/// Says which version of a file a report was made from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FileHash {
    /// The path as it was given.
    pub path: String,
    /// The BLAKE3 hash of its bytes.
    pub blake3: String,
}

impl FileHash {
    /// Hashes a file without holding it in memory.
    pub(crate) fn of(path: &Path) -> Result<Self> {
        let mut hasher = blake3::Hasher::new();
        let file = std::fs::File::open(path).map_err(unreadable(path))?;
        hasher.update_reader(file).map_err(unreadable(path))?;
        Ok(Self::new(path, hasher.finalize()))
    }

    fn new(path: &Path, hash: blake3::Hash) -> Self {
        Self { path: path.display().to_string(), blake3: hash.to_string() }
    }
}

fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::Unreadable { path: path.to_owned(), cause }
}

pub(crate) struct Source {
    pub path: Arc<Path>,
    pub text: String,
    pub hash: FileHash,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(unreadable(path))?;
        let (text, _, garbled) = encoding_rs::UTF_8.decode(&bytes);
        let hash = FileHash::new(path, blake3::hash(&bytes));
        // Excel for Mac ends lines with a carriage return alone.
        let text = if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") };
        let source = Self { path: path.into(), text, hash };
        if garbled {
            let at = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            let advice = "this line is not UTF-8; save the file as UTF-8";
            return Err(source.places()(at).problem(advice).into());
        }
        Ok(source)
    }

    /// The lines that are not blank, each with its number.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        (1..).zip(self.text.lines()).filter(|(_, line)| !line.trim_start().is_empty())
    }

    pub fn place(&self, line: usize) -> Place {
        Place { file: self.path.clone(), line }
    }

    /// Gives the line that holds the byte at an offset.
    pub fn places(&self) -> impl Fn(usize) -> Place {
        let line_ends: Vec<_> = self.text.match_indices('\n').map(|(at, _)| at).collect();
        move |offset| self.place(1 + line_ends.partition_point(|&end| end < offset))
    }
}
