//! The cross-encoder's stage.

use super::texts::Texts;
use crate::Result;
use crate::fusion::sort_best_first;
use crate::model::Reranker;
use crate::passage::Candidate;

/// The reranker's share in the blend. On its own it does worse than the first stage.
const SHARE: f64 = 0.5;

pub(super) struct Reranked {
    pub best_logit: Option<f32>,
    /// How many passages it could not read to their end.
    pub truncated: usize,
}

/// Reorders the first `window` candidates. Their new scores span the range of their old ones, so
/// they stay above the rest.
pub(super) fn rerank(
    reranker: &dyn Reranker,
    query: &str,
    texts: &Texts<'_>,
    ranking: &mut [Candidate],
    window: usize,
) -> Result<Reranked> {
    let window = window.min(ranking.len());
    let head = &mut ranking[..window];
    let passages = head.iter().map(|candidate| Ok(texts.get(&candidate.item)?.searched().joined()));
    let passages = passages.collect::<Result<Vec<_>>>()?;
    let scores = reranker.score(query, &passages.iter().map(String::as_str).collect::<Vec<_>>())?;

    let logits = || scores.iter().map(|score| score.logit);
    let (best_logit, worst_logit) = (logits().reduce(f32::max), logits().reduce(f32::min));
    if let (Some(best), Some(worst)) = (best_logit, worst_logit)
        && best > worst
    {
        let floor = head[window - 1].score;
        let spread = Some(head[0].score - floor).filter(|&spread| spread > 0.0).unwrap_or(1.0);
        for (candidate, logit) in head.iter_mut().zip(logits()) {
            let rescaled = spread * f64::from((logit - worst) / (best - worst));
            candidate.score = floor + (1.0 - SHARE) * (candidate.score - floor) + SHARE * rescaled;
        }
        sort_best_first(ranking);
    }
    Ok(Reranked { best_logit, truncated: scores.iter().filter(|score| score.truncated).count() })
}
