//! BM25 over a visible set: its statistics, the best passages, and how much of the query each holds.

use plait_core::analysis::Term;
use plait_core::bm25::Bm25;
use plait_core::store::{Clause, LexicalMatches};

use super::part::Part;
use super::postings::{List, search_together, visible_lists};
use super::tally::{self, Weighted};
use super::top::Spot;
use crate::error::Result;

pub(super) fn search(
    parts: &[Part],
    clauses: &[Clause<'_>],
    depth: usize,
) -> Result<LexicalMatches> {
    let forms =
        clauses.iter().enumerate().flat_map(|(at, c)| c.forms.iter().map(move |&form| (at, form)));
    let (clause_of, terms): (Vec<usize>, Vec<Term>) = forms.unzip();
    let lists = visible_lists(parts, &terms)?;

    let mut holders = vec![0; clauses.len()];
    for list in lists.iter().flatten() {
        holders[clause_of[list.term]] += list.slots.len() as u64;
    }
    let passages = parts.iter().map(|part| part.count as u64).sum();
    let bm25 = Bm25::new(passages, parts.iter().map(Part::words).sum::<Result<_>>()?);
    let summands = bm25.summands(clauses, holders);

    let mut turns = vec![0; clauses.len()];
    summands.iter().enumerate().for_each(|(turn, summand)| turns[summand.clause] = turn);
    let turn = |list: &List<'_>| turns[clause_of[list.term]];
    let in_turn = |mut lists: Vec<_>| {
        lists.sort_unstable_by_key(turn);
        lists.into_iter().map(|list| Weighted { summand: summands[turn(&list)], list }).collect()
    };
    let lists: Vec<Vec<_>> = lists.into_iter().map(in_turn).collect();

    let top = tally::best(parts, &lists, bm25, depth)?;
    let (candidates, spots) = top.rank(parts, depth, |key| tally::score(key).into())?;
    let all_words = summands.iter().map(|it| it.word_weight).sum::<f32>().max(f32::MIN_POSITIVE);
    let coverage = held(&spots, &lists).into_iter().map(|it| it / all_words).collect();
    Ok(LexicalMatches { candidates, coverage })
}

/// The weight of the query's words that each of `spots` holds.
fn held(spots: &[Spot], lists: &[Vec<Weighted<'_>>]) -> Vec<f32> {
    let mut held = vec![0.0; spots.len()];
    let (mut ranks, mut slots, mut places) = (Vec::new(), Vec::new(), vec![0; spots.len()]);
    for (part, lists) in (0..).zip(lists) {
        ranks.clear();
        ranks.extend((0..spots.len()).filter(|&rank| spots[rank].part == part));
        slots.clear();
        slots.extend(ranks.iter().map(|&rank| spots[rank].slot));
        for Weighted { list, summand } in lists.iter().filter(|it| it.summand.word_weight > 0.0) {
            search_together(&slots, &list.slots, &mut places[..slots.len()]);
            for ((&rank, &slot), &place) in ranks.iter().zip(&slots).zip(&places) {
                let holds = u8::from(list.slots[place as usize] == slot);
                held[rank] += summand.word_weight * f32::from(holds);
            }
        }
    }
    held
}
