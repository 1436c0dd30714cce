//! Turns a file into bytes, and its bytes into text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use flate2::read::MultiGzDecoder;

use super::error::Problem;
use super::kind::is_gzipped;
use super::{MAX_DOCUMENT_BYTES, ReadOptions};

type Bytes = Box<dyn Read + Send>;

/// A file's contents, unpacked if need be, and its size as it is stored.
fn open(path: &Path) -> Result<(Bytes, u64), Problem> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    Ok((if is_gzipped(path) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) }, size))
}

fn read_up_to(limit: u64, reader: impl Read, expected: u64) -> Result<Vec<u8>, Problem> {
    if expected > limit {
        return Err(Problem::TooLarge(limit));
    }
    let mut bytes = Vec::with_capacity(expected as usize + 1);
    reader.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(Problem::TooLarge(limit)) } else { Ok(bytes) }
}

/// All of a file, unless it is or unpacks to more than `limit` bytes.
pub(super) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, Problem> {
    let (reader, size) = open(path)?;
    read_up_to(limit, reader, size)
}

pub(super) fn encoding(label: Option<&str>) -> Result<&'static Encoding, Problem> {
    let Some(label) = label else { return Ok(UTF_8) };
    // The standard's labels lack some usual spellings: `latin-1`, `utf_8`.
    [label.to_owned(), label.replace('_', "-"), label.replace(['-', '_'], "")]
        .iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
        .ok_or_else(|| Problem::UnknownEncoding(label.to_owned()))
}

/// A file as UTF-8. A byte-order mark decides its encoding, or else the options do.
pub(super) struct TextFile {
    pub reader: BufReader<DecodeReaderBytes<Bytes, Vec<u8>>>,
    encoding: &'static Encoding,
    stored_bytes: u64,
}

impl TextFile {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self, Problem> {
        let encoding = encoding(options.encoding.as_deref())?;
        let (bytes, stored_bytes) = open(path)?;
        Ok(Self::new(bytes, stored_bytes, encoding))
    }

    pub fn decode(bytes: Vec<u8>, encoding: &'static Encoding) -> Result<String, Problem> {
        let size = bytes.len() as u64;
        Self::new(Box::new(io::Cursor::new(bytes)), size, encoding).read_all()
    }

    fn new(bytes: Bytes, stored_bytes: u64, encoding: &'static Encoding) -> Self {
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding).filter(|&encoding| encoding != UTF_8))
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(bytes);
        Self { reader: BufReader::with_capacity(1 << 16, decoder), encoding, stored_bytes }
    }

    pub fn read_all(mut self) -> Result<String, Problem> {
        let bytes = read_up_to(MAX_DOCUMENT_BYTES, &mut self.reader, self.stored_bytes)?;
        self.checked(bytes)
    }

    /// The next line, or `None` at the end of the file.
    pub fn read_line(&mut self) -> Result<Option<String>, Problem> {
        let mut bytes = Vec::new();
        if (&mut self.reader).take(MAX_DOCUMENT_BYTES + 1).read_until(b'\n', &mut bytes)? == 0 {
            return Ok(None);
        }
        self.checked(bytes).map(Some)
    }

    /// The text of bytes that came from `reader`.
    pub fn checked(&self, bytes: Vec<u8>) -> Result<String, Problem> {
        within_limit(bytes.len())?;
        // The decoder marks the bytes that it could not read, and text holds no NUL.
        let is_garbled = |text: &str| self.encoding != UTF_8 && text.contains('\u{fffd}');
        String::from_utf8(bytes)
            .ok()
            .filter(|text| !text.contains('\0') && !is_garbled(text))
            .ok_or(Problem::NotText(self.encoding.name()))
    }
}

/// Refuses more bytes than one document may have.
pub(super) fn within_limit(bytes: usize) -> Result<(), Problem> {
    if bytes as u64 > MAX_DOCUMENT_BYTES {
        Err(Problem::TooLarge(MAX_DOCUMENT_BYTES))
    } else {
        Ok(())
    }
}
