//! Finds a question's judgments in a list of results.

use std::borrow::Cow;
use std::ops::Range;

use plait_core::passage::PassageRef;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::metric::Found;
use crate::question::Question;
use crate::trec::encode_id;

/// A stretch of a document, as a result or as what was judged.
#[derive(Clone, Debug)]
pub(crate) struct Spot<'a> {
    pub document: &'a str,
    pub range: Range<u32>,
}

impl<'a> Spot<'a> {
    pub fn whole(document: &'a str) -> Self {
        Self { document, range: 0..u32::MAX }
    }
}

impl<'a> From<&'a PassageRef> for Spot<'a> {
    fn from(passage: &'a PassageRef) -> Self {
        Self { document: &passage.document, range: passage.start..passage.end }
    }
}

/// What a judgment means in one index or run.
pub(crate) struct Target<'a> {
    pub document: Cow<'a, str>,
    /// The text that results must cover between them. `None` is met by any of the document's
    /// passages, and an empty list by nothing.
    pub ranges: Option<Vec<Range<u32>>>,
}

pub(crate) struct Judge<'a> {
    pub question: &'a Question,
    ranges: Vec<Option<Vec<Range<u32>>>>,
    by_document: FxHashMap<Cow<'a, str>, Vec<usize>>,
    /// Whether passages are ranked, and not documents: so it is when parts of them are judged.
    ranks_passages: bool,
    ignored: Option<&'a str>,
}

impl<'a> Judge<'a> {
    /// `targets` stand in the order of the question's judgments.
    pub fn new(
        question: &'a Question,
        targets: impl IntoIterator<Item = Target<'a>>,
        ignore_own_id: bool,
    ) -> Self {
        let mut by_document: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut ranges = Vec::new();
        for target in targets {
            by_document.entry(target.document).or_default().push(ranges.len());
            ranges.push(target.ranges);
        }
        let ranks_passages = ranges.iter().any(Option::is_some);
        let ignored = ignore_own_id.then_some(question.id.as_str());
        Self { question, ranges, by_document, ranks_passages, ignored }
    }

    /// A run holds whole documents, under encoded ids.
    pub fn for_run(question: &'a Question, ignore_own_id: bool) -> Self {
        let judgments = question.judgments.iter();
        let targets = judgments.map(|j| Target { document: encode_id(&j.document), ranges: None });
        Self::new(question, targets, ignore_own_id)
    }

    pub fn counts(&self, document: &str) -> bool {
        self.ignored != Some(document)
    }

    /// The ranking that metrics see: each document at its best passage, or else every passage.
    pub fn ranking<'p>(
        &self,
        passages: impl IntoIterator<Item = &'p PassageRef>,
    ) -> impl Iterator<Item = &'p PassageRef> {
        let mut seen = FxHashSet::default();
        passages.into_iter().filter(move |passage| {
            self.counts(&passage.document)
                && (self.ranks_passages || seen.insert(&passage.document))
        })
    }

    /// Where [`Self::ranking`] has each judgment.
    pub fn rank<'p>(&self, passages: impl IntoIterator<Item = &'p PassageRef>) -> Found {
        self.find(self.ranking(passages))
    }

    /// For each judgment, how many of `results` it takes to hold it.
    pub fn find<'p>(&self, results: impl IntoIterator<Item = impl Into<Spot<'p>>>) -> Found {
        let mut found = Found { ranks: vec![None; self.ranges.len()], length: 0 };
        let mut uncovered = self.ranges.clone();
        for result in results {
            let Spot { document, range } = result.into();
            found.length += 1;
            for &at in self.by_document.get(document).into_iter().flatten() {
                if uncovered[at].as_mut().is_none_or(|ranges| completes(&range, ranges)) {
                    found.ranks[at].get_or_insert(found.length);
                }
            }
        }
        found
    }

    /// The highest grade of what `result` touches, if any of it was judged.
    pub fn grade(&self, result: &Spot) -> Option<i32> {
        let touches =
            |ranges: &Vec<_>| ranges.iter().any(|r| !overlap(r, &result.range).is_empty());
        let judged = self.by_document.get(result.document)?.iter();
        let touched = judged.filter(|&&at| self.ranges[at].as_ref().is_none_or(touches));
        touched.map(|&at| self.question.judgments[at].grade).max()
    }
}

pub(crate) fn overlap(a: &Range<u32>, b: &Range<u32>) -> Range<u32> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// Takes `range` out of `uncovered`, and says whether that was the last of it.
fn completes(range: &Range<u32>, uncovered: &mut Vec<Range<u32>>) -> bool {
    let outside = [0..range.start, range.end..u32::MAX];
    let rest = uncovered.iter().flat_map(|part| outside.iter().map(|side| overlap(part, side)));
    let rest = rest.filter(|part| !part.is_empty()).collect();
    !std::mem::replace(uncovered, rest).is_empty() && uncovered.is_empty()
}
