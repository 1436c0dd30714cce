//! A segment that is built but not yet in a file.

use std::fs::{self, File};
use std::io::BufWriter;
use std::ops::Range;
use std::path::Path;

use bytemuck::cast_slice;

use super::dictionary::Dictionary;
use super::file::{Contents, Section, Summary};
use super::postings::Inverted;
use super::{Place, Run, Segment, Version};
use crate::error::{Result, StoreError};
use crate::vectors::Line;

/// The sections that grow as passages arrive. [`Section`] says what each holds.
#[derive(Default)]
pub(super) struct Columns {
    pub places: Vec<Place>,
    pub ids: String,
    pub lengths: Vec<u16>,
    pub versions: Vec<Version>,
    pub sketches: Vec<Line>,
    pub vectors: Vec<i16>,
    pub documents: Vec<u8>,
    pub record_starts: Vec<u64>,
    pub records: Vec<u8>,
}

/// Each label's runs of slots.
pub(super) struct Labels {
    pub dictionary: Dictionary,
    pub runs: Vec<Run>,
    pub positions: Vec<f64>,
}

pub(crate) struct Draft {
    pub(super) rows: Range<u64>,
    pub(super) summary: Summary,
    pub(super) columns: Columns,
    pub(super) terms: Inverted,
    pub(super) labels: Labels,
}

impl Draft {
    /// The file appears whole or not at all.
    pub fn save(&self, path: &Path) -> Result<()> {
        let partial = path.with_extension(format!("{:x}", fastrand::u64(..)));
        let write = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            self.contents().write_to(BufWriter::new(File::create(&partial)?))?;
            fs::rename(&partial, path)
        };
        write().map_err(StoreError::io(path)).inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    /// For a reader that cannot write to disk.
    pub fn into_segment(self) -> Result<Segment> {
        let file = self.contents().in_memory().map_err(StoreError::io("memory".as_ref()))?;
        Ok(Segment { rows: self.rows, file })
    }

    fn contents(&self) -> Contents<'_> {
        let Self { summary, columns, terms, labels, .. } = self;
        let sections = [
            (Section::Places, cast_slice(&columns.places)),
            (Section::Ids, columns.ids.as_bytes()),
            (Section::Lengths, cast_slice(&columns.lengths)),
            (Section::TermBuckets, cast_slice(&terms.dictionary.buckets)),
            (Section::TermEntries, cast_slice(&terms.dictionary.entries)),
            (Section::PostingSlots, cast_slice(&terms.slots)),
            (Section::PostingStrengths, &terms.strengths),
            (Section::LabelBuckets, cast_slice(&labels.dictionary.buckets)),
            (Section::LabelEntries, cast_slice(&labels.dictionary.entries)),
            (Section::Runs, cast_slice(&labels.runs)),
            (Section::RunPositions, cast_slice(&labels.positions)),
            (Section::Versions, cast_slice(&columns.versions)),
            (Section::Documents, &columns.documents),
            (Section::RecordStarts, cast_slice(&columns.record_starts)),
            (Section::Sketches, cast_slice(&columns.sketches)),
            (Section::Vectors, cast_slice(&columns.vectors)),
            (Section::Records, &columns.records),
        ];
        Contents::new(*summary, sections)
    }
}
