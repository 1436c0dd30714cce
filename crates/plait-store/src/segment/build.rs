//! Deriving a segment from the database. New rows, merges and repairs all come through here.

use std::ops::Range;

use plait_core::analysis::{Analyzer, OCCURRENCE, PassageTerms};
use plait_core::document::PassageText;
use rayon::prelude::*;
use rusqlite::Connection;
use rustc_hash::FxHashMap;

use super::block::{Block, PassageRow};
use super::dictionary::{Dictionary, order};
use super::draft::{Columns, Labels};
use super::file::Summary;
use super::postings::Inverter;
use super::record::{Fields, Record};
use super::{Draft, LAYOUT_VERSION, Place, Run, Version};
use crate::bits::Bits;
use crate::database::State;
use crate::error::{Result, StoreError};
use crate::labels::{self, Label};
use crate::records::StoredDocument;
use crate::vectors::{Line, Sketcher};

/// How many passages are analysed while those before are added, and those after are read.
const BLOCK: u64 = 1024;

pub(crate) struct Builder<'a> {
    pub connection: &'a Connection,
    pub analyzer: &'a dyn Analyzer,
    pub state: &'a State,
}

impl Builder<'_> {
    /// The segment of `rows`, and which of its slots hold a passage.
    pub fn build(&self, rows: Range<u64>, stamp: u64) -> Result<(Draft, Bits)> {
        let sketcher = self.state.sketcher();
        let mut growing = Growing::new(rows.clone(), self.analyzer, sketcher.as_ref());
        let deriver =
            Deriver { first_row: rows.start, analyzer: self.analyzer, sketcher: sketcher.as_ref() };
        let mut starts = rows.clone().step_by(BLOCK as usize);
        let mut read_next = || {
            let start = starts.next();
            start.map(|start| Block::read(self.connection, start..rows.end.min(start + BLOCK)))
        };
        let (mut next, mut ready) = (read_next(), None);
        while let Some(block) = next.take().transpose()? {
            // The connection and the segment stay on this thread, while the pool analyses.
            let mut derived = Ok(Vec::new());
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| derived = deriver.derive_all(&block));
                let added = ready.take().map_or(Ok(()), |ready| growing.add(ready));
                next = added.map_or_else(|error| Some(Err(error)), |()| read_next());
            });
            ready = Some((block, derived?));
        }
        ready.map_or(Ok(()), |ready| growing.add(ready))?;
        Ok(growing.finish(stamp, self.state.generation))
    }
}

/// What is computed for one passage, on any thread.
struct Derived {
    terms: PassageTerms,
    sketch: Vec<Line>,
    /// At its document's first passage in this segment.
    opens: Option<Opening>,
}

struct Opening {
    labels: Vec<(u64, f64)>,
    fields: Vec<u8>,
}

struct Deriver<'a> {
    first_row: u64,
    analyzer: &'a dyn Analyzer,
    sketcher: Option<&'a Sketcher>,
}

impl Deriver<'_> {
    fn derive_all(&self, block: &Block) -> Result<Vec<Derived>> {
        let derive = |passage: &PassageRow| self.derive(passage, block.owner(passage.row)?);
        block.passages.par_iter().map(derive).collect()
    }

    fn derive(&self, passage: &PassageRow, document: &StoredDocument) -> Result<Derived> {
        let sketch = match (&passage.vector, self.sketcher) {
            (None, _) => Vec::new(),
            (Some(vector), Some(it)) if vector.len() == it.dimension() => it.sketch(vector),
            _ => return Err(StoreError::Corrupt("a vector has the wrong size".into())),
        };
        let (title, context) = (document.title.as_deref(), document.context.as_deref());
        let text = PassageText::new(title, context, &passage.heading, &passage.text);
        let mut terms = PassageTerms::default();
        terms.occurrences.reserve(passage.text.len() / 4);
        self.analyzer.passage(PassageText { situation: &passage.situation, ..text }, &mut terms);
        if passage.row == document.rows.start {
            let names = self.analyzer.names(&document.id, title);
            terms.occurrences.extend(names.into_iter().map(|name| (name, OCCURRENCE)));
        }
        let mut opens = None;
        if passage.row == document.rows.start.max(self.first_row) {
            let mut labels = labels::of_document(document);
            // A document's passages all have a vector, or none does.
            labels.extend(passage.vector.is_some().then(|| (Label::HasVector.key(), 0.0)));
            let fields = serde_json::to_vec(&Fields::of(document))?;
            opens = Some(Opening { labels, fields });
        }
        Ok(Derived { terms, sketch, opens })
    }
}

struct LabelledRun {
    key: u64,
    position: f64,
    run: Run,
}

/// A segment as passages are added to it, in order.
struct Growing<'a> {
    rows: Range<u64>,
    analyzer: &'a dyn Analyzer,
    sketcher: Option<&'a Sketcher>,
    live: Bits,
    columns: Columns,
    inverter: Inverter,
    runs: Vec<LabelledRun>,
    /// Where among those each label's last one is.
    newest_runs: FxHashMap<u64, usize>,
    /// Where each distinct set of fields is. Many records have nothing but their readers.
    known_fields: FxHashMap<Vec<u8>, Range<usize>>,
    /// Where the newest document's id and fields are.
    id_bytes: [u32; 2],
    fields: Range<usize>,
}

impl<'a> Growing<'a> {
    fn new(rows: Range<u64>, analyzer: &'a dyn Analyzer, sketcher: Option<&'a Sketcher>) -> Self {
        let slots = (rows.end - rows.start) as usize;
        let (dimension, lines) = sketcher.map_or((0, 0), |it| (it.dimension(), it.lines()));
        let columns = Columns {
            places: vec![Place::default(); slots],
            lengths: vec![0; slots],
            sketches: vec![Line::default(); slots * lines],
            vectors: vec![0; slots * dimension],
            ..Columns::default()
        };
        let (inverter, runs, newest_runs, known_fields, id_bytes, fields) = Default::default();
        let live = Bits::empty(slots);
        Self {
            rows,
            analyzer,
            sketcher,
            live,
            columns,
            inverter,
            runs,
            newest_runs,
            known_fields,
            id_bytes,
            fields,
        }
    }

    fn add(&mut self, (block, derived): (Block, Vec<Derived>)) -> Result<()> {
        for (passage, Derived { terms, sketch, opens }) in block.passages.iter().zip(derived) {
            if let Some(opening) = opens {
                let slot = (passage.row - self.rows.start) as usize;
                self.open_document(block.owner(passage.row)?, opening, slot);
            }
            self.add_passage(passage, &terms, &sketch);
        }
        Ok(())
    }

    fn add_passage(&mut self, passage: &PassageRow, terms: &PassageTerms, sketch: &[Line]) {
        let PassageRow {
            row,
            tag,
            start,
            end,
            lines,
            page,
            ref heading,
            ref situation,
            ref text,
            ..
        } = *passage;
        let slot = (row - self.rows.start) as usize;
        self.live.insert(slot..slot + 1);
        self.inverter.add(slot as u16, &terms.occurrences);
        let columns = &mut self.columns;
        let text_hash = xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u32;
        columns.places[slot] = Place { id_bytes: self.id_bytes, start, end, tag, text_hash };
        columns.lengths[slot] = terms.length;
        if let Some(vector) = &passage.vector {
            columns.vectors[slot * vector.len()..][..vector.len()].copy_from_slice(vector);
            columns.sketches[slot * sketch.len()..][..sketch.len()].copy_from_slice(sketch);
        }
        columns.record_starts.resize(slot + 1, columns.records.len() as u64);
        let record = Record { fields: self.fields.clone(), lines, page, heading, situation, text };
        record.append_to(&mut columns.records, row);
    }

    fn open_document(&mut self, document: &StoredDocument, opening: Opening, slot: usize) {
        let Opening { labels, fields } = opening;
        let last = document.rows.end.min(self.rows.end) - self.rows.start - 1;
        let run = Run { first: slot as u16, last: last as u16 };
        let Columns { ids, documents, versions, .. } = &mut self.columns;
        self.id_bytes = [ids.len(), ids.len() + document.id.len()].map(|at| at as u32);
        ids.push_str(&document.id);
        let append = |fields: &Vec<u8>| {
            documents.extend(fields);
            documents.len() - fields.len()..documents.len()
        };
        self.fields = self.known_fields.entry(fields).or_insert_with_key(append).clone();
        for (key, position) in labels {
            // Neighbours often share their readers, who then cost one run and not one each.
            let newest = self.newest_runs.entry(key).or_insert(self.runs.len());
            match self.runs.get_mut(*newest) {
                Some(it) if it.position == position && it.run.slots().end == slot => {
                    it.run.last = run.last;
                }
                _ => {
                    *newest = self.runs.len();
                    self.runs.push(LabelledRun { key, position, run });
                }
            }
        }
        let StoredDocument { series, effective_from: from, effective_until: until, .. } = document;
        if series.is_some() || from.is_some() || until.is_some() {
            versions.push(Version {
                series: series.as_deref().map_or(0, |series| Label::Series(series).key()),
                from: from.map_or(i64::MIN, |time| time.as_microsecond()),
                until: until.map_or(i64::MAX, |time| time.as_microsecond()),
                run,
                padding: 0,
            });
        }
    }

    fn finish(self, stamp: u64, generation: u64) -> (Draft, Bits) {
        let Self { rows, mut columns, .. } = self;
        columns.record_starts.resize(columns.places.len() + 1, columns.records.len() as u64);
        let summary = Summary {
            versions: [LAYOUT_VERSION, self.analyzer.version()],
            stamp,
            generation,
            words: columns.lengths.iter().map(|&length| u64::from(length)).sum(),
            dimension: self.sketcher.map_or(0, Sketcher::dimension) as u64,
        };
        let (terms, labels) = rayon::join(|| self.inverter.finish(), || group_runs(self.runs));
        (Draft { rows, summary, columns, terms, labels }, self.live)
    }
}

/// Sorts the runs by label and position, and joins those that touch.
fn group_runs(mut runs: Vec<LabelledRun>) -> Labels {
    runs.sort_by(|a, b| order(a.key).cmp(&order(b.key)).then(a.position.total_cmp(&b.position)));
    runs.dedup_by(|next, kept| {
        let joins = (next.key, next.position) == (kept.key, kept.position)
            && (kept.run.slots().start..=kept.run.slots().end).contains(&next.run.slots().start);
        if joins {
            kept.run.last = kept.run.last.max(next.run.last);
        }
        joins
    });
    let groups = runs.chunk_by(|a, b| a.key == b.key);
    let dictionary = Dictionary::new(groups.map(|group| (group[0].key, group.len() as u32)));
    let (runs, positions) = runs.iter().map(|labelled| (labelled.run, labelled.position)).unzip();
    Labels { dictionary, runs, positions }
}
