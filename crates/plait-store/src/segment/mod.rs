//! A segment: everything derived from one range of passage rows. A row's slot is its offset in the
//! range, which is short enough that postings are plain 16-bit arrays with nothing to decode.

mod build;
mod dictionary;
mod file;
mod postings;

use std::ops::{Bound, Range};
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use plait_core::analysis::{Analyzer, Term};
use plait_core::passage::{Address, PassageRef, Tag};

pub(crate) use self::build::Builder;
use self::dictionary::Table;
use self::file::{Section, SegmentFile};
use crate::bits::Bits;
use crate::error::{Result, StoreError};
use crate::layout::Span;
use crate::vectors::prefetch;

pub(crate) const MAX_SLOTS: usize = 1 << 16;

/// Raise this when the sections or their contents change: older files are then rebuilt.
const LAYOUT_VERSION: u32 = 2;

/// Past the start of a list, the processor reads ahead by itself.
const PREFETCHED_POSTINGS: usize = 256;

/// What names and orders a passage.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Place {
    id_bytes: [u32; 2],
    start: u32,
    end: u32,
    tag: u32,
    text_hash: u32,
}

/// Neighbouring slots, both ends included.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Run {
    first: u16,
    last: u16,
}

impl Run {
    pub fn slots(self) -> Range<usize> {
        self.first.into()..usize::from(self.last) + 1
    }
}

/// When one document is in force, in microseconds.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Version {
    /// 0 outside any series.
    pub series: u64,
    pub from: i64,
    pub until: i64,
    pub run: Run,
    padding: u32,
}

/// The passages that hold one term.
#[derive(Clone, Copy, Default)]
pub(crate) struct Postings<'a> {
    pub slots: &'a [u16],
    pub strengths: &'a [u8],
}

pub(crate) struct Segment {
    pub rows: Range<u64>,
    file: SegmentFile,
}

impl Segment {
    /// Opens the file of `span`, unless it is unfit to show the state `generation`.
    pub fn open(
        folder: &Path,
        span: &Span,
        analyzer: &dyn Analyzer,
        generation: u64,
    ) -> Option<Self> {
        let file = SegmentFile::open(&span.path(folder))?;
        let fits = file.summary().versions == [LAYOUT_VERSION, analyzer.version()];
        Some(Self { rows: span.rows.clone(), file })
            .filter(|segment| fits && segment.serves(span, generation))
    }

    pub fn serves(&self, span: &Span, generation: u64) -> bool {
        let summary = self.file.summary();
        summary.stamp == span.stamp && summary.generation <= generation
    }

    /// Writes the file aside and renames it, so that no reader maps half of it.
    pub fn save(&self, path: &Path) -> Result<()> {
        let draft = path.with_extension(format!("{:x}", fastrand::u64(..)));
        let written = path
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&draft, self.file.as_bytes()))
            .and_then(|()| std::fs::rename(&draft, path));
        written.map_err(StoreError::io(path)).inspect_err(|_| drop(std::fs::remove_file(&draft)))
    }

    pub fn is_damaged(&self) -> bool {
        self.file.is_damaged()
    }

    /// Marks the segment for rebuilding, and gives the error that makes the read start over.
    pub fn damage(&self) -> StoreError {
        self.file.damage()
    }

    pub fn verify(&self) -> Result<()> {
        self.file.verify_all()
    }

    pub fn slots(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    /// Starts loading what [`passage`](Self::passage) reads.
    #[inline]
    pub fn prefetch_passage(&self, slot: u16) -> Result<()> {
        self.place(slot).map(|(_, id)| prefetch(id))
    }

    #[inline]
    fn place(&self, slot: u16) -> Result<(&Place, &[u8])> {
        let index = usize::from(slot);
        let place: &Place = &self.file.slice(Section::Places, index..index + 1)?[0];
        let [from, to] = place.id_bytes.map(|at| at as usize);
        Ok((place, self.file.slice(Section::Ids, from..to)?))
    }

    pub fn passage(&self, slot: u16) -> Result<PassageRef> {
        let (place, id) = self.place(slot)?;
        let id = str::from_utf8(id);
        Ok(PassageRef {
            document: id.map_err(|_| self.damage())?.into(),
            start: place.start,
            end: place.end,
            tag: Tag(place.tag),
            text_hash: place.text_hash,
            address: Address(self.rows.start + u64::from(slot)),
        })
    }

    pub fn lengths(&self) -> Result<&[u32]> {
        self.file.all(Section::Lengths)
    }

    /// The sum of all lengths.
    pub fn words(&self) -> u64 {
        self.file.summary().words
    }

    /// The postings of those of `terms` that occur, each with its place among them.
    pub fn postings(&self, terms: &[Term]) -> Result<Vec<(usize, Postings<'_>)>> {
        let table = Table::new(&self.file, [Section::TermBuckets, Section::TermEntries])?;
        let postings = |(place, range): (usize, Range<usize>)| {
            let slots = self.file.slice(Section::PostingSlots, range.clone())?;
            let strengths = self.file.slice(Section::PostingStrengths, range)?;
            prefetch(&slots[..slots.len().min(PREFETCHED_POSTINGS)]);
            prefetch(&strengths[..1]);
            Ok((place, Postings { slots, strengths }))
        };
        table.find(terms.iter().map(|term| term.0))?.into_iter().map(postings).collect()
    }

    /// The slots that have any of `labels`, at a position within `bounds`.
    pub fn labelled(&self, labels: &[u64], bounds: (Bound<f64>, Bound<f64>)) -> Result<Bits> {
        let mut bits = Bits::empty(self.slots());
        let table = Table::new(&self.file, [Section::LabelBuckets, Section::LabelEntries])?;
        for (_, range) in table.find(labels.iter().copied())? {
            let positions = || self.file.slice::<f64>(Section::RunPositions, range.clone());
            let from = match bounds.0 {
                Bound::Included(low) => positions()?.partition_point(|&at| at < low),
                Bound::Excluded(low) => positions()?.partition_point(|&at| at <= low),
                Bound::Unbounded => 0,
            };
            let to = match bounds.1 {
                Bound::Included(high) => positions()?.partition_point(|&at| at <= high),
                Bound::Excluded(high) => positions()?.partition_point(|&at| at < high),
                Bound::Unbounded => range.len(),
            };
            let runs = range.start + from..range.start + to.max(from);
            for run in self.file.slice::<Run>(Section::Runs, runs)? {
                bits.insert(run.slots());
            }
        }
        Ok(bits)
    }

    pub fn versions(&self) -> Result<&[Version]> {
        self.file.all(Section::Versions)
    }

    pub fn dimension(&self) -> usize {
        self.file.summary().dimension as usize
    }

    pub fn sketches(&self) -> Result<&[u64]> {
        self.file.all(Section::Sketches)
    }

    #[inline]
    pub fn vector(&self, slot: u16) -> Result<&[i16]> {
        let start = usize::from(slot) * self.dimension();
        self.file.slice(Section::Vectors, start..start + self.dimension())
    }
}
