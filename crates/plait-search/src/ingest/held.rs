//! Records that wait until it is known whether any of them restricts a new index.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use plait_core::document::{Document, Format, Metadata};
use plait_core::time::Timestamp;
use plait_core::{Error, Result};
use plait_text::ReadError;
use serde::{Deserialize, Serialize};

/// Past this much, documents wait in a file without a name.
const MEMORY_BYTES: usize = 64 << 20;
const BUFFER_BYTES: usize = 1 << 16;

type Record = Result<Document, ReadError>;

#[derive(Default)]
pub(super) struct Held {
    first: Vec<Record>,
    bytes: usize,
    file: Option<BufWriter<File>>,
    filed: usize,
    /// The later errors, each with the number of documents that were filed before it.
    errors: VecDeque<(usize, ReadError)>,
}

impl Held {
    pub fn push(&mut self, record: Record) -> Result<()> {
        match record {
            record if self.bytes < MEMORY_BYTES => {
                self.bytes += size_of::<Record>() + record.as_ref().map_or(0, Document::weight);
                self.first.push(record);
            }
            Err(error) => self.errors.push_back((self.filed, error)),
            Ok(document) => {
                let file = match &mut self.file {
                    Some(file) => file,
                    none => {
                        let file = tempfile::tempfile().map_err(failed)?;
                        none.insert(BufWriter::with_capacity(BUFFER_BYTES, file))
                    }
                };
                write(document, file).map_err(failed)?;
                self.filed += 1;
            }
        }
        Ok(())
    }

    /// The records, in the order that they came.
    pub fn release(mut self) -> Result<impl Iterator<Item = Result<Record>>> {
        let rewind = |file: BufWriter<File>| {
            let mut file = file.into_inner()?;
            file.rewind().map(|()| BufReader::with_capacity(BUFFER_BYTES, file))
        };
        let (mut file, mut taken) = (self.file.map(rewind).transpose().map_err(failed)?, 0);
        let later = std::iter::from_fn(move || {
            if let Some((_, error)) = self.errors.pop_front_if(|(before, _)| *before == taken) {
                return Some(Ok(Err(error)));
            }
            let file = file.as_mut().filter(|_| taken < self.filed)?;
            taken += 1;
            Some(read(file).map(Ok).map_err(failed))
        });
        Ok(self.first.into_iter().map(Ok).chain(later))
    }
}

/// A document is filed as this line of JSON, and then its vector's own bytes: JSON is slow for
/// those, and has no NaN.
#[derive(Serialize, Deserialize)]
struct Line(#[serde(with = "Fields")] Document, Option<usize>);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Document")]
struct Fields {
    id: String,
    text: String,
    format: Format,
    pages: Vec<usize>,
    title: Option<String>,
    context: Option<String>,
    tenant: Option<String>,
    allow: Option<Vec<String>>,
    metadata: Metadata,
    series: Option<String>,
    effective_from: Option<Timestamp>,
    effective_until: Option<Timestamp>,
    requires: Vec<String>,
    #[serde(skip)]
    vector: Option<Vec<f32>>,
}

fn write(mut document: Document, file: &mut impl Write) -> io::Result<()> {
    let vector = document.vector.take();
    serde_json::to_writer(&mut *file, &Line(document, vector.as_ref().map(Vec::len)))?;
    file.write_all(b"\n")?;
    file.write_all(bytemuck::cast_slice(&vector.unwrap_or_default()))
}

fn read(file: &mut BufReader<File>) -> io::Result<Document> {
    let mut line = Vec::new();
    file.read_until(b'\n', &mut line)?;
    let Line(document, dimension) = serde_json::from_slice(&line)?;
    let mut vector = dimension.map(|dimension| vec![0f32; dimension]);
    file.read_exact(bytemuck::cast_slice_mut(vector.as_deref_mut().unwrap_or_default()))?;
    Ok(Document { vector, ..document })
}

fn failed(error: io::Error) -> Error {
    let advice = "check TMPDIR, or say whether the index is open or restricted when you make it";
    Error::Input(format!("cannot set records aside: {error}; {advice}").into())
}
