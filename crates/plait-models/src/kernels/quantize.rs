//! Activations as bytes, with a scale and a zero point for each token.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, i32x16};

use super::math::{ROUNDER, bits};
use super::matrix::{Lanes, Matrix, Words, grow};

/// The strips that pass through a linear layer together. Their bytes stay in the nearest cache.
pub(crate) const BLOCK_STRIPS: usize = 3;

/// The features that share a lane.
pub(super) const QUAD: usize = 4;

/// The zero point is rounded up, which takes one of the 255 steps of a byte.
const STEPS: f32 = 254.0;

/// Up to [`BLOCK_STRIPS`] strips, where a value is `scale * byte + offset`.
#[derive(Default)]
pub(crate) struct QuantizedBlock {
    /// For each four features, a vector of each strip.
    pub(super) quads: Vec<[Words; BLOCK_STRIPS]>,
    pub(super) scales: [Lanes; BLOCK_STRIPS],
    pub(super) offsets: [Lanes; BLOCK_STRIPS],
    pub(super) strips: usize,
    pub(super) depth: usize,
}

impl QuantizedBlock {
    pub fn fill(&mut self, level: Level, matrix: &Matrix, strips: Range<usize>) {
        (self.strips, self.depth) = (strips.len(), matrix.features() / QUAD);
        grow(&mut self.quads, self.depth);
        dispatch!(level, simd => for (slot, strip) in strips.enumerate() {
            self.fill_strip(simd, matrix, strip, slot);
        });
    }

    #[inline(always)]
    fn fill_strip<S: Simd>(&mut self, simd: S, matrix: &Matrix, strip: usize, slot: usize) {
        // The range includes zero, which must be exact: most of a feed-forward block is near it.
        let (mut low, mut high) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1e-20));
        for quad in 0..self.depth {
            let [a, b, c, d] = load_quad(simd, matrix, quad, strip);
            low = low.min(a.min(b).min(c.min(d)));
            high = high.max(a.max(b).max(c.max(d)));
        }
        let scale = (high - low) / STEPS;
        let inverse = f32x16::splat(simd, STEPS) / (high - low);
        let zero = (-low * inverse).ceil();
        self.scales[slot].store(scale);
        self.offsets[slot].store(-zero * scale);

        let shift = zero + ROUNDER;
        for (quad, words) in self.quads[..self.depth].iter_mut().enumerate() {
            let mut word = i32x16::splat(simd, 0);
            for value in load_quad(simd, matrix, quad, strip).into_iter().rev() {
                word = (word << 8) | (bits(value.mul_add(inverse, shift)) & 0xFF);
            }
            words[slot].store(word);
        }
    }
}

#[inline(always)]
fn load_quad<S: Simd>(simd: S, matrix: &Matrix, quad: usize, strip: usize) -> [f32x16<S>; QUAD] {
    let first = quad * QUAD;
    [
        matrix.at(first, strip).load(simd),
        matrix.at(first + 1, strip).load(simd),
        matrix.at(first + 2, strip).load(simd),
        matrix.at(first + 3, strip).load(simd),
    ]
}
