//! BM25 over a visible set, term at a time.
//!
//! A term's weight needs its frequency in the visible set, so its postings must be walked anyway.
//! That walk keeps the visible ones, and scoring then touches nothing else.

use std::borrow::Cow;
use std::cell::RefCell;

use plait_core::bm25::Bm25;
use plait_core::store::{Clause, LexicalMatches};

use super::top::{Spot, Top, rank};
use super::visible::Part;
use crate::error::Result;
use crate::segment::{MAX_SLOTS, Postings};

/// A passage's score so far, and the weight of the query's words that it holds.
type Sums = [f32; 2];

thread_local! {
    /// All zeros between searches.
    static SUMS: RefCell<Box<[Sums; MAX_SLOTS]>> = RefCell::new(bytemuck::zeroed_box());
}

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
    let lists = parts.iter().map(|part| visible_lists(part, clauses));
    let lists = lists.collect::<Result<Vec<_>>>()?;
    let bm25 = statistics(parts)?;
    let mut holders = vec![0; clauses.len()];
    lists.iter().flatten().for_each(|list| holders[list.clause] += list.slots.len() as u64);
    let weights: Vec<f32> =
        clauses.iter().zip(holders).map(|(clause, n)| clause.weight * bm25.idf(n)).collect();
    let word_weight = |clause: usize| if clauses[clause].is_word { weights[clause] } else { 0.0 };

    let mut top = Top::new(depth, f32::MIN_POSITIVE);
    for (index, (part, lists)) in parts.iter().zip(&lists).enumerate() {
        if lists.is_empty() {
            continue;
        }
        let lengths = part.segment.lengths()?;
        SUMS.with_borrow_mut(|sums| {
            // Clause by clause, so that each passage's floats add up in one order.
            for list in lists {
                let (bonus, weight) = (clauses[list.clause].bonus, weights[list.clause]);
                let held = word_weight(list.clause);
                for (&slot, &strength) in list.slots.iter().zip(list.strengths.iter()) {
                    let slot = usize::from(slot);
                    sums[slot][0] += bonus + weight * bm25.saturation(strength, lengths[slot]);
                    sums[slot][1] += held;
                }
            }
            for list in lists {
                for &slot in list.slots.iter() {
                    let [score, held] = std::mem::take(&mut sums[usize::from(slot)]);
                    top.offer(score, (Spot { part: index as u32, slot }, held));
                }
            }
        });
    }

    let all_words = (0..clauses.len()).map(word_weight).sum::<f32>().max(f32::MIN_POSITIVE);
    let best = top.finish().into_iter();
    let best = best.map(|(score, (spot, held))| (f64::from(score), spot, held / all_words));
    let (candidates, coverage) = rank(parts, best, depth)?;
    Ok(LexicalMatches { candidates, coverage })
}

fn statistics(parts: &[Part<'_>]) -> Result<Bm25> {
    let (mut passages, mut words) = (0, 0);
    for part in parts.iter().filter(|part| !part.slots.is_empty()) {
        let lengths = part.segment.lengths()?;
        passages += part.slots.len() as u64;
        words += if part.slots.len() == lengths.len() {
            lengths.iter().map(|&length| u64::from(length)).sum::<u64>()
        } else {
            part.slots.iter().map(|&slot| u64::from(lengths[usize::from(slot)])).sum()
        };
    }
    Ok(Bm25::new(passages, words))
}

fn visible_lists<'a>(part: &Part<'a>, clauses: &[Clause<'_>]) -> Result<Vec<List<'a>>> {
    let mut lists = Vec::new();
    if part.slots.is_empty() {
        return Ok(lists);
    }
    for (clause, Clause { forms, .. }) in clauses.iter().enumerate() {
        for &form in *forms {
            let postings = part.segment.postings(form)?;
            if !postings.slots.is_empty() {
                let (slots, strengths) = keep_visible(part, postings);
                lists.push(List { clause, slots, strengths });
            }
        }
    }
    Ok(lists)
}

fn keep_visible<'a>(part: &Part<'_>, postings: Postings<'a>) -> (Cow<'a, [u16]>, Cow<'a, [u8]>) {
    /// About how many postings can be tested in the time of one binary search.
    const SEARCH_COST: usize = 32;
    let Postings { slots, strengths } = postings;
    if part.slots.len() == part.segment.slots() {
        return (slots.into(), strengths.into());
    }
    if part.slots.len() * SEARCH_COST < slots.len() {
        let found = part.slots.iter().filter_map(|slot| slots.binary_search(slot).ok());
        let (slots, strengths): (Vec<_>, Vec<_>) =
            found.map(|at| (slots[at], strengths[at])).unzip();
        return (slots.into(), strengths.into());
    }
    // Writing every posting and advancing only past visible ones leaves no branch to mispredict.
    let room = slots.len().min(part.slots.len()) + 1;
    let (mut kept_slots, mut kept_strengths, mut kept) = (vec![0; room], vec![0; room], 0);
    for (&slot, &strength) in slots.iter().zip(strengths) {
        (kept_slots[kept], kept_strengths[kept]) = (slot, strength);
        kept += usize::from(part.visible.contains(slot.into()));
    }
    kept_slots.truncate(kept);
    kept_strengths.truncate(kept);
    (kept_slots.into(), kept_strengths.into())
}
