//! The transformer encoder that embedders and rerankers share.

mod forward;
mod weights;

use std::cell::RefCell;

use rayon::prelude::*;

use self::forward::{Forward, Scratch};
pub(crate) use self::weights::Weights;
use crate::architecture::Architecture;
use crate::kernels::{Instructions, LANES};
use crate::pack::Pack;
use crate::recipe::Pooling;
use crate::tokenizer::Sequence;

/// Texts are laid end to end in groups of about this many tokens: enough to share the cost of
/// fetching each layer's weights, and few enough for their activations to stay in cache.
const GROUP_TOKENS: usize = 192;

/// A thread keeps its buffers between groups, unless a text longer than this has swollen them.
const KEPT_TOKENS: usize = 2048;

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

pub(crate) struct Encoder {
    architecture: Architecture,
    weights: Weights,
    pub instructions: Instructions,
}

impl Encoder {
    pub fn new(architecture: Architecture, weights: Weights) -> Self {
        Self { architecture, weights, instructions: Instructions::fastest() }
    }

    /// One pooled vector for each sequence. A single sequence stays on the calling thread.
    pub fn run(&self, pack: &Pack, sequences: &[Sequence], pooling: Pooling) -> Vec<Vec<f32>> {
        if sequences.len() == 1 {
            return self.run_group(pack, sequences, pooling);
        }
        let groups = group(sequences, rayon::current_num_threads()).into_par_iter().with_max_len(1);
        groups.flat_map_iter(|group| self.run_group(pack, group, pooling)).collect()
    }

    fn run_group(&self, pack: &Pack, group: &[Sequence], pooling: Pooling) -> Vec<Vec<f32>> {
        SCRATCH.with_borrow_mut(|scratch| {
            let pooled = Forward { encoder: self, pack, scratch }.run(group, pooling);
            if token_count(group) > KEPT_TOKENS {
                *scratch = Scratch::default();
            }
            pooled
        })
    }
}

fn token_count(sequences: &[Sequence]) -> usize {
    sequences.iter().map(|sequence| sequence.tokens.len()).sum()
}

/// Cuts `sequences` into runs, which are shorter when there would be too few for the threads.
fn group(mut sequences: &[Sequence], threads: usize) -> Vec<&[Sequence]> {
    let target = (token_count(sequences) / threads).clamp(LANES, GROUP_TOKENS);
    let mut groups = Vec::new();
    while !sequences.is_empty() {
        let mut tokens = 0;
        let last = sequences.iter().position(|sequence| {
            tokens += sequence.tokens.len();
            // A mostly empty last strip is wasted work, so look a little further for a fuller one.
            let unused = tokens.next_multiple_of(LANES) - tokens;
            tokens >= 2 * target
                || (tokens >= target && (unused < LANES / 2 || target < GROUP_TOKENS))
        });
        let (group, rest) = sequences.split_at(last.map_or(sequences.len(), |last| last + 1));
        groups.push(group);
        sequences = rest;
    }
    groups
}
