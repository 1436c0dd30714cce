//! Reads files and records into documents.

mod access;
mod date;
mod decode;
mod error;
mod fields;
mod json_lines;
mod markdown;
mod value;

use std::path::Path;

use plait_core::document::{Document, Format};
use serde_json::Value;

use crate::chunk::first_heading;
use decode::TextFile;
use error::Problem;
pub use error::{ReadError, RejectedDocument};
use fields::Fields;
use json_lines::JsonLines;

/// The size limit for one document: a text file, or one line of a JSON Lines file.
pub const MAX_DOCUMENT_BYTES: u64 = 256 << 20;

/// How files are read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// The encoding of files that have no byte-order mark, such as `windows-1252`. UTF-8 if `None`.
    pub encoding: Option<String>,
}

/// A document as it was read.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// It may be blank.
    pub document: Document,
    /// Its line in a file of many records, from 1.
    pub line: Option<u64>,
}

/// One line of a queries file.
#[derive(Clone, Debug, PartialEq)]
pub struct QueryRecord {
    /// What judgments and runs call the query.
    pub id: String,
    /// It may be blank.
    pub text: String,
    /// The caller's own embedding.
    pub vector: Option<Vec<f32>>,
}

/// The records of one file, read as they are asked for. A bad record is one error, and the
/// records after it follow.
pub struct Records(Box<dyn Iterator<Item = Result<Record, ReadError>> + Send>);

impl Iterator for Records {
    type Item = Result<Record, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next()
    }
}

enum FileType {
    Text(Format),
    JsonLines,
    /// A format that would be noise if it were read as text, or would lose its access fields.
    Unsupported(String),
    Unknown,
}

impl FileType {
    fn of(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match extension.as_str() {
            "md" | "markdown" | "mdx" => Self::Text(Format::Markdown),
            "txt" | "text" | "rst" => Self::Text(Format::Plain),
            "jsonl" | "ndjson" => Self::JsonLines,
            "csv" | "tsv" | "json" | "htm" | "html" | "pdf" | "doc" | "docx" | "ppt" | "pptx"
            | "xls" | "xlsx" | "gz" | "zip" => Self::Unsupported(extension),
            _ => Self::Unknown,
        }
    }
}

/// Whether a walk through a folder should read this file, going by its extension.
pub fn is_readable(path: &Path) -> bool {
    matches!(FileType::of(path), FileType::Text(_) | FileType::JsonLines)
}

/// Whether this file holds records with ids of their own, going by its extension.
pub fn holds_records(path: &Path) -> bool {
    matches!(FileType::of(path), FileType::JsonLines)
}

/// Opens a file by its extension; one that is unknown is read as plain text.
///
/// If the file is one document, its id is `id` unless its front matter gives another. Failures
/// that concern a document come from the iterator, and those of the file as a whole from here.
pub fn read(path: &Path, id: &str, options: &ReadOptions) -> Result<Records, ReadError> {
    let in_file = |problem| ReadError::from(problem).in_file(path);
    let format = match FileType::of(path) {
        FileType::Text(format) => format,
        FileType::Unknown => Format::Plain,
        FileType::Unsupported(extension) => return Err(in_file(Problem::Unsupported(extension))),
        FileType::JsonLines => {
            let mut lines = JsonLines::open(path, options)?;
            let record = |fields: Fields, line| {
                Ok(Record { document: fields.into_document()?, line: Some(line) })
            };
            return Ok(Records(Box::new(std::iter::from_fn(move || lines.next_with(record)))));
        }
    };
    let text = TextFile::open(path, options).and_then(TextFile::read_all).map_err(in_file)?;
    let record = file_document(Document { format, ..Document::new(id, text) })
        .map(|document| Record { document, line: None })
        .map_err(|error| error.in_file(path));
    Ok(Records(Box::new(std::iter::once(record))))
}

/// Gives a file's text the fields that it states about itself.
fn file_document(mut document: Document) -> Result<Document, ReadError> {
    if document.format == Format::Markdown {
        document = markdown::with_front_matter(document)?;
    }
    if document.title.is_none() {
        document.title = first_heading(&document);
    }
    Ok(document)
}

/// Makes a document of a JSON object, by the rules for a line of a JSON Lines file.
pub fn document_from_json(value: Value) -> Result<Document, ReadError> {
    match value {
        Value::Object(entries) => Fields::from_iter(entries).into_document(),
        _ => Err(Problem::NotAnObject.into()),
    }
}

/// Reads JSON Lines with `id` or `_id`, `text` and optionally `vector`. Other fields are ignored.
pub fn read_queries(path: &Path) -> Result<Vec<QueryRecord>, ReadError> {
    let mut lines = JsonLines::open(path, &ReadOptions::default())?;
    std::iter::from_fn(|| lines.next_with(|fields, _| Ok(fields.into_query()?))).collect()
}
