//! Which segments there are, and how a write changes them.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use rusqlite::Connection;

use crate::bits::Bits;
use crate::error::Result;
use crate::segment::MAX_SLOTS;

pub(crate) const DERIVED_FOLDER: &str = "derived";

/// A segment as the database lists it.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub rows: Range<u64>,
    /// Random, so that no file of another state or index is ever taken for this one.
    pub stamp: u64,
    /// The slots whose rows still exist.
    pub live: Bits,
}

impl Span {
    pub fn load_all(connection: &Connection) -> Result<Vec<Self>> {
        let mut select = connection.prepare_cached(
            "SELECT first_row, first_row + slots, stamp, live FROM segments ORDER BY first_row",
        )?;
        let spans = select.query_and_then([], |row| {
            let live = Bits::from_bytes(row.get_ref(3)?.as_blob()?);
            Ok(Self { rows: row.get(0)?..row.get(1)?, stamp: row.get(2)?, live })
        })?;
        spans.collect()
    }

    pub fn save(&self, connection: &Connection) -> Result<()> {
        let mut insert = connection.prepare_cached("REPLACE INTO segments VALUES (?, ?, ?, ?)")?;
        insert.execute((self.rows.start, self.slots(), self.stamp, self.live.as_bytes()))?;
        Ok(())
    }

    pub fn unlist(&self, connection: &Connection) -> Result<()> {
        connection.prepare_cached("DELETE FROM segments WHERE stamp = ?")?.execute([self.stamp])?;
        Ok(())
    }

    pub fn is_listed(&self, connection: &Connection) -> Result<bool> {
        let mut select = connection.prepare_cached("SELECT 1 FROM segments WHERE stamp = ?")?;
        Ok(select.exists([self.stamp])?)
    }

    pub fn slots(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    /// Draws on no generator that the host program could seed, or that a fork would repeat.
    pub fn new_stamp() -> u64 {
        RandomState::new().hash_one(SystemTime::now()) >> 1
    }

    pub fn path(&self, folder: &Path) -> PathBuf {
        folder.join(DERIVED_FOLDER).join(format!("{:016x}.segment", self.stamp))
    }
}

/// Which of `spans` hold any of `rows`.
pub(crate) fn overlapping(spans: &[Span], rows: &Range<u64>) -> Range<usize> {
    let start = spans.partition_point(|span| span.rows.end <= rows.start);
    start..start + spans[start..].partition_point(|span| span.rows.start < rows.end)
}

/// The part of `rows` that lies in `segment`, as its slots.
pub(crate) fn slots_within(segment: &Range<u64>, rows: &Range<u64>) -> Range<usize> {
    let slot = |row: u64| (row.clamp(segment.start, segment.end) - segment.start) as usize;
    slot(rows.start)..slot(rows.end)
}

/// A range of rows that is to be one segment.
#[derive(Clone, Debug)]
pub(crate) struct Planned {
    pub rows: Range<u64>,
    pub live: u64,
}

impl Planned {
    /// Mostly holes, which cost space. Its documents are better moved to new rows.
    pub fn is_sparse(&self) -> bool {
        self.live * 2 < self.rows.end - self.rows.start
    }

    pub fn is_full(&self) -> bool {
        self.live == MAX_SLOTS as u64
    }
}

/// Joins neighbours of like size. Small writes then leave few segments, and a passage is built
/// again only a logarithmic number of times.
pub(crate) fn plan(ranges: impl IntoIterator<Item = Planned>) -> Vec<Planned> {
    let mut planned: Vec<Planned> = Vec::new();
    for mut next in ranges.into_iter().filter(|range| range.live > 0) {
        while let Some(previous) = planned.pop_if(|previous| {
            previous.live <= 2 * next.live
                && next.rows.end - previous.rows.start <= MAX_SLOTS as u64
        }) {
            next.rows.start = previous.rows.start;
            next.live += previous.live;
        }
        planned.push(next);
    }
    planned
}

/// Removes the derived files that `spans` do not name: what crashes and repairs left behind. Only
/// the holder of the write lock may call this, or it would take a writer's new files.
pub(crate) fn sweep(folder: &Path, spans: &[Span]) -> io::Result<()> {
    let listed: Vec<PathBuf> = spans.iter().map(|span| span.path(folder)).collect();
    let files = fs::read_dir(folder.join(DERIVED_FOLDER)).into_iter().flatten().flatten();
    files
        .map(|file| file.path())
        .filter(|path| is_segment_or_draft(path) && !listed.contains(path))
        .try_for_each(|path| remove_if_there(&path))
}

/// An index may be put in a folder that has a `derived` of the user's own.
fn is_segment_or_draft(path: &Path) -> bool {
    let is_hex = |text: &str| u64::from_str_radix(text, 16).is_ok();
    let name = path.file_name().and_then(|name| name.to_str()?.split_once('.'));
    name.is_some_and(|(stamp, extension)| {
        stamp.len() == 16 && is_hex(stamp) && (extension == "segment" || is_hex(extension))
    })
}

/// Other processes clear up too, so a file may be gone by the time it is removed.
pub(crate) fn remove_if_there(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
