//! Turns a file's bytes into text.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::error::Problem;
use super::{MAX_DOCUMENT_BYTES, ReadOptions};

/// A file as UTF-8. A byte-order mark decides its encoding, or else the options do.
pub(super) struct TextFile {
    reader: BufReader<DecodeReaderBytes<File, Vec<u8>>>,
    encoding: &'static Encoding,
    stored_bytes: u64,
}

impl TextFile {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self, Problem> {
        let encoding = match &options.encoding {
            None => UTF_8,
            // The standard's labels lack some usual spellings: `latin-1`, `utf_8`.
            Some(label) => [label.clone(), label.replace('_', "-"), label.replace(['-', '_'], "")]
                .iter()
                .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
                .ok_or_else(|| Problem::UnknownEncoding(label.clone()))?,
        };
        let file = File::open(path)?;
        let stored_bytes = file.metadata()?.len();
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding).filter(|&encoding| encoding != UTF_8))
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(file);
        Ok(Self { reader: BufReader::with_capacity(1 << 16, decoder), encoding, stored_bytes })
    }

    pub fn read_all(mut self) -> Result<String, Problem> {
        if self.stored_bytes > MAX_DOCUMENT_BYTES {
            return Err(Problem::TooLarge);
        }
        let mut bytes = Vec::with_capacity(self.stored_bytes as usize);
        (&mut self.reader).take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut bytes)?;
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

    fn checked(&self, bytes: Vec<u8>) -> Result<String, Problem> {
        if bytes.len() as u64 > MAX_DOCUMENT_BYTES {
            return Err(Problem::TooLarge);
        }
        // The decoder marks the bytes that it could not read, and text holds no NUL.
        let is_garbled = |text: &str| self.encoding != UTF_8 && text.contains('\u{fffd}');
        String::from_utf8(bytes)
            .ok()
            .filter(|text| !text.contains('\0') && !is_garbled(text))
            .ok_or(Problem::NotText(self.encoding.name()))
    }
}
