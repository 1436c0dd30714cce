//! The BM25 formula. Stores walk the postings; what a posting is worth is decided here.

use crate::analysis::OCCURRENCE;
use crate::store::Clause;

const K1: f32 = 1.2;
const B: f32 = 0.75;
const FLOOR: f32 = OCCURRENCE as f32 * K1 * (1.0 - B);

/// What a clause gives a passage that meets it: `bonus + weight * saturation`.
#[derive(Clone, Copy, Debug)]
pub struct Summand {
    /// The clause's place in the query.
    pub clause: usize,
    /// The clause's own.
    pub bonus: f32,
    /// The clause's own, times its IDF.
    pub weight: f32,
    /// What it adds to coverage: its weight if it is one of the query's words, or else 0.
    pub word_weight: f32,
}

impl Summand {
    /// No passage earns more.
    pub fn ceiling(&self) -> f32 {
        self.bonus + self.weight * (K1 + 1.0)
    }
}

/// BM25 over one visible set.
#[derive(Clone, Copy, Debug)]
pub struct Bm25 {
    passages: u64,
    length_factor: f32,
}

impl Bm25 {
    /// For a set of `passages` that hold `words` words together.
    pub fn new(passages: u64, words: u64) -> Self {
        let inverse_average = passages as f64 / words.max(1) as f64;
        Self { passages, length_factor: f32::from(OCCURRENCE) * K1 * B * inverse_average as f32 }
    }

    /// The weight of a term that `holders` of the passages have. Always above zero.
    fn idf(&self, holders: u64) -> f32 {
        ((self.passages.saturating_sub(holders) as f64 + 0.5) / (holders as f64 + 0.5)).ln_1p()
            as f32
    }

    /// The summands of `clauses`, which so many `holders` meet, with the highest ceiling first.
    /// Every store adds scores and coverage in this order, and so gets the same bits.
    pub fn summands(
        &self,
        clauses: &[Clause<'_>],
        holders: impl IntoIterator<Item = u64>,
    ) -> Vec<Summand> {
        let summand = |(clause, (it, holders)): (usize, (&Clause<'_>, u64))| {
            let weight = it.weight * self.idf(holders);
            let word_weight = if it.is_word { weight } else { 0.0 };
            Summand { clause, bonus: it.bonus, weight, word_weight }
        };
        let mut summands: Vec<_> = clauses.iter().zip(holders).enumerate().map(summand).collect();
        summands.sort_by(|a, b| b.ceiling().total_cmp(&a.ceiling()));
        summands
    }

    /// The share of a term's weight that a passage of `length` words earns, from 0 to k1 + 1.
    #[inline]
    pub fn saturation(&self, strength: u8, length: u16) -> f32 {
        let strength = f32::from(strength);
        strength * (K1 + 1.0) / (strength + FLOOR + self.length_factor * f32::from(length))
    }

    /// The three constants of [`saturation`](Self::saturation), in the order that they stand there,
    /// for a store that has it computed elsewhere.
    pub fn curve(&self) -> [f32; 3] {
        [K1 + 1.0, FLOOR, self.length_factor]
    }
}
