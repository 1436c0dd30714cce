//! Adding up BM25 scores a clause at a time, and skipping what cannot matter (MaxScore).
//!
//! The heaviest clauses come first. Once all that are left could not lift a new passage among the
//! best, they only add to the passages that can still get there. Those are the long lists, of the
//! common words. The result is exactly that of adding everything.

use std::cell::Cell;

use fearless_simd::{Level, dispatch};
use plait_core::bm25::{Bm25, Summand};

use super::part::Part;
use super::postings::{List, Room};
use super::top::{Spot, Top};
use crate::bits::Bits;
use crate::error::Result;
use crate::segment::MAX_SLOTS;

thread_local! {
    /// Clearing new sums would take longer than a small search does.
    static SPARE: Cell<Option<Tally>> = const { Cell::new(None) };
}

/// The postings of one of a clause's forms, and what they are worth.
pub(super) struct Weighted<'a> {
    pub list: List<'a>,
    pub summand: Summand,
}

/// The `depth` best passages. Each part has its lists, in the order of their summands.
pub(super) fn best(
    parts: &[Part],
    lists: &[Vec<Weighted<'_>>],
    bm25: Bm25,
    depth: usize,
) -> Result<Top> {
    let mut tally = SPARE.take().unwrap_or_else(Tally::new);
    let mut top = Top::new(depth, key(f32::MIN_POSITIVE));
    for (index, (part, lists)) in (0..).zip(parts.iter().zip(lists)) {
        if !lists.is_empty() {
            let prices = Prices { bm25, lengths: part.segment.lengths()? };
            tally.add_all(lists, prices, score(top.floor()), depth);
            top.offer_all(tally.drain().map(|(slot, sum)| (key(sum), Spot { part: index, slot })));
        }
    }
    SPARE.set(Some(tally));
    Ok(top)
}

/// Positive floats order as their bits do.
fn key(score: f32) -> i32 {
    score.to_bits().cast_signed()
}

/// The score that a key of [`best`] stands for.
pub(super) fn score(key: i32) -> f32 {
    f32::from_bits(key.cast_unsigned())
}

#[derive(Clone, Copy)]
struct Prices<'a> {
    bm25: Bm25,
    /// By slot.
    lengths: &'a [u16],
}

/// The scores of one part's passages so far.
struct Tally {
    /// By slot. Only contenders have a sum that is not zero.
    sums: Box<[f32; MAX_SLOTS]>,
    contenders: Vec<u16>,
    // Room for the work on one list.
    lengths: Vec<u16>,
    earnings: Vec<f32>,
}

impl Tally {
    fn new() -> Self {
        let (contenders, lengths, earnings) = Default::default();
        Self { sums: bytemuck::zeroed_box(), contenders, lengths, earnings }
    }

    /// Leaves the right sum for every passage that reaches `floor` and is among the `depth` best.
    fn add_all(&mut self, lists: &[Weighted<'_>], prices: Prices<'_>, floor: f32, depth: usize) {
        let room = &mut Room::default();
        let clauses = || lists.chunk_by(|a, b| a.summand.clause == b.summand.clause);
        let ceiling = |forms: &[Weighted<'_>]| f64::from(forms[0].summand.ceiling());
        let mut to_come: f64 = clauses().map(ceiling).sum();
        // Every addition may round up.
        let rounding = 1.0 + (lists.len() + 2) as f32 * f32::EPSILON;
        for forms in clauses() {
            let (reach, needed) = (to_come as f32 * rounding, floor / rounding - to_come as f32);
            to_come -= ceiling(forms);
            // Looking through the contenders must cost less than it can save.
            let postings: usize = forms.iter().map(|it| it.list.slots.len()).sum();
            let is_long = postings > depth.max(self.contenders.len() / 2);
            let admits_nobody = is_long && (needed > 0.0 || self.has_above(reach, depth));
            if is_long && needed > 0.0 {
                self.drop_hopeless(needed);
            }
            let only = admits_nobody.then(|| Bits::of(&self.contenders));
            for Weighted { list, summand } in forms {
                match &only {
                    Some(set) => {
                        self.add(&list.within(&self.contenders, set, room), *summand, prices)
                    }
                    None => self.add(list, *summand, prices),
                }
            }
        }
    }

    fn has_above(&self, least: f32, count: usize) -> bool {
        let above = self.contenders.iter().filter(|&&slot| self.sums[usize::from(slot)] > least);
        above.take(count).count() == count
    }

    /// Forgets the contenders whose sum is not above `needed`.
    fn drop_hopeless(&mut self, needed: f32) {
        let (contenders, mut end) = (&mut self.contenders[..], 0);
        for index in 0..contenders.len() {
            let slot = contenders[index];
            let sum = &mut self.sums[usize::from(slot)];
            let stays = *sum > needed;
            *sum *= f32::from(u8::from(stays));
            contenders[end] = slot;
            end += usize::from(stays);
        }
        self.contenders.truncate(end);
    }

    /// Three loops, since the first only waits for memory and the second only computes.
    fn add(&mut self, list: &List<'_>, summand: Summand, Prices { bm25, lengths }: Prices<'_>) {
        let length = |&slot: &u16| lengths.get(usize::from(slot)).copied().unwrap_or_default();
        self.lengths.clear();
        self.lengths.extend(list.slots.iter().map(length));

        self.earnings.resize(self.earnings.len().max(list.slots.len()), 0.0);
        let postings = list.strengths.iter().zip(&self.lengths);
        dispatch!(Level::new(), _simd => {
            for (earning, (&strength, &length)) in self.earnings.iter_mut().zip(postings) {
                *earning = summand.bonus + summand.weight * bm25.saturation(strength, length);
            }
        });

        // Writing every slot and advancing only past new ones leaves no branch to mispredict.
        let mut end = self.contenders.len();
        self.contenders.resize(end + list.slots.len(), 0);
        let (sums, contenders) = (&mut *self.sums, &mut self.contenders[..]);
        for (&slot, earning) in list.slots.iter().zip(&self.earnings) {
            let sum = &mut sums[usize::from(slot)];
            contenders[end] = slot;
            end += usize::from(sum.to_bits() == 0);
            *sum += earning;
        }
        self.contenders.truncate(end);
    }

    /// Each contender with its sum, which is cleared.
    fn drain(&mut self) -> impl Iterator<Item = (u16, f32)> {
        let sums = &mut *self.sums;
        self.contenders.drain(..).map(|slot| (slot, std::mem::take(&mut sums[usize::from(slot)])))
    }
}
