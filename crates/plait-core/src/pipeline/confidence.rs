//! Whether the evidence is there, judged on raw signals. A fused score cannot tell: some passage
//! always comes first.
//!
//! There are two ways to show it, and either is enough: words and meaning together, or meaning
//! alone. So shared words help a question, but a paraphrase or a translation does not need them.

use super::branches::Branches;
use crate::analysis::AnalyzedQuery;
use crate::model::ModelProfile;
use crate::passage::Candidate;

const SIMILARITY_WEIGHT: f64 = 0.65;
const COVERAGE_WEIGHT: f64 = 0.35;
/// What similarity and coverage must reach together.
const TOGETHER: f64 = 0.62;

/// What the best similarity must reach alone, beyond its share of the background.
const ALONE: f64 = 0.58;
/// The more passages resemble a question, the more the best of them does so by chance.
const BACKGROUND_WEIGHT: f64 = 0.4;
/// How many of the next candidates make up the background.
const BACKGROUND: usize = 50;

/// What one logit of the reranker is worth.
const LOGIT_WEIGHT: f64 = 0.04;
/// From this coverage on, the reranker has its full say. A small cross-encoder leans on shared
/// words, and scores an answer that has none as low as it does nonsense.
const RERANKER_COVERAGE: f64 = 0.4;

/// How quickly confidence moves away from one half.
const STEEPNESS: f64 = 8.0;

/// From 0 to 1, given that some branch has a candidate.
pub(super) fn confidence(
    query: &AnalyzedQuery,
    branches: &Branches<'_>,
    model: Option<&ModelProfile>,
    best_logit: Option<f32>,
) -> f64 {
    let coverage = if branches.lexical.is_some() { branches.best_coverage() } else { 0.5 };
    let has_rare_code = branches.rare.iter().any(|(id, holders)| id.certain && !holders.is_empty());
    if coverage >= 1.0 || has_rare_code {
        return 1.0;
    }
    // Look-alikes resemble "what is AUTH-999" closely, and none of them answers it.
    let missing = branches.missing_identifiers().len();
    if missing > 0
        && missing == query.identifiers.iter().filter(|id| id.certain).count()
        && !query.has_key_words
    {
        return 0.0;
    }
    let words = COVERAGE_WEIGHT * coverage;
    // A cosine means something only on its model's own scale. Without one, it casts no doubt.
    let margin = model.and_then(|model| similarities(branches.dense(), model)).map_or(
        words,
        |(best, background)| {
            let together = SIMILARITY_WEIGHT * best + words - TOGETHER;
            together.max(best - BACKGROUND_WEIGHT * background - ALONE)
        },
    );
    let say = (coverage / RERANKER_COVERAGE).min(1.0);
    let reranked = best_logit.map_or(0.0, |logit| LOGIT_WEIGHT * say * f64::from(logit));
    1.0 / (1.0 + (-STEEPNESS * (margin + reranked)).exp())
}

/// The best candidate's similarity, and the mean of the next ones. Those that a short list lacks
/// count as unrelated.
fn similarities(dense: &[Candidate], model: &ModelProfile) -> Option<(f64, f64)> {
    let mut scaled = dense.iter().map_while(|candidate| model.similarity(candidate.score));
    Some((scaled.next()?, scaled.take(BACKGROUND).sum::<f64>() / BACKGROUND as f64))
}
