//! What the pipeline needs from embedders and rerankers.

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
