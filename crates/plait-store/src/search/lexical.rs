//! BM25 over a visible set, term at a time.
//!
//! A term's weight needs its frequency in the visible set, so its postings must be walked anyway.
//! That walk keeps the visible ones, and scoring then touches nothing else.

use std::borrow::Cow;
use std::slice;

use plait_core::analysis::Term;
use plait_core::bm25::Bm25;
use plait_core::store::{Clause, LexicalMatches};

use super::top::{Spot, Top, rank};
use super::visible::Part;
use crate::error::Result;
use crate::segment::Postings;
use crate::vectors::prefetch;

/// How many slots are scored at a time. Their sums fit in the fastest cache.
const WINDOW: usize = 4096;
/// How many postings ahead their passages' lengths are asked for.
const LOOKAHEAD: usize = 32;

/// The visible postings of one form of one clause.
struct List<'a> {
    clause: usize,
    slots: Cow<'a, [u16]>,
    strengths: Cow<'a, [u8]>,
}

pub(super) fn search(
    parts: &[Part<'_>],
    clauses: &[Clause<'_>],
    depth: usize,
) -> Result<LexicalMatches> {
    let forms =
        clauses.iter().enumerate().flat_map(|(at, c)| c.forms.iter().map(move |&f| (at, f)));
    let (owners, terms): (Vec<usize>, Vec<Term>) = forms.unzip();
    let lists = parts.iter().map(|part| visible_lists(part, &terms, &owners));
    let lists = lists.collect::<Result<Vec<_>>>()?;
    let bm25 = statistics(parts)?;
    let mut holders = vec![0; clauses.len()];
    lists.iter().flatten().for_each(|list| holders[list.clause] += list.slots.len() as u64);
    let weights: Vec<f32> =
        clauses.iter().zip(holders).map(|(clause, n)| clause.weight * bm25.idf(n)).collect();
    let word_weight = |clause: usize| if clauses[clause].is_word { weights[clause] } else { 0.0 };

    let mut top = Top::new(depth, f32::MIN_POSITIVE);
    // Each passage's score, and the weight of the query's words that it holds.
    let mut sums = [[0.0; 2]; WINDOW];
    // For each list, its postings in the window.
    let mut spans = Vec::new();
    for (index, (part, lists)) in parts.iter().zip(&lists).enumerate() {
        if lists.is_empty() {
            continue;
        }
        spans.clear();
        spans.resize(lists.len(), 0..0);
        let lengths = part.segment.lengths()?;
        for window in 0..lengths.len().div_ceil(WINDOW) {
            // Clause by clause, so that each passage's floats add up in one order.
            for (list, span) in lists.iter().zip(&mut spans) {
                let (bonus, weight) = (clauses[list.clause].bonus, weights[list.clause]);
                let (held, slots) = (word_weight(list.clause), &*list.slots);
                let (strengths, mut next) = (&list.strengths[..slots.len()], span.end);
                while next < slots.len() && usize::from(slots[next]) < (window + 1) * WINDOW {
                    if let Some(&ahead) = slots.get(next + LOOKAHEAD) {
                        prefetch(slice::from_ref(&lengths[usize::from(ahead)]));
                    }
                    let slot = usize::from(slots[next]);
                    let saturation = bm25.saturation(strengths[next], lengths[slot]);
                    sums[slot % WINDOW][0] += bonus + weight * saturation;
                    sums[slot % WINDOW][1] += held;
                    next += 1;
                }
                *span = span.end..next;
            }
            for (list, span) in lists.iter().zip(&spans) {
                for &slot in &list.slots[span.clone()] {
                    let [score, held] = std::mem::take(&mut sums[usize::from(slot) % WINDOW]);
                    top.offer(score, (Spot { part: index as u32, slot }, held));
                }
            }
        }
    }

    let all_words = (0..clauses.len()).map(word_weight).sum::<f32>().max(f32::MIN_POSITIVE);
    let best = top.finish().into_iter();
    let best = best.map(|(score, (spot, held))| (f64::from(score), spot, held / all_words));
    let (candidates, coverage) = rank(parts, best, depth)?;
    Ok(LexicalMatches { candidates, coverage })
}

fn statistics(parts: &[Part<'_>]) -> Result<Bm25> {
    let passages = parts.iter().map(|part| part.count as u64).sum();
    let words = parts.iter().filter(|part| part.count > 0).map(Part::words);
    Ok(Bm25::new(passages, words.sum::<Result<_>>()?))
}

/// `owners` has the clause of each term.
fn visible_lists<'a>(part: &Part<'a>, terms: &[Term], owners: &[usize]) -> Result<Vec<List<'a>>> {
    if part.count == 0 {
        return Ok(Vec::new());
    }
    let list = |(term, postings): (usize, Postings<'a>)| {
        let (slots, strengths) = keep_visible(part, postings);
        List { clause: owners[term], slots, strengths }
    };
    let lists = part.segment.postings(terms)?.into_iter().map(list);
    Ok(lists.filter(|list| !list.slots.is_empty()).collect())
}

fn keep_visible<'a>(part: &Part<'_>, postings: Postings<'a>) -> (Cow<'a, [u16]>, Cow<'a, [u8]>) {
    /// About how many postings can be tested in the time of one seek.
    const SEEK_COST: usize = 16;
    let Postings { slots, strengths } = postings;
    if part.is_whole() {
        return (slots.into(), strengths.into());
    }
    let mut places = if part.count * SEEK_COST < slots.len() {
        seek(part.slots(), slots)
    } else {
        part.visible.places_among(slots)
    };
    let strengths: Vec<u8> = places.iter().map(|&at| strengths[usize::from(at)]).collect();
    places.iter_mut().for_each(|at| *at = slots[usize::from(*at)]);
    (places.into(), strengths.into())
}

/// The places in `many` of those of `few` that it holds. Both ascend. Unlike a binary search, this
/// reads memory in order.
fn seek(few: &[u16], many: &[u16]) -> Vec<u16> {
    const BLOCK: usize = 32;
    let mut start = 0;
    let place = |&slot: &u16| {
        while many.get(start + BLOCK).is_some_and(|&next| next <= slot) {
            start += BLOCK;
        }
        let rank = |block: &[u16]| block.iter().map(|&other| u16::from(other < slot)).sum::<u16>();
        let rest = &many[start..];
        let rank = rest.first_chunk::<BLOCK>().map_or_else(|| rank(rest), |block| rank(block));
        let at = start + usize::from(rank);
        (many.get(at) == Some(&slot)).then_some(at as u16)
    };
    few.iter().filter_map(place).collect()
}
