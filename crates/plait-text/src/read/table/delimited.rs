//! Splits CSV and TSV into rows.

use std::io::BufRead;
use std::path::Path;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::Row;
use crate::read::ReadOptions;
use crate::read::decode::{TextFile, within_limit};
use crate::read::error::Problem;

pub(super) struct DelimitedRows {
    file: TextFile,
    parser: Reader,
    separator: u8,
    line: u64,
    /// After a fault, nothing tells where the next row starts.
    has_failed: bool,
    /// The current field as it is written, and without its quotes.
    written: Vec<u8>,
    unquoted: Box<[u8; 4096]>,
}

impl DelimitedRows {
    pub fn open(path: &Path, separator: u8, options: &ReadOptions) -> Result<Self, Problem> {
        Ok(Self {
            file: TextFile::open(path, options)?,
            parser: ReaderBuilder::new().delimiter(separator).build(),
            separator,
            line: 1,
            has_failed: false,
            written: Vec::new(),
            unquoted: Box::new([0; _]),
        })
    }

    /// The cells of the next row, or none at the end of the file.
    fn cells(&mut self) -> Result<Vec<String>, Problem> {
        let (mut cells, mut size) = (Vec::new(), 0);
        while let Some((cell, is_last)) = self.field()? {
            size += cell.len() + size_of::<String>();
            within_limit(size)?;
            cells.push(cell.trim().to_owned());
            if is_last {
                break;
            }
        }
        Ok(cells)
    }

    /// The next field, and whether it ends its row.
    fn field(&mut self) -> Result<Option<(String, bool)>, Problem> {
        // A space after the separator would hide an opening quote.
        self.skip(b" ")?;
        self.written.clear();
        let mut value = Vec::new();
        let is_last = loop {
            let input = self.file.reader.fill_buf()?;
            let (result, read, wrote) = self.parser.read_field(input, &mut *self.unquoted);
            self.written.extend_from_slice(&input[..read]);
            value.extend_from_slice(&self.unquoted[..wrote]);
            self.file.reader.consume(read);
            match result {
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {
                    within_limit(value.len())?
                }
                ReadFieldResult::Field { record_end } => break record_end,
                ReadFieldResult::End => return Ok(None),
            }
        };
        self.line += memchr::memchr_iter(b'\n', &self.written).count() as u64;
        let written =
            self.written.strip_suffix(&[self.separator]).unwrap_or(&self.written).trim_ascii();
        if let Some(inner) = written.strip_prefix(b"\"")
            && !(inner.ends_with(b"\"") && memchr::memchr_iter(b'"', inner).count() % 2 == 1)
        {
            // The parser would let a stray quote swallow other rows, and whatever they restrict.
            if inner.contains(&b'\n') || inner.contains(&b'\r') || !inner.contains(&b'"') {
                return Err(Problem::OpenQuote);
            }
            value = written.to_vec();
        }
        Ok(Some((self.file.checked(value)?, is_last)))
    }

    fn skip(&mut self, fillers: &[u8]) -> Result<(), Problem> {
        while let Some(&byte) =
            self.file.reader.fill_buf()?.first().filter(|it| fillers.contains(it))
        {
            self.line += u64::from(byte == b'\n');
            self.file.reader.consume(1);
        }
        Ok(())
    }
}

impl Iterator for DelimitedRows {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        while !self.has_failed {
            let skipped = self.skip(b"\r\n");
            let line = self.line;
            let cells = skipped.and_then(|()| self.cells());
            self.has_failed = cells.is_err();
            match cells.as_deref() {
                Ok([]) => break,
                // Excel's hint at the separator.
                Ok([first, ..]) if line == 1 && first.starts_with("sep=") => {}
                Ok(cells) if cells.iter().all(String::is_empty) => {}
                _ => return Some(Row { line, cells }),
            }
        }
        None
    }
}
