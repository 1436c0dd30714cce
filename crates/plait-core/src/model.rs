//! What the pipeline needs from models.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Result;

/// Whether a text asks or answers. Some models mark the two with different prefixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A question.
    Query,
    /// A text to be found.
    Passage,
}

/// What an index records of the model that made its vectors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelProfile {
    /// A hub name or an absolute folder, from which the model can be loaded again.
    pub name: String,
    /// Covers weights, tokenizer, pooling, prefixes and length: all that shapes a vector.
    pub fingerprint: String,
    /// The length of a vector.
    pub dimension: usize,
    /// The mean vector of a fixed set of probe passages. It never depends on a corpus, so using it
    /// reveals nothing about one.
    pub centre: Vec<f32>,
    /// The mean cosine between a probe question and the probe passages that do not answer it.
    pub unrelated_similarity: f32,
    /// The mean cosine between a probe question and the probe passage that answers it.
    pub related_similarity: f32,
}

impl ModelProfile {
    /// A cosine on this model's own scale, where 0 is typical of unrelated texts and 1 of a question
    /// and its answer. `None` if the probes showed no difference between the two.
    pub fn similarity(&self, cosine: f64) -> Option<f64> {
        let unrelated = f64::from(self.unrelated_similarity);
        let span = f64::from(self.related_similarity) - unrelated;
        (span > 0.0).then(|| (cosine - unrelated) / span)
    }
}

/// A text's vector.
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding {
    /// Of unit length.
    pub vector: Vec<f32>,
    /// Whether the text was longer than the model reads, so that its end was ignored.
    pub truncated: bool,
}

/// Measures text as a model does.
pub trait TokenCounter: Send + Sync {
    /// The tokens in `text`, without prefix or special tokens.
    fn count_tokens(&self, text: &str) -> usize;

    /// The most tokens of passage text that fit beside the prefix and special tokens.
    fn max_tokens(&self) -> usize;
}

/// About what a multilingual subword tokenizer counts.
pub fn estimate_tokens(text: &str) -> usize {
    // In twentieths of a token, by a character's first byte.
    let cost = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | 0..=b' ' => 4,
        b'!'..=0x7f => 12,
        0x80..=0xbf => 0,
        // Alphabets: accented Latin, Greek, Cyrillic, Arabic, then the Indic scripts and Thai.
        0xc0..=0xe1 => 7,
        0xe2.. => 15,
    };
    text.bytes().map(cost).sum::<usize>().div_ceil(20)
}

/// Turns texts into vectors. A text's vector never depends on the others in its batch.
pub trait Embedder: TokenCounter {
    /// Which model this is.
    fn profile(&self) -> &ModelProfile;

    /// One embedding for each text, in order.
    fn embed(&self, texts: &[&str], role: Role) -> Result<Vec<Embedding>>;
}

/// How well a passage answers a question.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relevance {
    /// The model's raw score: above zero, it takes the passage for an answer.
    pub logit: f32,
    /// Whether the pair was longer than the model reads, so that its end was ignored.
    pub truncated: bool,
}

/// Reads a question and a passage together. A pair's score never depends on the other pairs.
pub trait Reranker: Send + Sync {
    /// A hub name or a folder.
    fn name(&self) -> &str;

    /// One score for each passage, in order.
    fn score(&self, query: &str, passages: &[&str]) -> Result<Vec<Relevance>>;
}

/// A language model's tokens, as its server counts them or else by estimate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    /// What the model read.
    pub prompt_tokens: usize,
    /// What it wrote.
    pub completion_tokens: usize,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.prompt_tokens = self.prompt_tokens.saturating_add(more.prompt_tokens);
        self.completion_tokens = self.completion_tokens.saturating_add(more.completion_tokens);
    }
}
