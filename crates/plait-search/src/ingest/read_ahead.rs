//! Reads files on other threads, while the ones before them are indexed.

use std::path::Path;
use std::sync::mpsc::{Receiver, SendError, SyncSender, sync_channel};
use std::thread::Scope;

use plait_text::{ReadError, ReadOptions, Record};

const MAX_THREADS: usize = 8;
/// A thread reads at most this many parcels ahead, which bounds the memory.
const PARCELS_AHEAD: usize = 16;
const PARCEL_RECORDS: usize = 256;
const PARCEL_BYTES: usize = 1 << 20;

pub(super) type Outcome = Result<Record, ReadError>;

/// Some records of one file.
#[derive(Default)]
struct Parcel {
    records: Vec<Outcome>,
    is_last: bool,
}

/// The files take turns among the threads, so they arrive in order.
pub(super) struct ReadAhead {
    threads: Vec<Receiver<Parcel>>,
    files_taken: usize,
}

impl ReadAhead {
    /// `files` are paths with their ids. The threads end when the result is dropped.
    pub fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        files: &'scope [(&'scope Path, String)],
        options: &'scope ReadOptions,
    ) -> Self {
        let count = rayon::current_num_threads().min(MAX_THREADS).min(files.len());
        let start = |first| {
            let (sender, receiver) = sync_channel(PARCELS_AHEAD);
            let mut own = files.iter().skip(first).step_by(count);
            scope.spawn(move || {
                own.try_for_each(|(path, id)| send(path, id, options, &sender)).is_ok()
            });
            receiver
        };
        Self { threads: (0..count).map(start).collect(), files_taken: 0 }
    }

    /// The records of the next file. Take them all before asking again.
    pub fn next_file(&mut self) -> impl Iterator<Item = Outcome> {
        let thread = &self.threads[self.files_taken % self.threads.len()];
        self.files_taken += 1;
        // To go on without the thread would make its files look empty, and remove their documents.
        let receive = || thread.recv().expect("a thread that reads files has panicked");
        let mut is_over = false;
        let parcels = std::iter::from_fn(move || {
            let parcel = (!is_over).then(receive)?;
            is_over = parcel.is_last;
            Some(parcel.records)
        });
        parcels.flatten()
    }
}

fn send(
    path: &Path,
    id: &str,
    options: &ReadOptions,
    sender: &SyncSender<Parcel>,
) -> Result<(), SendError<Parcel>> {
    let records = match plait_text::read(path, id, options) {
        Ok(records) => records,
        Err(error) => return sender.send(Parcel { records: vec![Err(error)], is_last: true }),
    };
    let (mut parcel, mut bytes) = (Parcel::default(), 0);
    for record in records {
        if parcel.records.len() == PARCEL_RECORDS || bytes >= PARCEL_BYTES {
            sender.send(std::mem::take(&mut parcel))?;
            bytes = 0;
        }
        bytes += record.as_ref().map_or(0, |record| record.document.weight());
        parcel.records.push(record);
    }
    sender.send(Parcel { is_last: true, ..parcel })
}
