//! Reads JSON Lines, one record at a time.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};

use super::ReadOptions;
use super::decode::TextFile;
use super::error::{Problem, ReadError};
use super::fields::Fields;

/// After this many lines in a row that are not text, the rest of the file is not tried.
const MAX_UNDECODABLE_LINES: u32 = 10;

pub(super) struct JsonLines {
    /// `None` once the rest of the file cannot be read.
    file: Option<TextFile>,
    path: PathBuf,
    line: u64,
    undecodable_lines: u32,
}

impl JsonLines {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self, ReadError> {
        let file = TextFile::open(path, options).map_err(|p| ReadError::from(p).in_file(path))?;
        Ok(Self { file: Some(file), path: path.to_owned(), line: 0, undecodable_lines: 0 })
    }

    /// What `convert` makes of the next record and its line number.
    pub fn next_with<T>(
        &mut self,
        convert: impl FnOnce(Fields, u64) -> Result<T, ReadError>,
    ) -> Option<Result<T, ReadError>> {
        let fields = self.next_line().transpose()?.and_then(|line| parse(&line));
        let record = fields.map_err(ReadError::from).and_then(|fields| convert(fields, self.line));
        Some(record.map_err(|error| error.in_file(&self.path).at_line(self.line)))
    }

    /// The next line that is not blank.
    fn next_line(&mut self) -> Result<Option<String>, Problem> {
        while let Some(file) = &mut self.file {
            self.line += 1;
            match file.read_line() {
                Ok(Some(line)) if line.trim().is_empty() => {}
                Ok(line) => {
                    self.undecodable_lines = 0;
                    return Ok(line);
                }
                Err(problem) => {
                    self.undecodable_lines += 1;
                    if !matches!(problem, Problem::NotText(_))
                        || self.undecodable_lines == MAX_UNDECODABLE_LINES
                    {
                        self.file = None;
                    }
                    return Err(problem);
                }
            }
        }
        Ok(None)
    }
}

fn parse(line: &str) -> Result<Fields, Problem> {
    // Files that were joined end to end have a byte-order mark at each seam.
    let line = line.trim_start_matches('\u{feff}').trim_end();
    parse_with_vector(line).map_or_else(|| parse_json(line), Ok)
}

/// Parses a valid record that has a vector. Its numbers are most of the line, so they are read
/// apart from the rest, which is several times faster.
fn parse_with_vector(line: &str) -> Option<Fields> {
    let (before, after) = line.split_once("\"vector\":")?;
    let mut rest = after.trim_ascii_start().strip_prefix('[')?;
    let mut vector = Vec::new();
    let after = loop {
        rest = rest.trim_ascii_start();
        let (number, length) = fast_float2::parse_partial::<f32, _>(rest).ok()?;
        vector.push(number);
        match rest[length..].split_at_checked(1)? {
            (",", more) => rest = more,
            ("]", after) => break after,
            _ => return None,
        }
    };
    vector.shrink_to_fit();
    // The stand-in shows whether the list was the record's own field, and not a nested one.
    let fields = parse_json(&format!("{before}\"vector\":\"\\u0000\"{after}")).ok()?;
    fields.with_vector(vector, "\0")
}

fn parse_json(line: &str) -> Result<Fields, Problem> {
    let mut parser = serde_json::Deserializer::from_str(line);
    let fields = parser.deserialize_map(RecordVisitor).and_then(|f| parser.end().map(|()| f));
    fields.map_err(|error| match error.classify() {
        serde_json::error::Category::Data => Problem::NotAnObject,
        _ if line.contains("}\r{") => Problem::BareCarriageReturns,
        _ => Problem::Json(error.to_string().replace("line 1 column", "column")),
    })
}

/// Collects fields without losing repeated names, as a map would.
struct RecordVisitor;

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = Fields;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Fields, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
