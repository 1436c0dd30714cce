//! Functions of one vector.

use std::f32::consts::LOG2_E;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};
use serde::{Deserialize, Serialize};

/// Adding this to a small float rounds it, and leaves the integer in the sum's low bits.
pub(super) const ROUNDER: f32 = 12_582_912.0;

/// A minimax fit of `2^x` on -0.5..0.5, highest power first. Its relative error is 0.0001.
const EXP2: [f32; 4] = [0.055_008_93, 0.242_210_98, 0.693_282_9, 1.0];

/// A minimax fit of `(Φ(x) - 0.5) / x` in `x²` on -4..4, highest power first, that reaches 0 and 1
/// at the ends. GELU made from it is within 0.0002.
const NORMAL_CDF: [f32; 7] = [
    2.258_821_8e-8,
    -1.588_827_7e-6,
    4.776_39e-5,
    -8.121_876e-4,
    8.763_691e-3,
    -6.455_441e-2,
    0.397_870_27,
];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Activation {
    Gelu,
    Silu,
}

impl Activation {
    #[inline(always)]
    pub(super) fn apply<S: Simd>(self, x: f32x16<S>) -> f32x16<S> {
        match self {
            Self::Gelu => {
                let clamped = x.max(-4.0).min(4.0);
                x * polynomial(clamped * clamped, NORMAL_CDF).mul_add(clamped, 0.5)
            }
            Self::Silu => x / (exp2((x * -LOG2_E).min(64.0)) + 1.0),
        }
    }
}

/// `2^x` for `x` below 128. It stops falling at `2^-64`, well above the slow subnormal numbers.
#[inline(always)]
pub(super) fn exp2<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    let x = x.max(-64.0);
    let whole = x + ROUNDER;
    let fraction = polynomial(x - (whole - ROUNDER), EXP2);
    (bits(fraction) + (bits(whole) << 23)).bitcast()
}

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: f32x16<S>, coefficients: [f32; N]) -> f32x16<S> {
    let mut sum = f32x16::splat(x.simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

#[inline(always)]
pub(super) fn bits<S: Simd>(x: f32x16<S>) -> i32x16<S> {
    x.bitcast()
}

/// The dot product of two plain vectors.
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
