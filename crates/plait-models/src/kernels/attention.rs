//! Self-attention in 16-bit integers, one head of one text at a time.
//!
//! A text's strips are counted from its own first token, and its scales come from its own tokens,
//! so its place in the batch changes nothing.

use std::f32::consts::LOG2_E;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, i32x16};

use super::instructions::{Instructions, dot_shorts, is_wide};
use super::math::{ROUNDER, bits, exp2};
use super::matrix::{LANES, Lanes, Matrix, Words, grow};

// These are chosen together so that no sum overflows 31 bits: a score is at most
// 4095² · MAX_HEAD_WIDTH, and a weighted sum of values at most 2¹⁴ · 1023 · LANES · STRIPS_PER_SUM.
pub(crate) const MAX_HEAD_WIDTH: usize = 128;
const KEY_PEAK: f32 = 4095.0;
const VALUE_PEAK: f32 = 1023.0;
const WEIGHT_BITS: f32 = 14.0;
const STRIPS_PER_SUM: usize = 8;

const PAIRS: usize = LANES / 2;
const LANE_NUMBERS: Lanes =
    Lanes([0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.]);

/// One layer's attention.
pub(crate) struct Attention<'a> {
    pub head_width: usize,
    /// How far to either side a token sees.
    pub window: Option<usize>,
    pub rotary: Option<&'a [[Lanes; 2]]>,
    /// Whether the result is needed for each text's first token only.
    pub first_only: bool,
}

#[derive(Default)]
pub(crate) struct AttentionScratch {
    /// `[strip][feature]`, before quantization.
    floats: Vec<Lanes>,
    /// `[strip][pair of features]`
    queries: Vec<Words>,
    keys: Vec<Words>,
    /// `[strip][pair of features]`, each with the token pairs of one feature and then of the other.
    values: Vec<Words>,
    /// `[strip of keys][key]`, for one strip of queries.
    scores: Vec<[Lanes; LANES]>,
    /// `[strip of keys][pair of keys]`, for one strip of queries.
    weights: Vec<[Words; PAIRS]>,
}

impl Attention<'_> {
    /// `projected` has the rows of all queries, then keys, then values. `texts` ascend, and both
    /// matrices have a spare strip after the last.
    pub fn apply(
        &self,
        instructions: Instructions,
        projected: &Matrix,
        texts: &[Range<usize>],
        context: &mut Matrix,
        scratch: &mut AttentionScratch,
    ) {
        for feature in (0..context.features()).step_by(self.head_width) {
            for text in texts {
                let mut head = Head { attention: self, text: text.clone(), feature, scratch };
                dispatch!(instructions.level(), simd => if is_wide(simd) {
                    head.run::<_, LANES>(simd, projected, context);
                } else {
                    head.run::<_, 4>(simd, projected, context);
                });
            }
        }
    }
}

struct Head<'a> {
    attention: &'a Attention<'a>,
    text: Range<usize>,
    /// The head's first feature.
    feature: usize,
    scratch: &'a mut AttentionScratch,
}

impl Head<'_> {
    /// `TILE` sums are kept in registers.
    #[inline(always)]
    fn run<S: Simd, const TILE: usize>(
        &mut self,
        simd: S,
        projected: &Matrix,
        context: &mut Matrix,
    ) {
        let Attention { head_width, window, rotary, first_only } = *self.attention;
        let (width, strips) = (context.features(), self.text.len().div_ceil(LANES));

        let query_step = self.load(simd, projected, 0, rotary) / KEY_PEAK;
        pair_features(
            simd,
            &self.scratch.floats,
            query_step,
            grow(&mut self.scratch.queries, strips * head_width / 2),
        );
        let key_step = self.load(simd, projected, width, rotary) / KEY_PEAK;
        pair_features(
            simd,
            &self.scratch.floats,
            key_step,
            grow(&mut self.scratch.keys, strips * head_width / 2),
        );
        let value_step = self.load(simd, projected, 2 * width, None) / VALUE_PEAK;
        pair_tokens(
            simd,
            &self.scratch.floats,
            value_step,
            grow(&mut self.scratch.values, strips * head_width / 2),
        );

        let score_step = query_step * key_step * LOG2_E / (head_width as f32).sqrt();
        let reach = window.map_or(strips, |window| window.div_ceil(LANES));
        for strip in 0..if first_only { 1 } else { strips } {
            let seen = strip.saturating_sub(reach)..strips.min(strip + reach + 1);
            let peak = self.score::<S, TILE>(simd, strip, seen.clone());
            let total = self.weigh(simd, seen.len(), peak, score_step);
            self.mix::<S, TILE>(
                simd,
                strip,
                seen,
                f32x16::splat(simd, value_step) / total,
                context,
            );
        }
    }

    /// Copies the head's rows from `first_row` on into `floats`, turned by their positions and with
    /// zeros after the text's end. Returns their greatest magnitude.
    #[inline(always)]
    fn load<S: Simd>(
        &mut self,
        simd: S,
        projected: &Matrix,
        first_row: usize,
        rotary: Option<&[[Lanes; 2]]>,
    ) -> f32 {
        let (width, half) = (self.attention.head_width, self.attention.head_width / 2);
        let strips = self.text.len().div_ceil(LANES);
        let floats = grow(&mut self.scratch.floats, strips * width);
        let zero = f32x16::splat(simd, 0.0);
        let mut peak = zero + 1e-12;
        for pair in 0..half {
            let row = first_row + self.feature + pair;
            let lows = &projected.row(row)[self.text.start..].as_chunks::<LANES>().0[..strips];
            let highs =
                &projected.row(row + half)[self.text.start..].as_chunks::<LANES>().0[..strips];
            for (strip, (low, high)) in lows.iter().zip(highs).enumerate() {
                let inside = LANE_NUMBERS
                    .load(simd)
                    .simd_lt((self.text.len() - strip * LANES) as i32 as f32);
                let mut low = inside.select(f32x16::load_array_ref(simd, low), zero);
                let mut high = inside.select(f32x16::load_array_ref(simd, high), zero);
                if let Some(table) = rotary {
                    let [cos, sin] = &table[strip * half + pair];
                    let (cos, sin) = (cos.load(simd), sin.load(simd));
                    (low, high) = (low.mul_sub(cos, high * sin), high.mul_add(cos, low * sin));
                }
                peak = peak.max(low.abs().max(high.abs()));
                floats[strip * width + pair].store(low);
                floats[strip * width + pair + half].store(high);
            }
        }
        peak.reduce_max()
    }

    /// Scores one strip of queries against the `seen` strips of keys. Returns each query's best.
    #[inline(always)]
    fn score<S: Simd, const TILE: usize>(
        &mut self,
        simd: S,
        strip: usize,
        seen: Range<usize>,
    ) -> f32x16<S> {
        let depth = self.attention.head_width / 2;
        let window = self.attention.window.unwrap_or(self.text.len());
        let queries = &self.scratch.queries[strip * depth..][..depth];
        let hidden = f32x16::splat(simd, f32::NEG_INFINITY);
        let mut peaks = [hidden; 4];
        for (scores, key_strip) in grow(&mut self.scratch.scores, seen.len()).iter_mut().zip(seen) {
            let keys = &self.scratch.keys[key_strip * depth..][..depth];
            let present = self.text.len() - key_strip * LANES;
            let all_visible =
                present >= LANES && (strip.abs_diff(key_strip) + 1) * LANES <= window + 1;
            let distances =
                LANE_NUMBERS.load(simd) + (strip as i32 - key_strip as i32) as f32 * LANES as f32;
            for first in (0..LANES).step_by(TILE) {
                let mut sums = [i32x16::splat(simd, 0); TILE];
                for (queries, keys) in queries.iter().zip(keys) {
                    for (key, sum) in sums.iter_mut().enumerate() {
                        *sum = dot_shorts(*sum, queries.load(simd), keys.0[first + key]);
                    }
                }
                for (at, sum) in sums.iter().enumerate() {
                    let key = first + at;
                    let mut score = sum.to_float::<f32x16<S>>();
                    if !all_visible {
                        let limit = if key < present { window as f32 } else { -1.0 };
                        score = (distances - key as f32).abs().simd_le(limit).select(score, hidden);
                    }
                    peaks[at % 4] = peaks[at % 4].max(score);
                    scores[key].store(score);
                }
            }
        }
        peaks[0].max(peaks[1]).max(peaks[2].max(peaks[3]))
    }

    /// Turns scores into integer softmax weights, not yet divided by the total that it returns.
    #[inline(always)]
    fn weigh<S: Simd>(&mut self, simd: S, strips: usize, peak: f32x16<S>, step: f32) -> f32x16<S> {
        let mut total = i32x16::splat(simd, 0);
        for (weights, scores) in
            grow(&mut self.scratch.weights, strips).iter_mut().zip(&self.scratch.scores)
        {
            for (weights, [even, odd]) in weights.iter_mut().zip(scores.as_chunks().0) {
                let even = exp2((even.load(simd) - peak).mul_add(step, WEIGHT_BITS)) + ROUNDER;
                let odd = exp2((odd.load(simd) - peak).mul_add(step, WEIGHT_BITS)) + ROUNDER;
                let pair = pair_up(even, odd);
                total = dot_shorts(total, pair, 0x0001_0001);
                weights.store(pair);
            }
        }
        total.to_float()
    }

    /// Writes the weighted sums of values. Lanes past the text's end spill into the next text's
    /// columns, which are written later.
    #[inline(always)]
    fn mix<S: Simd, const TILE: usize>(
        &self,
        simd: S,
        strip: usize,
        seen: Range<usize>,
        scale: f32x16<S>,
        context: &mut Matrix,
    ) {
        let depth = self.attention.head_width / 2;
        let weights = &self.scratch.weights[..seen.len()];
        for first in (0..self.attention.head_width).step_by(TILE) {
            for (part, weights) in weights.chunks(STRIPS_PER_SUM).enumerate() {
                let mut sums = [i32x16::splat(simd, 0); TILE];
                for (weights, key_strip) in weights.iter().zip(seen.start + part * STRIPS_PER_SUM..)
                {
                    let values = &self.scratch.values[key_strip * depth + first / 2..][..TILE / 2];
                    for (pair, weights) in weights.iter().enumerate() {
                        for (at, sum) in sums.iter_mut().enumerate() {
                            *sum = dot_shorts(
                                *sum,
                                weights.load(simd),
                                values[at / 2].0[at % 2 * PAIRS + pair],
                            );
                        }
                    }
                }
                for (at, sum) in sums.iter().enumerate() {
                    let row = context.row_mut(self.feature + first + at);
                    let lanes = &mut row[self.text.start + strip * LANES..][..LANES];
                    let before = if part == 0 {
                        f32x16::splat(simd, 0.0)
                    } else {
                        f32x16::from_slice(simd, lanes)
                    };
                    sum.to_float::<f32x16<S>>().mul_add(scale, before).store_slice(lanes);
                }
            }
        }
    }
}

/// Joins two floats that carry [`ROUNDER`] into a pair of `i16`.
#[inline(always)]
fn pair_up<S: Simd>(low: f32x16<S>, high: f32x16<S>) -> i32x16<S> {
    (bits(low) & 0xFFFF) | (bits(high) << 16)
}

/// Quantizes so that a lane holds two features of one token.
#[inline(always)]
fn pair_features<S: Simd>(simd: S, floats: &[Lanes], step: f32, words: &mut [Words]) {
    for (words, [low, high]) in words.iter_mut().zip(floats.as_chunks().0) {
        let (low, high) = (low.load(simd), high.load(simd));
        words.store(pair_up(
            low.mul_add(step.recip(), ROUNDER),
            high.mul_add(step.recip(), ROUNDER),
        ));
    }
}

/// Quantizes so that a lane holds one feature of two tokens.
#[inline(always)]
fn pair_tokens<S: Simd>(simd: S, floats: &[Lanes], step: f32, words: &mut [Words]) {
    for (words, [first, second]) in words.iter_mut().zip(floats.as_chunks().0) {
        let first = bits(first.load(simd).mul_add(step.recip(), ROUNDER));
        let second = bits(second.load(simd).mul_add(step.recip(), ROUNDER));
        words.store::<S>(first.narrow(second).bitcast());
    }
}
