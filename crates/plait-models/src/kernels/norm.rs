//! Layer normalization.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16};

use super::{Instructions, Matrix};

/// Independent sums, so that an addition need not wait for the one before.
const CHAINS: usize = 4;

/// Normalizes each token of `strips` in place. `affine` has each feature's gain and bias.
pub(crate) fn layer_norm(
    instructions: Instructions,
    matrix: &mut Matrix,
    strips: Range<usize>,
    affine: &[[f32; 2]],
    epsilon: f32,
) {
    dispatch!(instructions.level(), simd => for strip in strips {
        normalize(simd, matrix, strip, affine, epsilon);
    });
}

#[inline(always)]
fn normalize<S: Simd>(
    simd: S,
    matrix: &mut Matrix,
    strip: usize,
    affine: &[[f32; 2]],
    epsilon: f32,
) {
    let mean = average(
        simd,
        matrix,
        strip,
        #[inline(always)]
        |sum, x| sum + x,
    );
    let variance = average(
        simd,
        matrix,
        strip,
        #[inline(always)]
        |sum, x| (x - mean).mul_add(x - mean, sum),
    );
    let scale = f32x16::splat(simd, 1.0) / (variance + epsilon).sqrt();
    for (feature, &[gain, bias]) in affine.iter().enumerate() {
        let lanes = matrix.at_mut(feature, strip);
        lanes.store(((lanes.load(simd) - mean) * scale).mul_add(gain, bias));
    }
}

#[inline(always)]
fn average<S: Simd>(
    simd: S,
    matrix: &Matrix,
    strip: usize,
    add: impl Fn(f32x16<S>, f32x16<S>) -> f32x16<S>,
) -> f32x16<S> {
    let mut sums = [f32x16::splat(simd, 0.0); CHAINS];
    for first in (0..matrix.features()).step_by(CHAINS) {
        for (chain, sum) in sums.iter_mut().enumerate() {
            *sum = add(*sum, matrix.at(first + chain, strip).load(simd));
        }
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])) / matrix.features() as f32
}
