//! Finds where each record of a JSON file starts and ends, without holding the file in memory.

use std::io::BufRead;
use std::path::Path;

use crate::read::ReadOptions;
use crate::read::decode::{TextFile, within_limit};
use crate::read::error::Problem;
use crate::read::kind::Kind;

/// After this many records in a row that are not text, the rest of the file is not tried.
const MAX_UNDECODABLE: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    /// A value a line, so that a broken one does not take the next with it.
    Lines,
    /// Values of any number of lines, one after the other.
    Sequence,
    /// The items of an array, whose opening bracket has been read.
    Array,
}

/// The unparsed values of a file, each with the line that it starts on.
pub(super) struct Values {
    /// `None` once the rest of the file cannot be read.
    file: Option<TextFile>,
    layout: Layout,
    line: u64,
    undecodable: u32,
}

impl Values {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self, Problem> {
        let (mut file, mut line) = (TextFile::open(path, options)?, 1);
        skip(&mut file, &mut line, |byte| byte.is_ascii_whitespace())?;
        let start = file.reader.fill_buf()?;
        let first_line = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let layout = match first_line.trim_ascii_end() {
            [b'[', ..] => Layout::Array,
            [b'{'] => Layout::Sequence,
            _ if Kind::of(path) == Kind::Json => Layout::Sequence,
            _ => Layout::Lines,
        };
        file.reader.consume(usize::from(layout == Layout::Array));
        Ok(Self { file: Some(file), layout, line, undecodable: 0 })
    }

    pub fn is_array(&self) -> bool {
        self.layout == Layout::Array
    }

    /// `start` is set to the value's first line.
    fn read(&mut self, start: &mut u64) -> Result<Option<String>, Problem> {
        let Some(file) = &mut self.file else { return Ok(None) };
        while self.layout == Layout::Lines {
            *start = self.line;
            self.line += 1;
            match file.read_line()? {
                Some(line) if line.trim().is_empty() => {}
                line => return Ok(line),
            }
        }
        let next = skip(file, &mut self.line, |byte| byte.is_ascii_whitespace() || byte == b',')?;
        *start = self.line;
        match (next, self.layout) {
            (None, Layout::Array) => Err(Problem::Json("the array is never closed".into())),
            (None, _) => Ok(None),
            (Some(b']'), Layout::Array) => {
                file.reader.consume(1);
                self.layout = Layout::Sequence;
                self.read(start)
            }
            (Some(_), _) => {
                let bytes = value(file)?;
                self.line += memchr::memchr_iter(b'\n', &bytes).count() as u64;
                file.checked(bytes).map(Some)
            }
        }
    }
}

impl Iterator for Values {
    type Item = (u64, Result<String, Problem>);

    fn next(&mut self) -> Option<Self::Item> {
        let mut line = self.line;
        let value = self.read(&mut line).transpose()?;
        self.undecodable = match value {
            Ok(_) => 0,
            Err(Problem::NotText(_)) => self.undecodable + 1,
            Err(_) => MAX_UNDECODABLE,
        };
        if self.undecodable == MAX_UNDECODABLE {
            self.file = None;
        }
        Some((line, value))
    }
}

/// Passes over the bytes that are `is_filler`, and gives the next without taking it.
fn skip(
    file: &mut TextFile,
    line: &mut u64,
    is_filler: fn(u8) -> bool,
) -> Result<Option<u8>, Problem> {
    loop {
        match file.reader.fill_buf()?.first().copied() {
            Some(byte) if is_filler(byte) => *line += u64::from(byte == b'\n'),
            next => return Ok(next),
        }
        file.reader.consume(1);
    }
}

/// Takes one value, going by brackets and quotes. Whether it is valid is for the parser to say.
fn value(file: &mut TextFile) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    loop {
        let buffer = file.reader.fill_buf()?;
        let end = buffer.iter().enumerate().find_map(|(at, &byte)| {
            match (in_string, byte) {
                (true, _) if escaped => escaped = false,
                (true, b'\\') => escaped = true,
                (_, b'"') => in_string = !in_string,
                (false, b'{' | b'[') => depth += 1,
                (false, b'}' | b']') if depth > 1 => depth -= 1,
                (false, b'}' | b']') if depth == 1 => return Some(at + 1),
                (false, b',' | b']' | b'\n') if depth == 0 && at + bytes.len() > 0 => {
                    return Some(at);
                }
                _ => {}
            }
            None
        });
        let taken = end.unwrap_or(buffer.len());
        bytes.extend_from_slice(&buffer[..taken]);
        file.reader.consume(taken);
        within_limit(bytes.len())?;
        if end.is_some() || taken == 0 {
            return Ok(bytes);
        }
    }
}
