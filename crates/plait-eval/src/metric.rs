//! Ranking metrics, as trec_eval defines them.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::Error;
use crate::question::Question;

/// What a metric measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    /// Normalised discounted cumulative gain, where the gain is the grade.
    Ndcg,
    /// The same, where the gain is 2^grade - 1.
    NdcgExp,
    /// The share of the evidence that is found.
    Recall,
    /// The share of the places that hold evidence.
    Precision,
    /// One over the rank of the first evidence.
    Mrr,
    /// The mean precision at each piece of evidence.
    Map,
    /// Whether any evidence is found.
    Hit,
    /// Whether all necessary evidence is found.
    AllEvidence,
}

const NAMES: [(&str, Measure); 8] = [
    ("ndcg", Measure::Ndcg),
    ("ndcg-exp", Measure::NdcgExp),
    ("recall", Measure::Recall),
    ("precision", Measure::Precision),
    ("mrr", Measure::Mrr),
    ("map", Measure::Map),
    ("hit", Measure::Hit),
    ("all-evidence", Measure::AllEvidence),
];

/// A measure with its cut-off, spelt like `ndcg@10`. From 0 to 1, and higher is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Metric {
    /// What is measured.
    pub measure: Measure,
    /// How far down the ranking. `None` is to its end.
    pub k: Option<usize>,
}

impl Metric {
    /// What is reported unless the user chooses, for a search that delivers `k` hits.
    pub fn defaults(k: usize) -> Vec<Self> {
        use Measure::{AllEvidence, Hit, Map, Mrr, Ndcg, Precision, Recall};
        let mut metrics = vec![(Ndcg, 10), (Mrr, 10), (Map, 100), (Hit, 1), (Precision, k)];
        metrics.extend([(Recall, k), (Recall, k.max(20)), (AllEvidence, k)]);
        metrics.dedup();
        metrics.into_iter().map(|(measure, k)| Self { measure, k: Some(k) }).collect()
    }

    pub(crate) fn score(self, question: &Question, found: &Found) -> f64 {
        let k = self.k.unwrap_or(usize::MAX);
        let within = |at: usize| found.ranks[at].is_some_and(|rank| rank <= k);
        let Gains { ranked, ideal } = Gains::new(question, found);
        let ranked = &ranked[..ranked.partition_point(|&(rank, _)| rank <= k)];
        let Some(&(first, _)) = ranked.first() else { return 0.0 };
        let ndcg = |gain: fn(i32, i32) -> f64| {
            let discount = |(rank, grade)| gain(grade, ideal[0]) / (rank as f64 + 1.0).log2();
            let best: f64 = (1..=k).zip(ideal.iter().copied()).map(discount).sum();
            ranked.iter().copied().map(discount).sum::<f64>() / best
        };
        match self.measure {
            Measure::Ndcg => ndcg(|grade, _| grade.into()),
            // Scaled by the top grade, which cancels out, so that no grade overflows.
            Measure::NdcgExp => ndcg(|grade, top| 2f64.powi(grade - top) - 2f64.powi(-top)),
            Measure::Recall => {
                let evidence = (0..).zip(&question.judgments).filter(|(_, j)| j.is_relevant());
                let hits = evidence.clone().filter(|&(at, _)| within(at));
                hits.count() as f64 / evidence.count() as f64
            }
            Measure::Precision => ranked.len() as f64 / self.k.unwrap_or(found.length) as f64,
            Measure::Mrr => 1.0 / first as f64,
            Measure::Map => {
                let precisions =
                    (1..).zip(ranked).map(|(n, &(rank, _))| f64::from(n) / rank as f64);
                precisions.sum::<f64>() / ideal.len() as f64
            }
            Measure::Hit => 1.0,
            Measure::AllEvidence => f64::from(u8::from(question.is_complete(within))),
        }
    }
}

/// Where a ranking has what was judged.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    /// For each judgment, its rank from 1.
    pub ranks: Vec<Option<usize>>,
    /// How long the ranking is.
    pub length: usize,
}

/// The grades of the evidence: as ranked, and in the best order.
struct Gains {
    ranked: Vec<(usize, i32)>,
    ideal: Vec<i32>,
}

impl Gains {
    fn new(question: &Question, found: &Found) -> Self {
        let (mut ranked, mut ideal) = (Vec::new(), Vec::new());
        for (judgment, rank) in question.judgments.iter().zip(&found.ranks) {
            match rank {
                _ if !judgment.is_relevant() => {}
                Some(rank) => ranked.push((*rank, judgment.grade)),
                None => ideal.push(judgment.grade),
            }
        }
        // Spans that one passage completes count as one result, or a score could pass 1.
        ranked.sort_unstable_by_key(|&(rank, grade)| (rank, -grade));
        ranked.dedup_by_key(|&mut (rank, _)| rank);
        ideal.extend(ranked.iter().map(|&(_, grade)| grade));
        ideal.sort_unstable_by_key(|grade| -grade);
        Self { ranked, ideal }
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (name, k) = text.split_once('@').map_or((text, None), |(name, k)| (name, Some(k)));
        let name = name.trim().to_lowercase().replace('_', "-");
        let measure = NAMES.iter().find(|(known, _)| *known == name);
        match (measure, k.map(|k| k.trim().parse()).transpose()) {
            (Some(&(_, measure)), Ok(k)) if k != Some(0) => Ok(Self { measure, k }),
            _ => Err(Error::Invalid(format!(
                "{text:?} is not a metric; use one of {}, with a cut-off as in recall@20",
                NAMES.map(|(name, _)| name).join(", ")
            ))),
        }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = NAMES.iter().find(|(_, measure)| *measure == self.measure);
        f.write_str(name.expect("every measure has a name").0)?;
        self.k.map_or(Ok(()), |k| write!(f, "@{k}"))
    }
}

impl Serialize for Metric {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
