//! The cross-encoder's stage.

use super::texts::Texts;
use crate::Result;
use crate::fusion::sort_best_first;
use crate::model::Reranker;
use crate::passage::Candidate;

/// What one logit is worth, as a share of the first stage's range of scores. Logits are not
/// normalised, so a reranker that cannot tell the passages apart, as in a language that it does not
/// read, changes little.
const LOGIT_WORTH: f64 = 0.035;

pub(super) struct Reranked {
    pub best_logit: Option<f32>,
    /// How many passages it could not read to their end.
    pub truncated: usize,
}

/// Adds the reranker's opinion to the scores of the first `window` candidates. Scores only rise, so
/// these stay above the rest.
pub(super) fn rerank(
    reranker: &dyn Reranker,
    query: &str,
    texts: &Texts<'_>,
    ranking: &mut [Candidate],
    window: usize,
) -> Result<Reranked> {
    let score_at = |rank: usize| ranking.get(rank).map_or(0.0, |candidate| candidate.score);
    // A short list does not show how low a poor passage scores.
    let floor = if ranking.len() > window { score_at(ranking.len() - 1) } else { 0.0 };
    let range = Some((score_at(0) - floor).abs()).filter(|&range| range > 0.0).unwrap_or(1.0);

    let window = window.min(ranking.len());
    let head = &mut ranking[..window];
    let passages = head.iter().map(|candidate| Ok(texts.get(&candidate.item)?.searched().joined()));
    let passages = passages.collect::<Result<Vec<_>>>()?;
    let scores = reranker.score(query, &passages.iter().map(String::as_str).collect::<Vec<_>>())?;

    let logits = || scores.iter().map(|score| score.logit);
    let (best_logit, worst) = (logits().reduce(f32::max), logits().fold(f32::MAX, f32::min));
    for (candidate, logit) in head.iter_mut().zip(logits()) {
        candidate.score += LOGIT_WORTH * range * f64::from(logit - worst);
    }
    sort_best_first(ranking);
    Ok(Reranked { best_logit, truncated: scores.iter().filter(|score| score.truncated).count() })
}
