//! Fits the confidence below which a search refuses.

use super::Answer;

/// The most answerable questions that may be refused, in percent.
const WRONG_REFUSALS: usize = 2;

/// The threshold that refuses the most unanswerable questions, and at most 2% of the answerable.
pub(super) fn fit(answers: &[Answer]) -> f64 {
    let mut answerable: Vec<_> =
        answers.iter().filter(|a| a.question.is_answerable()).map(|a| a.confidence).collect();
    answerable.sort_unstable_by(f64::total_cmp);
    let ceiling = answerable[answerable.len() * WRONG_REFUSALS / 100];

    let unanswerable = answers.iter().filter(|a| a.question.unanswerable).map(|a| a.confidence);
    let Some(last_refused) = unanswerable.filter(|&c| c < ceiling).max_by(f64::total_cmp) else {
        return 0.0;
    };
    // Any value up to the next answerable question does as well here. Halfway is the safest bet
    // for questions to come.
    let next = answerable.iter().copied().find(|&c| c > last_refused).unwrap_or(ceiling);
    last_refused.midpoint(next).max(last_refused.next_up())
}
