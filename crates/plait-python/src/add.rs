//! Taking in Python's records and files.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::time::Duration;

use plait::{
    AddOptions, ChunkOptions, Columns, Document, Index, LlmOptions, ReadError, ReadOptions, Report,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyMapping};
use serde_json::Map;

use crate::arguments::llm_options;
use crate::error::{Result, in_python_terms, invalid};
use crate::handle::Handle;
use crate::job::{Effect, Job};
use crate::values::{self, Keywords, Names, about, key_of, to_json};

const PARCEL_RECORDS: usize = 256;
const PARCEL_BYTES: usize = 1 << 20;
/// Python reads this far ahead of the indexing, which keeps both busy and bounds the memory.
const PARCELS_AHEAD: usize = 16;

type Record = std::result::Result<Document, ReadError>;

/// The iterator stays on the caller's thread, as a database cursor must.
pub fn records(
    handle: Arc<Handle>,
    records: Bound<'_, PyIterator>,
    keywords: &Bound<'_, PyDict>,
    progress: &Bound<'_, PyAny>,
) -> Result<Report> {
    let keywords = Keywords::new(keywords)?;
    let (options, writer) = (common_options(&keywords)?, context_writer(&keywords)?);
    keywords.finish()?;
    let (py, (sender, receiver)) = (records.py(), sync_channel(PARCELS_AHEAD));
    let mut feeder = Feeder { records, sender: Some(sender), held: None, count: 0 };
    let feed = move || feeder.feed();
    Job::run_fed(py, Effect::Writes, Some(progress), feed, move |job| {
        let index = handle.open()?;
        let options = completed(options, writer, &index, job)?;
        Ok(reworded(index.add_records(received(receiver, job), &options)?))
    })
}

pub fn paths(
    handle: Arc<Handle>,
    paths: Vec<PathBuf>,
    keywords: &Bound<'_, PyDict>,
    progress: &Bound<'_, PyAny>,
) -> Result<Report> {
    let keywords = Keywords::new(keywords)?;
    let timeout = keywords.take("file_timeout")?.map(|seconds| {
        let timeout = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
        timeout.ok_or_else(|| invalid(format!("file_timeout is {seconds}; give seconds above 0")))
    });
    let reading = ReadOptions {
        encoding: keywords.take("encoding")?,
        columns: Columns {
            id: keywords.take("id_column")?,
            text: keywords.list("text_column")?,
            title: keywords.take("title_column")?,
        },
        timeout: timeout.transpose()?.unwrap_or(ReadOptions::default().timeout),
    };
    let options = AddOptions {
        prefix: keywords.take("prefix")?,
        include: keywords.list("include")?,
        exclude: keywords.list("exclude")?,
        reading,
        ..common_options(&keywords)?
    };
    let writer = context_writer(&keywords)?;
    keywords.finish()?;
    Job::run(progress.py(), Effect::Writes, Some(progress), move |job| {
        let index = handle.open()?;
        Ok(reworded(index.add_paths(&paths, &completed(options, writer, &index, job)?)?))
    })
}

fn common_options(keywords: &Keywords<'_>) -> PyResult<AddOptions> {
    let usual = ChunkOptions::default();
    let chunking = ChunkOptions {
        tokens: keywords.take("chunk_tokens")?.unwrap_or(usual.tokens),
        overlap: keywords.take("chunk_overlap")?.unwrap_or(usual.overlap),
    };
    if chunking.tokens == 0 {
        return Err(invalid("chunk_tokens is 0; give 1 or more, or pass chunk=False"));
    }
    Ok(AddOptions {
        tenant: keywords.take("tenant")?,
        allow: keywords.take("allow")?.map(|Names(allow)| allow),
        chunking: keywords.take("chunk")?.unwrap_or(true).then_some(chunking),
        dry_run: keywords.take("dry_run")?.unwrap_or(false),
        ..AddOptions::default()
    })
}

/// The model that is to write contexts, if any are wanted.
fn context_writer(keywords: &Keywords<'_>) -> PyResult<Option<LlmOptions>> {
    let llm = llm_options(keywords)?;
    match keywords.take("contextualize")? {
        Some(true) => Ok(Some(llm)),
        _ if llm == LlmOptions::default() => Ok(None),
        _ => Err(invalid("a language model only writes contexts here; pass contextualize=True")),
    }
}

/// Adds the options that need the index or the job.
fn completed(
    options: AddOptions,
    writer: Option<LlmOptions>,
    index: &Index,
    job: &Arc<Job>,
) -> Result<AddOptions> {
    let missing = || invalid("contextualize needs a language model; pass llm=URL");
    let connect = |writer| -> Result<_> { Ok(Arc::new(index.llm(&writer)?.ok_or_else(missing)?)) };
    let job = Arc::clone(job);
    let progress = move |report: &Report| {
        // A passage that is stored before it has its context is embedded twice.
        let begun = report.contexts.map_or(report.embedded, |contexts| contexts.written);
        match report.files {
            0 | 1 => job.report(report.passages.max(begun), None, "passages"),
            files => job.report(report.files_read, Some(files), "files"),
        }
    };
    let contexts = writer.map(connect).transpose()?;
    Ok(AddOptions { contexts, progress: Some(Box::new(progress)), ..options })
}

fn reworded(mut report: Report) -> Report {
    for message in report.skipped.iter_mut().chain(&mut report.warnings) {
        *message = in_python_terms(&message);
    }
    report
}

fn received(receiver: Receiver<Vec<Record>>, job: &Job) -> impl Iterator<Item = Record> {
    let parcels = std::iter::from_fn(move || {
        let parcel = receiver.recv().ok();
        // Input that broke off must not pass for complete: its rest may have restricted the index.
        job.checkpoint();
        job.wake();
        parcel
    });
    parcels.flatten()
}

struct Feeder<'py> {
    records: Bound<'py, PyIterator>,
    /// Dropped after the last parcel.
    sender: Option<SyncSender<Vec<Record>>>,
    /// A parcel that found no room.
    held: Option<Vec<Record>>,
    count: usize,
}

impl Feeder<'_> {
    /// Sends a parcel, and says whether there may be room for the next.
    fn feed(&mut self) -> PyResult<bool> {
        let Some(sender) = self.sender.take() else { return Ok(false) };
        let parcel = self.held.take().map_or_else(|| self.pack(), Ok);
        // If packing failed, the job must be stopped before it sees the input end.
        let sender = self.sender.insert(sender);
        match parcel? {
            parcel if parcel.is_empty() => self.sender = None,
            parcel => match sender.try_send(parcel) {
                Ok(()) => return Ok(true),
                Err(TrySendError::Full(parcel)) => self.held = Some(parcel),
                Err(TrySendError::Disconnected(_)) => self.sender = None,
            },
        }
        Ok(false)
    }

    fn pack(&mut self) -> PyResult<Vec<Record>> {
        let (mut parcel, mut bytes) = (Vec::with_capacity(PARCEL_RECORDS), 0);
        while parcel.len() < PARCEL_RECORDS
            && bytes < PARCEL_BYTES
            && let Some(given) = self.records.next().transpose()?
        {
            self.count += 1;
            let blame = |error| about(given.py(), &format!("record {}", self.count), error);
            let record = record(&given).map_err(blame)?;
            bytes += record.as_ref().map_or(0, Document::weight);
            parcel.push(record);
        }
        Ok(parcel)
    }
}

/// Reads a mapping as a line of JSON Lines is read, but copies its vector as it is.
fn record(given: &Bound<'_, PyAny>) -> PyResult<Record> {
    let entries = given.cast::<PyDict>().cloned().or_else(|_| {
        let advice = "it is not a mapping; give one such as {\"id\": \"a\", \"text\": \"...\"}";
        let mapping = given.cast::<PyMapping>().map_err(|_| PyTypeError::new_err(advice))?;
        let entries = PyDict::new(given.py());
        entries.update(mapping).map(|()| entries)
    })?;
    let (mut fields, mut vector) = (Map::new(), None);
    for (key, value) in entries {
        let key = key_of(&key)?;
        match (key == "vector").then(|| values::vector(&value)) {
            Some(Ok(numbers)) => vector = Some(numbers),
            _ => {
                let value = to_json(&value).map_err(|error| about(given.py(), &key, error))?;
                fields.insert(key, value);
            }
        }
    }
    let document = plait::document_from_json(fields.into());
    Ok(document.map(|document| Document { vector: vector.or(document.vector), ..document }))
}
