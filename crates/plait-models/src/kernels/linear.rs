//! Linear layers in int8: most of a forward pass.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};

use super::instructions::{ByteDot, Instructions, Job, is_wide, prefetch};
use super::quantize::{BLOCK_STRIPS, PEAK, QUAD, QuantizedBlock, SPREAD, ZERO, spread};
use super::{Activation, Matrix};

/// The output features that are computed together.
const PANEL: usize = 8;

/// Weights are read once a block, in order, and mostly from beyond the core's own caches.
const PREFETCH_BYTES: usize = 4096;

/// What turns the integer sums of a panel's features into floats.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Panel {
    scales: [f32; PANEL],
    /// Where unsigned sums start, so that the input's zero byte cancels.
    starts: [i32; PANEL],
    biases: [f32; PANEL],
}

/// Spreads and quantizes a row-major `weight`, with a scale for each row, and lays it out as
/// `[rows / 8][columns / 4][8][4]`: the order in which it is read.
pub(crate) fn pack_linear(weight: &[f32], bias: &[f32]) -> (Vec<[i32; PANEL]>, Vec<Panel>) {
    let inputs = weight.len() / bias.len();
    let mut words = vec![[0; PANEL]; weight.len() / (PANEL * QUAD)];
    let mut panels = vec![Panel::zeroed(); bias.len() / PANEL];
    for (feature, row) in weight.chunks_exact(inputs).enumerate() {
        let (panel, slot) = (feature / PANEL, feature % PANEL);
        let mut row = row.to_vec();
        row.as_chunks_mut().0.iter_mut().for_each(spread);
        let scale = row.iter().fold(1e-12, |peak: f32, value| peak.max(value.abs())) / PEAK;
        let mut total = 0;
        for (values, word) in
            row.as_chunks::<QUAD>().0.iter().zip(&mut words[panel * inputs / QUAD..])
        {
            let bytes = values.map(|value| (value / scale).round() as i8);
            total += bytes.iter().map(|&byte| i32::from(byte)).sum::<i32>();
            word[slot] = i32::from_le_bytes(bytes.map(i8::cast_unsigned));
        }
        panels[panel].scales[slot] = scale / SPREAD as f32;
        panels[panel].starts[slot] = -ZERO * total;
        panels[panel].biases[slot] = bias[feature];
    }
    (words, panels)
}

/// Reorders `rows` rows, all gates and then all values, so that each gate is followed by its value.
pub(crate) fn interleave_gates(matrix: &[f32], rows: usize) -> Vec<f32> {
    let (gates, values) = matrix.split_at(matrix.len() / 2);
    let width = matrix.len() / rows;
    let pairs = gates.chunks_exact(width).zip(values.chunks_exact(width));
    pairs.flat_map(|(gate, value)| [gate, value]).flatten().copied().collect()
}

/// What becomes of a layer's result while it is still in registers.
#[derive(Clone, Copy)]
pub(crate) enum Output {
    Store,
    /// Added to what the matrix holds.
    Add,
    Activate(Activation),
    /// Each even feature is activated and multiplied by the next, which halves their number.
    Gate(Activation),
}

/// The two arrays of [`pack_linear`].
#[derive(Clone, Copy)]
pub(crate) struct Linear<'a> {
    pub words: &'a [[i32; PANEL]],
    pub panels: &'a [Panel],
}

impl Linear<'_> {
    /// Writes the layer's result for `input` to the strips of `matrix` from `first_strip` on.
    pub fn apply(
        self,
        instructions: Instructions,
        input: &QuantizedBlock,
        output: Output,
        matrix: &mut Matrix,
        first_strip: usize,
    ) {
        instructions.run(Product { linear: self, input, output, matrix, first_strip });
    }
}

struct Product<'a> {
    linear: Linear<'a>,
    input: &'a QuantizedBlock,
    output: Output,
    matrix: &'a mut Matrix,
    first_strip: usize,
}

/// Where a tile lies: its first strip in the block, its panel, and its first feature in that.
#[derive(Clone, Copy)]
struct Corner {
    strip: usize,
    panel: usize,
    slot: usize,
}

impl Job for Product<'_> {
    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S, dot: impl ByteDot<S>) {
        match (is_wide(simd), self.input.strips) {
            (true, 3) => self.in_tiles::<S, 3, PANEL>(simd, dot),
            (true, 2) => self.in_tiles::<S, 2, PANEL>(simd, dot),
            (true, _) => self.in_tiles::<S, 1, PANEL>(simd, dot),
            (false, _) => self.in_tiles::<S, 1, 4>(simd, dot),
        }
    }
}

impl Product<'_> {
    /// Works in tiles of `STRIPS` by `FEATURES`, whose sums stay in registers.
    #[inline(always)]
    fn in_tiles<S: Simd, const STRIPS: usize, const FEATURES: usize>(
        &mut self,
        simd: S,
        dot: impl ByteDot<S>,
    ) {
        for panel in 0..self.linear.panels.len() {
            for strip in (0..self.input.strips).step_by(STRIPS) {
                for slot in (0..PANEL).step_by(FEATURES) {
                    let corner = Corner { strip, panel, slot };
                    let sums = self.multiply::<S, _, STRIPS, FEATURES>(simd, dot, corner);
                    self.finish(simd, corner, &sums);
                }
            }
        }
    }

    #[inline(always)]
    fn multiply<S: Simd, D: ByteDot<S>, const STRIPS: usize, const FEATURES: usize>(
        &self,
        simd: S,
        dot: D,
        corner: Corner,
    ) -> [[i32x16<S>; FEATURES]; STRIPS] {
        assert!(corner.strip + STRIPS <= BLOCK_STRIPS && corner.slot + FEATURES <= PANEL);
        let depth = self.input.depth;
        let weights = &self.linear.words[corner.panel * depth..][..depth];
        let mut starts = [i32x16::splat(simd, 0); FEATURES];
        if !D::SIGNED {
            for (start, slot) in starts.iter_mut().zip(corner.slot..) {
                *start = i32x16::splat(simd, self.linear.panels[corner.panel].starts[slot]);
            }
        }
        let mut sums = [starts; STRIPS];
        for (inputs, weights) in self.input.quads.iter().zip(weights) {
            prefetch(weights, PREFETCH_BYTES);
            for feature in 0..FEATURES {
                for (strip, sums) in sums.iter_mut().enumerate() {
                    let input = inputs[corner.strip + strip].load(simd);
                    sums[feature] = dot.add(sums[feature], input, weights[corner.slot + feature]);
                }
            }
        }
        sums
    }

    #[inline(always)]
    fn finish<S: Simd, const FEATURES: usize>(
        &mut self,
        simd: S,
        corner: Corner,
        sums: &[[i32x16<S>; FEATURES]],
    ) {
        let panel = &self.linear.panels[corner.panel];
        let first = corner.panel * PANEL + corner.slot;
        for (strip, sums) in (corner.strip..).zip(sums) {
            let scale = self.input.scales[strip].load(simd);

            let mut values = [scale; FEATURES];
            for ((value, sum), slot) in values.iter_mut().zip(sums).zip(corner.slot..) {
                *value = (sum.to_float::<f32x16<S>>() * scale)
                    .mul_add(panel.scales[slot], panel.biases[slot]);
            }

            let (matrix, strip) = (&mut *self.matrix, self.first_strip + strip);
            match self.output {
                Output::Store => {
                    for (at, &value) in values.iter().enumerate() {
                        matrix.at_mut(first + at, strip).store(value);
                    }
                }
                Output::Add => {
                    for (at, &value) in values.iter().enumerate() {
                        let lanes = matrix.at_mut(first + at, strip);
                        lanes.store(lanes.load(simd) + value);
                    }
                }
                Output::Activate(activation) => {
                    for (at, &value) in values.iter().enumerate() {
                        matrix.at_mut(first + at, strip).store(activation.apply(value));
                    }
                }
                Output::Gate(activation) => {
                    for (at, &[gate, value]) in values.as_chunks().0.iter().enumerate() {
                        matrix.at_mut(first / 2 + at, strip).store(activation.apply(gate) * value);
                    }
                }
            }
        }
    }
}
