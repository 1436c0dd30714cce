//! Which pipeline to run.

use serde::Serialize;

use super::Column;
use crate::Metric;
use crate::stats::{Comparison, mean};

/// Below this, a few equal scores make a t-test look surer than it is.
const MIN_QUESTIONS: usize = 20;
/// "Not significantly worse" says nothing while the true loss could be larger than this.
const MARGIN: f64 = 0.05;

/// The smallest pipeline that is not significantly worse than the best.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Recommendation {
    /// Its name. `None` if there are too few questions to tell.
    pub variant: Option<String>,
    /// The one with the highest mean.
    pub best: String,
    /// Why, in a sentence or two.
    pub reason: String,
}

impl Recommendation {
    pub(super) fn new(columns: &[Column], metric: Metric, comparisons: &[Comparison]) -> Self {
        let best = comparisons.first().map_or(&columns[0].name, |first| &first.better);
        let against_best = |column: &Column| {
            comparisons.iter().find(|pair| pair.better == *best && pair.worse == column.name)
        };
        let gap = |column: &Column| against_best(column).map_or(0.0, |pair| pair.difference);
        // Nothing is known of what another engine costs, so it counts as the largest.
        let size = |column: &Column| column.variant.map(|(variant, _)| variant.size()).ok_or(());
        let smallest = columns
            .iter()
            .filter(|column| against_best(column).is_none_or(|pair| !pair.significant))
            .min_by(|a, b| size(a).cmp(&size(b)).then(gap(a).total_cmp(&gap(b))))
            .expect("the best is not worse than itself");

        let scores = smallest.scores(metric);
        let (name, count) = (&smallest.name, scores.len());
        let score = mean(scores).unwrap_or_default();
        let (chosen, reason) = match against_best(smallest) {
            _ if columns.len() == 1 => (true, format!("Only {name} was evaluated.")),
            _ if count < MIN_QUESTIONS => (
                false,
                format!(
                    "Too few questions to tell: a test needs {MIN_QUESTIONS} with judgments, and \
                     this set has {count}."
                ),
            ),
            Some(Comparison { interval: [_, most], .. }) if *most > MARGIN => (
                false,
                format!(
                    "Too few questions to tell: {best} has the best {metric}, and the smaller \
                     {name} could be as good or up to {most:.3} worse. Add questions."
                ),
            ),
            Some(Comparison { difference, interval: [_, most], .. }) => (
                true,
                format!(
                    "Use {name}: it is the smallest pipeline that is not significantly worse than \
                     the best, {best} ({metric} {score:.3} against {:.3}, a loss of at most \
                     {most:.3}).",
                    score + difference
                ),
            ),
            None => {
                let close = columns.iter().filter_map(against_best).filter(|p| !p.significant);
                let close: Vec<_> = close.map(|pair| pair.worse.as_str()).collect();
                let others = match close.join(" or ") {
                    names if names.is_empty() => "and all others are significantly worse".into(),
                    names => format!("though it is not significantly better than {names}"),
                };
                (true, format!("Use {name}: it has the best {metric} ({score:.3}), {others}."))
            }
        };
        Self { variant: chosen.then(|| name.clone()), best: best.clone(), reason }
    }
}
