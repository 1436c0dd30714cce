//! A fixed pseudo-random rotation. It spreads any vector evenly over the coordinates, so that each
//! sign bit says as much as it can, whichever model made the vector.

use xxhash_rust::xxh3::xxh3_64;

const ROUNDS: usize = 3;

pub(super) struct Rotation {
    /// For each round, a sign for each coordinate of its window, times the transform's scale.
    factors: [Vec<f32>; ROUNDS],
}

impl Rotation {
    pub fn new(dimension: usize) -> Self {
        let window = 1 << dimension.ilog2();
        let scale = (window as f32).sqrt().recip();
        let factor = |seed: usize| match xxh3_64(&(seed as u64).to_le_bytes()) & 1 {
            0 => scale,
            _ => -scale,
        };
        let factors = |round| (0..window).map(|index| factor(round * window + index)).collect();
        Self { factors: std::array::from_fn(factors) }
    }

    /// Walsh-Hadamard transforms need a power of two, so rounds take turns on the vector's head
    /// and tail, which overlap.
    pub fn apply(&self, vector: &mut [f32]) {
        for (round, factors) in self.factors.iter().enumerate() {
            let start = if round % 2 == 0 { 0 } else { vector.len() - factors.len() };
            let window = &mut vector[start..start + factors.len()];
            window.iter_mut().zip(factors).for_each(|(x, factor)| *x *= factor);
            hadamard(window);
        }
    }
}

fn hadamard(values: &mut [f32]) {
    // With a length that is known here, the compiler unrolls the short steps.
    for block in values.as_chunks_mut::<16>().0 {
        for half in [1, 2, 4, 8] {
            butterflies(block, half);
        }
    }
    for step in 4..values.len().ilog2() {
        butterflies(values, 1 << step);
    }
}

#[inline(always)]
fn butterflies(values: &mut [f32], half: usize) {
    for pair in values.chunks_exact_mut(2 * half) {
        let (left, right) = pair.split_at_mut(half);
        for (a, b) in left.iter_mut().zip(right) {
            (*a, *b) = (*a + *b, *a - *b);
        }
    }
}
