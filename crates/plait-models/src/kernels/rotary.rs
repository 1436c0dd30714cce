//! Rotary positions.

use super::matrix::{LANES, Lanes};

/// For each strip of positions and each pair of a head's features, the cosines and then the sines.
pub(crate) fn rotary_table(base: f64, head_width: usize, positions: usize) -> Vec<[Lanes; 2]> {
    let mut table = Vec::new();
    for first in (0..positions).step_by(LANES) {
        for pair in 0..head_width / 2 {
            let frequency = base.powf(-2.0 * pair as f64 / head_width as f64);
            let angles: [f64; LANES] =
                std::array::from_fn(|lane| (first + lane) as f64 * frequency);
            table.push(
                [f64::cos, f64::sin].map(|wave| Lanes(angles.map(|angle| wave(angle) as f32))),
            );
        }
    }
    table
}
