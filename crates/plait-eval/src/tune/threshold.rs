//! Fits the confidence below which a search refuses.

use super::Answer;

/// The most answerable questions that may be refused, in percent.
const WRONG_REFUSALS: usize = 2;

/// The threshold that refuses the most unanswerable questions, and at most 2% of the answerable.
/// `None` if the `current` one does as well.
pub(super) fn fit(answers: &[Answer], current: f64) -> Option<f64> {
    let mut answerable: Vec<_> =
        answers.iter().filter(|a| a.question.is_answerable()).map(|a| a.confidence).collect();
    answerable.sort_unstable_by(f64::total_cmp);
    let ceiling = answerable[answerable.len() * WRONG_REFUSALS / 100];

    let unanswerable = answers.iter().filter(|a| a.question.unanswerable).map(|a| a.confidence);
    let last_refused = unanswerable.filter(|&c| c < ceiling).max_by(f64::total_cmp);
    if current <= ceiling && last_refused.is_none_or(|last| last < current) {
        return None;
    }
    let Some(last_refused) = last_refused else { return Some(ceiling) };
    // Any value up to the next answerable question does as well here. Halfway is the safest bet
    // for questions to come.
    let next = answerable.iter().copied().find(|&c| c > last_refused).unwrap_or(ceiling);
    let halfway = last_refused.midpoint(next).max(last_refused.next_up());
    let short = (halfway * 1e3).round() / 1e3;
    Some(if last_refused < short && short <= next { short } else { halfway })
}
