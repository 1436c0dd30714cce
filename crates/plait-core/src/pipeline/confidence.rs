//! Whether the evidence is there, judged on raw signals. A fused score cannot tell: some passage
//! always comes first.

use super::branches::Branches;
use crate::analysis::AnalyzedQuery;
use crate::model::ModelProfile;

const SIMILARITY_WEIGHT: f64 = 0.75;
const COVERAGE_WEIGHT: f64 = 0.25;
/// What one logit of the reranker is worth.
const LOGIT_WEIGHT: f64 = 0.04;
/// A best logit of this much speaks neither for the evidence nor against it.
const NEUTRAL_LOGIT: f64 = -1.0;
/// The weighted signals at which confidence is one half.
const DOUBT: f64 = 0.62;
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
    // A cosine means something only on its model's own scale. Without one, it casts no doubt.
    let similarity = model.zip(branches.dense().first()).and_then(|(model, best)| {
        let (unrelated, related) = (model.unrelated_similarity, model.related_similarity);
        (related > unrelated)
            .then(|| (best.score - f64::from(unrelated)) / f64::from(related - unrelated))
    });
    let signals = similarity.map_or(DOUBT, |similarity| SIMILARITY_WEIGHT * similarity)
        + COVERAGE_WEIGHT * coverage
        + best_logit.map_or(0.0, |logit| LOGIT_WEIGHT * (f64::from(logit) - NEUTRAL_LOGIT));
    1.0 / (1.0 + (STEEPNESS * (DOUBT - signals)).exp())
}
