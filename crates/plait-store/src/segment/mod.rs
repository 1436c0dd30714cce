//! A segment: everything derived from one range of passage rows. A row's slot is its offset in the
//! range, which is short enough that postings are plain 16-bit arrays with nothing to decode.

mod block;
mod build;
mod dictionary;
mod draft;
mod file;
mod postings;
mod record;

use std::ops::{Bound, Range};
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use plait_core::access::Caller;
use plait_core::analysis::{Analyzer, Term};
use plait_core::passage::{Address, Passage, PassageRef, Tag};

pub(crate) use self::build::Builder;
use self::dictionary::Table;
pub(crate) use self::draft::Draft;
use self::file::{Section, SegmentFile};
use self::record::{Fields, Record};
use crate::bits::Bits;
use crate::error::{Result, StoreError};
use crate::layout::Span;
use crate::vectors::{Line, prefetch};

pub(crate) const MAX_SLOTS: usize = 1 << 16;

/// Raise this when the sections or their contents change: older files are then rebuilt.
const LAYOUT_VERSION: u32 = 5;

/// Past the start of a list, the processor reads ahead by itself.
const PREFETCHED_POSTINGS: usize = 1024;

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

/// A passage's name, still in the file.
pub(crate) struct Name<'a> {
    segment: &'a Segment,
    slot: u16,
    place: &'a Place,
    id: &'a [u8],
}

impl<'a> Name<'a> {
    /// Orders as the [`PassageRef`] does.
    #[inline]
    pub fn order(&self) -> (&'a [u8], u32, u32) {
        (self.id, self.place.start, self.place.end)
    }

    #[inline]
    pub fn passage(&self) -> Result<PassageRef> {
        let Place { start, end, tag, text_hash, .. } = *self.place;
        let document = str::from_utf8(self.id).ok().filter(|_| start <= end);
        let document = document.ok_or_else(|| self.segment.damage())?.into();
        let address = Address(self.segment.rows.start + u64::from(self.slot));
        Ok(PassageRef { document, start, end, tag: Tag(tag), text_hash, address })
    }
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

    /// Starts loading what [`name`](Self::name) reads.
    #[inline]
    pub fn prefetch_name(&self, slot: u16) {
        self.file.prefetch::<Place>(Section::Places, slot.into());
    }

    #[inline]
    pub fn name(&self, slot: u16) -> Result<Name<'_>> {
        let index = usize::from(slot);
        let place: &Place = &self.file.slice(Section::Places, index..index + 1)?[0];
        let [from, to] = place.id_bytes.map(|at| at as usize);
        let id = self.file.slice(Section::Ids, from..to)?;
        prefetch(id);
        Ok(Name { segment: self, slot, place, id })
    }

    /// The passage in `slot`, which must be one that `caller` was found to see. Labels are only
    /// hashes, so the readers' names are checked once more.
    pub fn text(&self, slot: u16, caller: &Caller) -> Result<Passage> {
        let index = usize::from(slot);
        let starts: &[u64] = self.file.slice(Section::RecordStarts, index..index + 2)?;
        let bytes = starts[0] as usize..starts[1] as usize;
        let bytes = self.file.read_unverified(Section::Records, bytes)?;
        let record = Record::parse(&bytes, self.rows.start + u64::from(slot));
        let record = record.ok_or_else(|| self.damage())?;
        let fields = self.file.slice(Section::Documents, record.fields.clone())?;
        match serde_json::from_slice::<Fields<'_>>(fields) {
            Ok(it) if caller.may_read(it.tenant.as_deref(), &it.allow) => Ok(record.with(it)),
            _ => Err(self.damage()),
        }
    }

    pub fn lengths(&self) -> Result<&[u16]> {
        self.by_slot(Section::Lengths, 1)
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
            prefetch(strengths.get(..1).ok_or_else(|| self.damage())?);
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
            let runs = self.file.slice::<Run>(Section::Runs, runs)?;
            self.check(runs.iter().copied())?;
            runs.iter().for_each(|run| bits.insert(run.slots()));
        }
        Ok(bits)
    }

    pub fn versions(&self) -> Result<&[Version]> {
        let versions: &[Version] = self.file.all(Section::Versions)?;
        self.check(versions.iter().map(|version| version.run))?;
        Ok(versions)
    }

    fn check(&self, runs: impl Iterator<Item = Run>) -> Result<()> {
        let last = runs.fold(0, |last, run| last.max(run.first).max(run.last));
        if usize::from(last) < self.slots() { Ok(()) } else { Err(self.damage()) }
    }

    pub fn dimension(&self) -> usize {
        self.file.summary().dimension as usize
    }

    /// A sketch is `lines` long.
    pub fn sketches(&self, lines: usize) -> Result<&[Line]> {
        self.by_slot(Section::Sketches, lines)
    }

    #[inline]
    pub fn vector(&self, slot: u16, dimension: usize) -> Result<&[i16]> {
        if dimension != self.dimension() {
            return Err(self.damage());
        }
        let start = usize::from(slot) * dimension;
        self.file.slice(Section::Vectors, start..start + dimension)
    }

    /// A whole section that has `each` items for every slot.
    fn by_slot<T: Pod>(&self, section: Section, each: usize) -> Result<&[T]> {
        let items = self.file.all(section)?;
        if items.len() == self.slots() * each { Ok(items) } else { Err(self.damage()) }
    }
}
