//! Fusion weights that suit one query.
//!
//! Min-max fusion gives each branch's best candidate full marks, however poor it is. So a branch
//! gets more weight the more its best stands out, and BM25 loses weight when no passage holds much
//! of the query, as with a paraphrase or a question in another language.

use super::branches::{Branches, position};
use crate::passage::Candidate;
use crate::settings::ByBranch;

/// How many of the next candidates the best is compared with.
const RUNNERS_UP: usize = 9;
/// From this share of the query's words on, BM25 has its full say.
const AMPLE_COVERAGE: f64 = 0.45;
/// The same, if BM25 missed the passage that is nearest in meaning. That is the mark of a
/// paraphrase, whose words other passages hold by chance.
const AMPLE_AGAINST_MEANING: f64 = 0.6;
/// Neither branch is ever silenced.
const LEAST_TRUST: f64 = 0.05;

/// Weights that add up to 1.
pub(super) fn suit(branches: &Branches<'_>) -> ByBranch<f64> {
    let (coverage, nearest) = (branches.best_coverage(), branches.dense().first());
    let say = match nearest.and_then(|it| position(branches.lexical(), &it.item)) {
        Some(_) => coverage / AMPLE_COVERAGE,
        None => (coverage / AMPLE_AGAINST_MEANING).powi(2),
    };
    let say = say.clamp(LEAST_TRUST, 1.0);
    let (lexical, dense) = (say * trust(branches.lexical()), trust(branches.dense()));
    let lexical = lexical / (lexical + dense);
    ByBranch { lexical, dense: 1.0 - lexical }
}

/// Grows with the best candidate's lead, as a share of the list's spread.
fn trust(list: &[Candidate]) -> f64 {
    let lead = match list {
        [best, rest @ .., worst] if best.score > worst.score => {
            let next = &list[1..=RUNNERS_UP.min(rest.len() + 1)];
            let mean =
                next.iter().map(|candidate| candidate.score).sum::<f64>() / next.len() as f64;
            (best.score - mean) / (best.score - worst.score)
        }
        _ => 1.0,
    };
    (lead + LEAST_TRUST).sqrt()
}
