//! The three branches, each searched to its own depth inside the visible set.

use std::slice;

use rustc_hash::FxHashMap;

use super::search::Search;
use super::timed;
use crate::Result;
use crate::analysis::{Identifier, QueryTerm};
use crate::passage::{Candidate, PassageRef};
use crate::query::Mode;
use crate::response::{Ranks, Route, Timings};
use crate::store::{Clause, LexicalMatches, Plan, View};

/// An identifier in at most this many visible passages is rare.
pub(super) const RARE: usize = 10;

/// Small enough that BM25 only orders passages that hold the same identifiers.
const EXACT_TIE_BREAK: f32 = 0.001;

/// What each branch found. `None` where it did not run.
#[derive(Default)]
pub(super) struct Branches<'a> {
    pub exact: Option<Vec<Candidate>>,
    pub lexical: Option<LexicalMatches>,
    pub dense: Option<Vec<Candidate>>,
    /// Each identifier of the query that is rare or missing, with its best-spelt holders.
    pub rare: Vec<(&'a Identifier, Vec<PassageRef>)>,
}

impl<'a> Branches<'a> {
    pub fn search(search: &Search<'a>, view: &dyn View, timings: &mut Timings) -> Result<Self> {
        let Search { analyzed, route, settings, .. } = *search;
        let identifiers = &analyzed.identifiers;
        let (depth, has_exact) = (settings.depth.lexical, settings.mode == Mode::Auto);
        let codes = if has_exact { exact_clauses(identifiers) } else { Vec::new() };
        let words = if route == Route::Dense { Vec::new() } else { clauses(&analyzed.terms) };
        let spellings: Vec<_> = identifiers.iter().flat_map(|id| [id.verbatim, id.loose]).collect();
        view.prepare(&Plan {
            lexical: &[(&codes, depth), (&words, depth)],
            dense: search.vector.map(|vector| (vector, settings.depth.dense)),
            holders: (&spellings, RARE),
        })?;

        let mut branches = Self::default();
        timed(&mut timings.exact, || -> Result<()> {
            if !codes.is_empty() {
                branches.exact = Some(view.lexical(&codes, depth)?.candidates);
            }
            branches.rare = rare(identifiers, view.holders(&spellings, RARE)?);
            Ok(())
        })?;

        let needs_look_alikes = route == Route::Lookup && branches.exact().is_empty();
        if matches!(route, Route::Hybrid | Route::Lexical) || needs_look_alikes {
            branches.lexical = Some(timed(&mut timings.lexical, || view.lexical(&words, depth))?);
        }
        if let Some(vector) = search.vector {
            let search = || view.dense(vector, settings.depth.dense);
            branches.dense = Some(timed(&mut timings.dense, search)?);
        }
        Ok(branches)
    }

    pub fn exact(&self) -> &[Candidate] {
        self.exact.as_deref().unwrap_or_default()
    }

    pub fn lexical(&self) -> &[Candidate] {
        self.lexical.as_ref().map_or(&[], |matches| &matches.candidates)
    }

    pub fn dense(&self) -> &[Candidate] {
        self.dense.as_deref().unwrap_or_default()
    }

    /// The highest share of the query's words that one lexical candidate holds.
    pub fn best_coverage(&self) -> f64 {
        let coverage = self.lexical.iter().flat_map(|matches| &matches.coverage);
        coverage.fold(0.0, |best, &share| f64::from(share).max(best))
    }

    pub fn missing_identifiers(&self) -> Vec<String> {
        let missing = self.rare.iter().filter(|(id, holders)| id.certain && holders.is_empty());
        missing.map(|(identifier, _)| identifier.text.clone()).collect()
    }

    /// Where each of `passages` stands in the branches.
    pub fn ranks<'p>(&self, passages: impl Iterator<Item = &'p PassageRef> + Clone) -> Vec<Ranks> {
        let mut found: FxHashMap<u64, [Option<usize>; 3]> =
            passages.clone().map(|passage| (passage.address.0, [None; 3])).collect();
        for (branch, list) in [self.exact(), self.lexical(), self.dense()].into_iter().enumerate() {
            for (rank, candidate) in (1..).zip(list) {
                if let Some(ranks) = found.get_mut(&candidate.item.address.0) {
                    ranks[branch] = Some(rank);
                }
            }
        }
        let ranks = |[exact, lexical, dense]: [_; 3]| Ranks { exact, lexical, dense };
        passages.map(|passage| ranks(found[&passage.address.0])).collect()
    }
}

/// Where `passage` is in `list`.
pub(super) fn position(list: &[Candidate], passage: &PassageRef) -> Option<usize> {
    list.iter().position(|candidate| candidate.item.address == passage.address)
}

fn clauses(terms: &[QueryTerm]) -> Vec<Clause<'_>> {
    let clauses = terms.iter().map(|term| Clause {
        forms: &term.forms,
        weight: term.weight,
        bonus: 0.0,
        is_word: term.is_word,
    });
    clauses.collect()
}

/// Each identifier earns 3 as typed and 2 with other separators, so that holding more of them
/// counts first. One that may be an ordinary word earns a tenth of that.
fn exact_clauses(identifiers: &[Identifier]) -> Vec<Clause<'_>> {
    let clauses = identifiers.iter().flat_map(|identifier| {
        let scale = if identifier.certain { 1.0 } else { 0.1 };
        [(&identifier.loose, 2.0), (&identifier.verbatim, 1.0)].map(|(term, bonus)| Clause {
            forms: slice::from_ref(term),
            weight: scale * EXACT_TIE_BREAK,
            bonus: scale * bonus,
            is_word: false,
        })
    });
    clauses.collect()
}

/// `holders` has those of each identifier's verbatim and loose spelling.
fn rare(
    identifiers: &[Identifier],
    holders: Vec<Option<Vec<PassageRef>>>,
) -> Vec<(&Identifier, Vec<PassageRef>)> {
    let mut holders = holders.into_iter();
    let best_spelt = |identifier| match (holders.next()?, holders.next()?) {
        (Some(verbatim), _) if !verbatim.is_empty() => Some((identifier, verbatim)),
        (_, loose) => Some((identifier, loose?)),
    };
    identifiers.iter().filter_map(best_spelt).collect()
}
