//! Intervals and paired tests, by Student's t.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The accepted chance of calling any difference in a report significant when there is none.
pub const ALPHA: f64 = 0.05;

/// The mean, or `None` of nothing.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// What a sample says about the mean that it was drawn from.
struct Estimate {
    mean: f64,
    /// The standard error and its distribution, which take two values to know.
    spread: Option<(f64, StudentsT)>,
}

impl Estimate {
    fn of(values: &[f64]) -> Self {
        let mean = mean(values.iter().copied()).unwrap_or_default();
        let count = values.len() as f64;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let error = (squares / (count - 1.0) / count).sqrt();
        Self { mean, spread: StudentsT::new(0.0, 1.0, count - 1.0).ok().map(|t| (error, t)) }
    }

    /// The interval that misses the mean with chance `alpha`, for values from `least` to 1.
    fn interval(&self, alpha: f64, least: f64) -> [f64; 2] {
        let reach =
            self.spread.map_or(f64::INFINITY, |(e, t)| e * t.inverse_cdf(1.0 - alpha / 2.0));
        [(self.mean - reach).max(least), (self.mean + reach).min(1.0)]
    }

    /// The two-sided p-value against a mean of zero.
    fn p_value(&self) -> f64 {
        match self.spread {
            Some((error, t)) if self.mean != 0.0 => 2.0 * t.sf(self.mean.abs() / error),
            _ => 1.0,
        }
    }
}

/// The 95% interval for the mean of scores that run from 0 to 1.
pub fn interval(scores: &[f64]) -> [f64; 2] {
    Estimate::of(scores).interval(ALPHA, 0.0)
}

/// Two systems on the same questions.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// The one with the higher mean.
    pub better: String,
    /// The other.
    pub worse: String,
    /// By how much.
    pub difference: f64,
    /// Where the true difference lies. All of a report's intervals hold together with 95%
    /// confidence (Bonferroni).
    pub interval: [f64; 2],
    /// Of a paired t-test, corrected for all of a report's comparisons (Holm).
    pub p: f64,
    /// Whether `p` is below [`ALPHA`].
    pub significant: bool,
    /// On how many questions `better` scores higher.
    pub wins: usize,
    /// On how many the two score the same.
    pub ties: usize,
    /// On how many it scores lower.
    pub losses: usize,
}

/// Compares every pair of `systems`, each a name and its scores on the same questions. All pairs
/// are tested, because which system is best is only known afterwards.
pub fn compare(systems: &[(&str, Vec<f64>)]) -> Vec<Comparison> {
    let mut ranked: Vec<_> = systems.iter().collect();
    ranked.sort_by(|a, b| b.1.iter().sum::<f64>().total_cmp(&a.1.iter().sum()));
    let pairs = ranked.len() * ranked.len().saturating_sub(1) / 2;
    let mut comparisons = Vec::with_capacity(pairs);
    for (at, (better, high)) in ranked.iter().enumerate() {
        for (worse, low) in &ranked[at + 1..] {
            let gaps: Vec<_> = high.iter().zip(low).map(|(high, low)| high - low).collect();
            let estimate = Estimate::of(&gaps);
            let wins = gaps.iter().filter(|&&gap| gap > 0.0).count();
            let losses = gaps.iter().filter(|&&gap| gap < 0.0).count();
            comparisons.push(Comparison {
                better: (*better).to_owned(),
                worse: (*worse).to_owned(),
                difference: estimate.mean,
                interval: estimate.interval(ALPHA / pairs as f64, -1.0),
                p: estimate.p_value(),
                significant: false,
                wins,
                ties: gaps.len() - wins - losses,
                losses,
            });
        }
    }
    correct_by_holm(&mut comparisons);
    comparisons
}

fn correct_by_holm(comparisons: &mut [Comparison]) {
    let mut rising: Vec<_> = comparisons.iter_mut().collect();
    rising.sort_by(|a, b| a.p.total_cmp(&b.p));
    let mut floor = 0.0;
    for (remaining, comparison) in (1..=rising.len()).rev().zip(rising) {
        comparison.p = (comparison.p * remaining as f64).clamp(floor, 1.0);
        comparison.significant = comparison.p < ALPHA;
        floor = comparison.p;
    }
}
