//! About one bit a dimension, from which a cosine can be estimated with a known error (the
//! estimator is RaBitQ's). Nothing here is learned from a corpus.
//!
//! A vector is split into its part along the model's centre, which is kept as a number, and the
//! rest, which is rotated and reduced to signs. A sketch is those signs, then one word that holds
//! the number and a factor that scales the estimate. It fills whole cache lines: the rest is padded
//! with zeros before it is rotated, and the extra signs make the estimate closer.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

use super::rotation::Rotation;
use super::{SCALE, kernels};

/// One cache line of a sketch.
pub(crate) type Line = [u32; 16];
/// How many bounds are compared at a time.
pub(crate) const GROUP: usize = 32;
/// A bound for each of some slots. The last group is filled up with `i16::MIN`.
pub(crate) type Bounds = Vec<[i16; GROUP]>;

const WORD_BITS: usize = u32::BITS as usize;
const LINE_BITS: usize = 8 * size_of::<Line>();
/// A sketch's two numbers lie between -1 and 1. They are stored times this.
pub(super) const NUMBER_SCALE: f32 = i16::MAX as f32;

/// A query keeps this many bits a dimension.
pub(super) const PLANES: usize = 2;
/// The step of the best 4-level quantiser for a normal distribution, in standard deviations.
const STEP: f32 = 0.996;
/// The estimate's standard error, over the product of the factor and the query's length.
const STANDARD_ERROR: f32 = 0.706;
/// How many standard errors an upper bound lies above the estimate.
const MARGIN: f32 = 2.0;

pub(crate) struct Sketcher {
    dimension: usize,
    /// Of unit length, or all zeros without a model. It is as long as a sketch has signs.
    centre: Vec<f32>,
    rotation: Rotation,
}

/// A query, ready to be compared with sketches.
pub(crate) struct Probe {
    /// For each line of a sketch, the query's bits from the highest plane to the lowest.
    pub(super) planes: Vec<[Line; PLANES]>,
    pub(super) along_centre: f32,
    /// Before its factor, a bound is `base - slope * distance`. The distance counts the differing
    /// bits, each plane's twice as much as those of the one below.
    pub(super) base: f32,
    pub(super) slope: f32,
}

impl Sketcher {
    /// `centre` is the direction that the model's vectors crowd around, or empty.
    pub fn new(dimension: usize, centre: &[f32]) -> Self {
        let signs = (dimension + WORD_BITS).next_multiple_of(LINE_BITS) - WORD_BITS;
        let mut centre = centre.to_vec();
        centre.resize(signs, 0.0);
        let length = inner(&centre, &centre).sqrt().max(f32::MIN_POSITIVE);
        centre.iter_mut().for_each(|x| *x /= length);
        Self { dimension, rotation: Rotation::new(signs), centre }
    }

    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The length of a sketch.
    pub fn lines(&self) -> usize {
        self.centre.len().div_ceil(LINE_BITS)
    }

    pub fn sketch(&self, vector: &[i16]) -> Vec<Line> {
        dispatch!(Level::new(), simd => {
            let (along_centre, rest) = self.split(vector);
            let magnitude = sum(&rest, &rest, |x, _| x.abs());
            let factor = inner(&rest, &rest) / magnitude.max(f32::MIN_POSITIVE);
            let fixed = |number: f32| u32::from((number * NUMBER_SCALE).round() as i16 as u16);
            let mut lines = reaching(simd, &rest, 0.0);
            lines[self.lines() - 1][15] = fixed(along_centre) << 16 | fixed(factor);
            lines
        })
    }

    pub fn probe(&self, query: &[i16]) -> Probe {
        dispatch!(Level::new(), simd => {
            let (along_centre, rest) = self.split(query);
            let energy = inner(&rest, &rest);
            let step = STEP * (energy / rest.len() as f32).sqrt();
            // The four levels stand for -3, -1, 1 and 3 units.
            let [above_lowest, positive, highest] =
                [reaching(simd, &rest, -step), reaching(simd, &rest, 0.0), reaching(simd, &rest, step)];
            let planes = (0..self.lines()).map(|line| {
                let is_odd = |at| above_lowest[line][at] ^ positive[line][at] ^ highest[line][at];
                [positive[line], std::array::from_fn::<u32, 16, _>(|at: usize| is_odd(at))]
            });
            // This unit makes the rounded query unbiased.
            let rounded = sum(&rest, &rest, |x, _| x.abs() * if x.abs() < step { 1.0 } else { 3.0 });
            let unit = energy / rounded.max(f32::MIN_POSITIVE);
            Probe {
                planes: planes.collect(),
                along_centre,
                base: 3.0 * unit * rest.len() as f32 + MARGIN * STANDARD_ERROR * energy.sqrt(),
                slope: 2.0 * unit,
            }
        })
    }

    #[inline(always)]
    fn split(&self, vector: &[i16]) -> (f32, Vec<f32>) {
        let mut rest = vec![0.0; self.centre.len()];
        rest.iter_mut().zip(vector).for_each(|(x, &v)| *x = f32::from(v) * (1.0 / SCALE) as f32);
        let along_centre = inner(&rest, &self.centre);
        rest.iter_mut().zip(&self.centre).for_each(|(x, centre)| *x -= along_centre * centre);
        self.rotation.apply(&mut rest);
        (along_centre, rest)
    }
}

impl Probe {
    /// A bound is a cosine times this, which leaves room for bounds above 1.
    pub const BOUND_SCALE: f32 = 16_384.0;

    /// The length of the sketches that it is compared with.
    pub fn lines(&self) -> usize {
        self.planes.len()
    }

    /// For each slot, a value that its cosine with the query very rarely exceeds.
    pub fn bounds(&self, sketches: &[Line], slots: &[u16]) -> Bounds {
        dispatch!(Level::new(), simd => kernels::scan(simd, self, sketches, slots))
    }
}

/// A bit for each value, set if it is `least` or more.
#[inline(always)]
fn reaching<S: Simd>(simd: S, values: &[f32], least: f32) -> Vec<Line> {
    let mut lines = vec![Line::default(); values.len().div_ceil(LINE_BITS)];
    let halves: &mut [u16] = bytemuck::cast_slice_mut(&mut lines);
    for (bits, values) in halves.iter_mut().zip(values.as_chunks().0) {
        *bits = f32x16::load_array_ref(simd, values).simd_ge(least).to_bitmask() as u16;
    }
    lines
}

#[inline(always)]
fn inner(a: &[f32], b: &[f32]) -> f32 {
    sum(a, b, |a, b| a * b)
}

/// Sums in sixteen lanes, which vectorises and still adds in one order everywhere.
#[inline(always)]
fn sum(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let mut lanes = [0.0; 16];
    for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        lanes.iter_mut().zip(a.iter().zip(b)).for_each(|(lane, (&a, &b))| *lane += term(a, b));
    }
    lanes.iter().sum()
}
