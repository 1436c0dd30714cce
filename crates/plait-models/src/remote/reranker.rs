//! Reranking through `/rerank`.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use plait_core::Result;
use plait_core::model::{Relevance, Reranker};
use serde::Deserialize;
use serde_json::json;

use super::address::{NamedBy, Purpose};
use super::batches::{in_batches, in_order};
use super::client::{Client, Limits};
use super::error::Failure;
use crate::probes;

/// How many probe passages show a server's scale.
const PROBES: usize = 2;
/// Keeps the logit of a probability of 0 or 1 finite.
const LEAST_PROBABILITY: f32 = 1e-6;

/// A reranker behind the `/rerank` endpoint of llama.cpp, vLLM, TEI or a hosted service.
pub struct RemoteReranker {
    name: String,
    client: Client,
    gives_probabilities: OnceLock<bool>,
    /// Text Embeddings Inference has its own name for the list that others call `documents`.
    wants_texts: AtomicBool,
}

impl RemoteReranker {
    /// The model `NAME@URL`. Nothing is sent until the first passages are scored.
    pub fn new(name: &str, named_by: NamedBy, limits: Limits) -> Result<Self> {
        let client = Client::named(name, Purpose::RERANK, named_by, limits)?;
        let (gives_probabilities, wants_texts) = Default::default();
        Ok(Self { name: name.to_owned(), client, gives_probabilities, wants_texts })
    }

    fn send(&self, query: &str, passages: &[&str]) -> Result<Vec<f32>, Failure> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "no list of indexes and scores")]
        enum Reply {
            Named {
                #[serde(alias = "data")]
                results: Vec<Scored>,
            },
            Bare(Vec<Scored>),
        }
        #[derive(Deserialize)]
        struct Scored {
            index: usize,
            relevance_score: Option<f32>,
            score: Option<f32>,
        }

        // All are scored unless a number is given, for which services have different names.
        let wants_texts = self.wants_texts.load(Relaxed);
        let list = if wants_texts { "texts" } else { "documents" };
        let results = match self.client.call("rerank", &json!({"query": query, list: passages})) {
            Ok(Reply::Named { results } | Reply::Bare(results)) => results,
            Err(failure) if !wants_texts && failure.is_about(&["`texts`"]) => {
                self.wants_texts.store(true, Relaxed);
                return self.send(query, passages);
            }
            Err(failure) => return Err(failure),
        };
        let scores = results.into_iter().map(|it| (it.index, it.relevance_score.or(it.score)));
        let scores = in_order(scores, passages.len())?.into_iter();
        let scores: Option<_> = scores.map(|it| it.filter(|score| score.is_finite())).collect();
        scores.ok_or_else(|| Failure::Unusable("a score that is missing or not finite".into()))
    }

    /// llama.cpp gives logits, and most others give probabilities. A question's own scores may all
    /// lie between 0 and 1 by chance, so an answer and a passage that is none decide.
    fn gives_probabilities(&self) -> Result<bool, Failure> {
        if let Some(&known) = self.gives_probabilities.get() {
            return Ok(known);
        }
        let (questions, passages): (Vec<_>, Vec<_>) = probes::pairs().take(PROBES).unzip();
        let scores = self.send(questions[0], &passages)?;
        let are_probabilities = scores.iter().all(|score| (0.0..=1.0).contains(score));
        Ok(*self.gives_probabilities.get_or_init(|| are_probabilities))
    }

    fn logits(&self, query: &str, passages: &[&str]) -> Result<Vec<Relevance>, Failure> {
        let send = |batch: &[&str]| self.send(query, batch);
        let scores = in_batches(passages, self.client.limits.batch, &send)?;
        let relevance = |(score, truncated): (f32, bool)| {
            let chance = score.clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY);
            let logit =
                if self.gives_probabilities()? { (chance / (1.0 - chance)).ln() } else { score };
            Ok(Relevance { logit, truncated })
        };
        scores.into_iter().map(relevance).collect()
    }
}

impl Reranker for RemoteReranker {
    fn name(&self) -> &str {
        &self.name
    }

    fn score(&self, query: &str, passages: &[&str]) -> Result<Vec<Relevance>> {
        self.logits(query, passages).map_err(|failure| self.client.blame(failure))
    }
}
