//! Which rows a write gives out and retires, and the segments that follow from that.

use std::ops::Range;

use super::Writer;
use crate::database::first;
use crate::error::Result;
use crate::layout::{self, Planned, Span, slots_within};
use crate::records::StoredDocument;
use crate::segment::{Builder, MAX_SLOTS};

impl Writer<'_> {
    /// Moves the documents of every segment that has room or holes, so that fresh segments hold
    /// them and nothing else.
    pub(crate) fn repack(&mut self) -> Result<()> {
        let ranges = self.ranges()?;
        let is_packed = |range: &Planned| range.live == range.rows.end - range.rows.start;
        if ranges.iter().rev().skip(1).all(Planned::is_full) && ranges.iter().all(is_packed) {
            return Ok(());
        }
        // Moving a document that straddles two segments leaves holes, but those hold nothing that
        // was deleted.
        let mut loose = ranges.into_iter().filter(|range| !range.is_full());
        loose.try_for_each(|range| self.evacuate(range.rows))
    }

    /// Gives new rows to the documents that own any of `rows`.
    pub(super) fn evacuate(&mut self, rows: Range<u64>) -> Result<()> {
        for part in segment_sized(rows) {
            let documents = StoredDocument::owning(&self.connection, part)?;
            documents.into_iter().try_for_each(|document| self.relocate(document.rows))?;
        }
        Ok(())
    }

    /// Gives one document new rows.
    pub(super) fn relocate(&mut self, rows: Range<u64>) -> Result<()> {
        let to = self.allocate(rows.end - rows.start);
        self.execute("UPDATE documents SET first_row = ? WHERE first_row = ?", [to, rows.start])?;
        self.execute(
            "UPDATE passages SET row = row - ?1 + ?3, document = ?3 WHERE row >= ?1 AND row < ?2",
            [rows.start, rows.end, to],
        )?;
        self.retire(&rows);
        Ok(())
    }

    pub(super) fn allocate(&mut self, rows: u64) -> u64 {
        self.state.next_row += rows;
        self.state.next_row - rows
    }

    pub(super) fn retire(&mut self, rows: &Range<u64>) {
        let touched = layout::overlapping(&self.spans, rows);
        for span in &mut self.spans[touched] {
            span.live.remove(slots_within(&span.rows, rows));
        }
    }

    /// The old segments and the new rows, with how many passages each holds now.
    fn ranges(&self) -> Result<Vec<Planned>> {
        let old = self.spans.iter().map(|span| (span.rows.clone(), span.live.count() as u64));
        let mut ranges: Vec<_> = old.map(|(rows, live)| Planned { rows, live }).collect();
        let mut count = self
            .connection
            .prepare_cached("SELECT count(*) FROM passages WHERE row >= ? AND row < ?")?;
        for rows in segment_sized(self.first_new_row..self.state.next_row) {
            ranges.push(Planned { live: count.query_row([rows.start, rows.end], first)?, rows });
        }
        Ok(ranges)
    }

    /// Plans the segments, moving the documents out of any that would be mostly holes.
    fn settle(&mut self) -> Result<Vec<Planned>> {
        loop {
            let planned = layout::plan(self.ranges()?);
            // New rows that were replaced at once can wait for the next write. Moving them now
            // would only leave more holes among the new rows.
            let is_old = |range: &&Planned| {
                let mut spans = self.spans.iter().filter(|span| span.live.count() > 0);
                spans.any(|span| range.rows.contains(&span.rows.start))
            };
            let Some(sparse) = planned.iter().filter(is_old).find(|range| range.is_sparse()) else {
                return Ok(planned);
            };
            self.evacuate(sparse.rows.start..sparse.rows.end.min(self.first_new_row))?;
        }
    }

    /// Lists the segments of the new state, and notes those that it has `built` for that. Gives the
    /// ones that are no longer needed.
    pub(super) fn update_segments(&mut self, built: &mut Vec<Span>) -> Result<Vec<Span>> {
        let planned = self.settle()?;
        let mut obsolete = Vec::new();
        for (span, before) in self.spans.iter().zip(&self.listed) {
            if !planned.iter().any(|range| range.rows == span.rows) {
                span.unlist(&self.connection)?;
                obsolete.push(span.clone());
            } else if span.live != before.live {
                span.save(&self.connection)?;
            }
        }
        let analyzer = &*self.store.analyzer;
        let builder = Builder { connection: &self.connection, analyzer, state: &self.state };
        for Planned { rows, .. } in planned {
            if !self.spans.iter().any(|span| span.rows == rows) {
                let stamp = Span::new_stamp();
                let (draft, live) = builder.build(rows.clone(), stamp)?;
                let span = Span { rows, stamp, live };
                draft.save(&span.path(&self.store.folder))?;
                built.push(span.clone());
                span.save(&self.connection)?;
            }
        }
        Ok(obsolete)
    }
}

fn segment_sized(rows: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let end = rows.end;
    rows.step_by(MAX_SLOTS).map(move |start| start..end.min(start + MAX_SLOTS as u64))
}
