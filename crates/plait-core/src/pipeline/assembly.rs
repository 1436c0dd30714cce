//! From a ranking to hits: overlaps merged, copies folded, required documents added.
//!
//! The sequence of hits is built from the top and never looks at k or the offset, other than to
//! stop. So pages neither overlap nor skip.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::branches::Branches;
use super::evidence::Ranking;
use super::texts::Texts;
use crate::Result;
use crate::fusion::Scored;
use crate::passage::{Candidate, Passage, PassageRef};
use crate::response::{Because, Hit, Ranks, Source};
use crate::trace::Loss;

/// An overlapping passage joins a hit if it ranks at most this far below it.
const MERGE_REACH: usize = 10;
/// Two documents may share a short sentence by chance, and mean different things by it. From this
/// many characters on, the same text is a copy.
const MIN_COPY_LENGTH: u32 = 200;

/// A hit, and the passages that it stands for.
pub(super) struct Entry {
    pub hit: Hit,
    pub passage: PassageRef,
    pub absorbed: Vec<(PassageRef, Loss)>,
    /// The visible documents that it requires.
    pub requires: Vec<String>,
}

impl Entry {
    /// Whether its text stands in `document`.
    pub fn holds(&self, document: &str) -> bool {
        self.hit.document == document || self.hit.duplicates.iter().any(|s| s.document == document)
    }

    pub fn is_companion(&self) -> bool {
        matches!(self.hit.because, Some(Because::Required { .. }))
    }
}

pub(super) struct Assembler<'a> {
    ranking: &'a Ranking,
    branches: &'a Branches<'a>,
    texts: &'a Texts<'a>,
    alike: Alike,
    used: FxHashSet<PassageRef>,
    entries: Vec<Entry>,
}

impl<'a> Assembler<'a> {
    pub fn new(ranking: &'a Ranking, branches: &'a Branches<'a>, texts: &'a Texts<'a>) -> Self {
        let alike = Alike::new(&ranking.candidates);
        Self { ranking, branches, texts, alike, used: FxHashSet::default(), entries: Vec::new() }
    }

    /// The first `wanted` hits, and every candidate in the order that they imply.
    pub fn assemble(mut self, wanted: usize) -> Result<(Vec<Entry>, Vec<Candidate>)> {
        let candidates = &self.ranking.candidates;
        for (rank, candidate) in candidates.iter().enumerate() {
            if self.entries.len() >= wanted {
                break;
            }
            if !self.used.contains(&candidate.item) {
                let because = self.ranking.reasons.get(&candidate.item).cloned();
                self.add_with_companions(candidate, because, rank + 1, wanted)?;
            }
        }
        let ranks = self.branches.ranks(self.entries.iter().map(|entry| &entry.passage));
        self.entries.iter_mut().zip(ranks).for_each(|(entry, ranks)| entry.hit.ranks = ranks);
        let mut order = Vec::with_capacity(candidates.len());
        for Entry { hit, passage, absorbed, .. } in &self.entries {
            let passages = std::iter::once(passage).chain(absorbed.iter().map(|(other, _)| other));
            order
                .extend(passages.map(|passage| Scored { item: passage.clone(), score: hit.score }));
        }
        order.extend(candidates.iter().filter(|c| !self.used.contains(&c.item)).cloned());
        Ok((self.entries, order))
    }

    /// They may absorb the candidates from the place `below` on.
    fn add_with_companions(
        &mut self,
        candidate: &Candidate,
        because: Option<Because>,
        below: usize,
        wanted: usize,
    ) -> Result<()> {
        let mut score = candidate.score;
        let mut waiting = VecDeque::from([(candidate.item.clone(), because)]);
        while let Some((passage, because)) = waiting.pop_front()
            && self.entries.len() < wanted
        {
            let is_companion = matches!(because, Some(Because::Required { .. }));
            if is_companion && self.entries.iter().any(|entry| entry.holds(&passage.document)) {
                continue;
            }
            let mut entry = self.entry(passage, score, because, below)?;
            for document in &self.texts.get(&entry.passage)?.requires {
                // A document that is not visible has no passages, just like an unknown one.
                let passages = self.texts.view.passages_of(document)?;
                if let Some(best) = self.ranking.best_of(&passages) {
                    let because = Because::Required { by: entry.hit.id.clone() };
                    waiting.push_back((best.clone(), Some(because)));
                    entry.requires.push(document.clone());
                }
            }
            self.entries.push(entry);
            score = score.next_down();
        }
        Ok(())
    }

    fn entry(
        &mut self,
        passage: PassageRef,
        score: f64,
        because: Option<Because>,
        below: usize,
    ) -> Result<Entry> {
        self.used.insert(passage.clone());
        let text = self.texts.get(&passage)?;
        let mut hit = Hit {
            id: passage.to_string(),
            document: passage.document.to_string(),
            title: text.title.clone(),
            heading: text.heading.clone(),
            text: text.text.clone(),
            start: passage.start,
            end: passage.end,
            lines: text.lines,
            page: text.page,
            score,
            ranks: Ranks::default(),
            metadata: text.metadata.clone(),
            because,
            merged: Vec::new(),
            duplicates: Vec::new(),
        };
        let mut absorbed = Vec::new();
        let near = below..self.ranking.candidates.len().min(below + MERGE_REACH);
        let far = self.alike.places(passage.text_hash).filter(|&place| place >= near.end);
        for place in near.clone().chain(far) {
            let other = &self.ranking.candidates[place].item;
            let overlaps = near.contains(&place)
                && other.document == passage.document
                && (other.start < hit.end && hit.start < other.end);
            if !(overlaps || other.text_hash == passage.text_hash) || self.used.contains(other) {
                continue;
            }
            let other_text = self.texts.get(other)?;
            let loss = if overlaps {
                widen(&mut hit, other, &other_text);
                Loss::Merged
            } else if is_copy((&passage, &text), (other, &other_text)) {
                let (id, document) = (other.to_string(), other.document.to_string());
                let (start, end, lines) = (other.start, other.end, other_text.lines);
                hit.duplicates.push(Source { id, document, start, end, lines });
                Loss::Duplicate
            } else {
                continue;
            };
            self.used.insert(other.clone());
            absorbed.push((other.clone(), loss));
        }
        Ok(Entry { hit, passage, absorbed, requires: Vec::new() })
    }
}

/// The candidates by the hash of their text, so that finding copies is not quadratic.
struct Alike {
    first: FxHashMap<u32, usize>,
    /// For each candidate, the next with the same hash.
    next: Vec<Option<usize>>,
}

impl Alike {
    fn new(candidates: &[Candidate]) -> Self {
        let mut first = FxHashMap::with_capacity_and_hasher(candidates.len(), Default::default());
        let mut next = vec![None; candidates.len()];
        for (place, candidate) in candidates.iter().enumerate().rev() {
            next[place] = first.insert(candidate.item.text_hash, place);
        }
        Self { first, next }
    }

    /// They ascend.
    fn places(&self, text_hash: u32) -> impl Iterator<Item = usize> {
        std::iter::successors(self.first.get(&text_hash).copied(), |&place| self.next[place])
    }
}

/// A copy has the same title, headings and metadata too, so folding it hides nothing.
fn is_copy((place, text): (&PassageRef, &Passage), other: (&PassageRef, &Passage)) -> bool {
    let (other_place, other_text) = other;
    let (lines, page, situation) = (text.lines, text.page, text.situation.clone());
    (place.document == other_place.document || place.end - place.start >= MIN_COPY_LENGTH)
        && *text == Passage { lines, page, situation, ..other_text.clone() }
}

fn widen(hit: &mut Hit, place: &PassageRef, passage: &Passage) {
    let before = passage.text.chars().take(hit.start.saturating_sub(place.start) as usize);
    let after = passage.text.chars().skip((hit.end - place.start) as usize);
    hit.text = before.chain(hit.text.chars()).chain(after).collect();
    (hit.start, hit.end) = (hit.start.min(place.start), hit.end.max(place.end));
    hit.lines = [hit.lines[0].min(passage.lines[0]), hit.lines[1].max(passage.lines[1])];
    hit.merged.push(place.to_string());
}
