//! Reranking with a cross-encoder.

use plait_core::model::{Relevance, Reranker};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::architecture::Family;
use crate::cache::{Model, Purpose};
use crate::error::{Result, require};
use crate::kernels::dot;
use crate::recipe::Recipe;
use crate::source::Source;
use crate::tensors::Tensors;
use crate::{Locations, canonical_name};

/// A BERT or XLM-R cross-encoder that runs in this process, on the current rayon pool.
pub struct LocalReranker {
    name: String,
    model: Model,
    head: Head,
}

impl LocalReranker {
    /// Loads a model by hub name or by folder.
    pub fn load(name: &str) -> plait_core::Result<Self> {
        Self::load_from(name, &Locations::from_env()?)
    }

    /// As [`load`](Self::load), but with the hub and the caches given.
    pub fn load_from(name: &str, locations: &Locations) -> plait_core::Result<Self> {
        let name = canonical_name(name);
        let (model, head) =
            Model::load(&name, locations).map_err(|problem| problem.of_model(&name))?;
        Ok(Self { name, model, head })
    }

    fn score_pairs(&self, query: &str, passages: &[&str]) -> Result<Vec<Relevance>> {
        let Model { recipe, tokenizer, encoder, pack } = &self.model;
        let length = recipe.architecture.max_length;
        let query = tokenizer.encode_start(pack, "", query, length)?;
        let pairs = passages.par_iter().map(|passage| {
            Ok(tokenizer.pair(&query, &tokenizer.encode_start(pack, "", passage, length)?, length))
        });
        let pairs = pairs.collect::<Result<Vec<_>>>()?;
        let pooled = encoder.run(pack, &pairs, recipe.pooling);
        let scores = pooled.par_iter().zip(&pairs).map(|(pooled, pair)| Relevance {
            logit: self.head.logit(pooled),
            truncated: pair.truncated,
        });
        Ok(scores.collect())
    }
}

impl Reranker for LocalReranker {
    fn name(&self) -> &str {
        &self.name
    }

    fn score(&self, query: &str, passages: &[&str]) -> plait_core::Result<Vec<Relevance>> {
        self.score_pairs(query, passages).map_err(|problem| problem.of_model(&self.name))
    }
}

/// Turns the first token's vector into a score. It runs once a pair, so it stays in f32.
#[derive(Serialize, Deserialize)]
struct Head {
    dense: Vec<f32>,
    dense_bias: Vec<f32>,
    output: Vec<f32>,
    output_bias: f32,
}

impl Head {
    fn logit(&self, pooled: &[f32]) -> f32 {
        let rows = self.dense.chunks_exact(pooled.len()).zip(&self.dense_bias);
        let hidden: Vec<f32> = rows.map(|(row, bias)| (dot(row, pooled) + bias).tanh()).collect();
        dot(&hidden, &self.output) + self.output_bias
    }
}

impl Purpose for Head {
    const LABEL: &str = "reranker";

    fn recipe(source: &Source) -> Result<Recipe> {
        Recipe::for_reranker(source)
    }

    fn prepare(model: &Model, _: &Source, tensors: &Tensors) -> Result<Self> {
        let width = model.recipe.architecture.width;
        let (dense, output) = match model.recipe.architecture.family {
            Family::XlmRoberta => ("classifier.dense", "classifier.out_proj"),
            _ => ("pooler.dense", "classifier"),
        };
        let labels = tensors.rows(&format!("{output}.weight"))?;
        require(labels == 1, format_args!("reranking with a classifier of {labels} labels"))?;
        let (dense, dense_bias) = tensors.module(dense, &[width, width])?;
        let (output, output_bias) = tensors.module(output, &[1, width])?;
        Ok(Self { dense, dense_bias, output, output_bias: output_bias[0] })
    }
}
