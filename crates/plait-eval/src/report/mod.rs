//! The result of an evaluation. Its JSON is the report's own fields.

mod recommendation;
mod summary;

use std::collections::BTreeMap;
use std::io::{self, Write};

use plait_core::settings::Settings;
use plait_core::time::Timestamp;
use serde::Serialize;

use crate::answers::Answers;
use crate::branches::{FoundBy, Probe, SweepPoint, mean_sweep};
use crate::funnel::Fate;
use crate::observation::{Observation, Observer};
use crate::question::Question;
use crate::stats::{self, Comparison};
use crate::trec::write_ranking;
use crate::{Dataset, FileHash, Metric, Variant};
pub use recommendation::Recommendation;
pub use summary::{Latency, Refusals, Summary};

/// The class of a question that has none, beside others that do.
const NO_CLASS: &str = "unclassified";

/// The result of an evaluation.
#[derive(Clone, Debug, Serialize)]
pub struct Report<'a> {
    /// The version of plait that made it.
    pub version: &'static str,
    /// The questions that it was made from.
    pub data: Data<'a>,
    /// The index that was searched, with its model.
    pub index: Option<plait::Info>,
    /// What all searches had in common.
    pub setup: Setup,
    /// How each variant and each run did.
    pub variants: Vec<VariantReport>,
    /// Each pair of them, on the first metric.
    pub comparisons: Vec<Comparison>,
    /// Which to run.
    pub recommendation: Recommendation,
    /// How much of the evidence each branch has. Empty if there is no dense branch.
    pub found_by: BTreeMap<FoundBy, usize>,
    /// What other depths would give.
    pub sweep: Vec<SweepPoint>,
    /// How good the answers are, if [`evaluate_answers`](crate::answers::evaluate_answers) ran too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<Answers<'a>>,
    /// What looks wrong in the data.
    pub warnings: Vec<String>,
    /// Each question's own results.
    pub questions: Vec<QuestionReport<'a>>,
}

/// Which questions a report was made from.
#[derive(Clone, Debug, Serialize)]
pub struct Data<'a> {
    /// The data set's path.
    pub name: &'a str,
    /// Its [`Dataset::fingerprint`].
    pub hash: String,
    /// Its files.
    pub files: &'a [FileHash],
    /// How many questions were used.
    pub questions: usize,
    /// How many of them are marked as a model's work.
    pub model_labelled: usize,
    /// How many were left out for having no judgments.
    pub unjudged_questions: usize,
    /// The size of the sample, if one was drawn.
    pub sample: Option<usize>,
    /// The seed of the draw.
    pub seed: u64,
}

impl<'a> Data<'a> {
    pub(crate) fn of(dataset: &'a Dataset) -> Self {
        Self {
            name: &dataset.name,
            hash: dataset.fingerprint(),
            files: &dataset.files,
            questions: dataset.questions.len(),
            model_labelled: dataset.questions.iter().filter(|it| it.model_labelled).count(),
            unjudged_questions: dataset.unjudged,
            sample: dataset.selection.sample,
            seed: dataset.selection.seed,
        }
    }
}

/// What all of a report's searches had in common.
#[derive(Clone, Debug, Serialize)]
pub struct Setup {
    /// The metrics. The first is the one that is tested.
    pub metrics: Vec<Metric>,
    /// How many hits were delivered.
    pub k: usize,
    /// The variant that a search runs under the index's settings.
    pub in_use: Option<&'static str>,
    /// The date of the questions that have none.
    pub as_of: Option<Timestamp>,
    /// The caller of the questions that have none.
    #[serde(serialize_with = "crate::question::describe")]
    pub caller: Option<plait_core::access::Caller>,
    /// The conditions on every search.
    pub filter: Vec<String>,
    /// The preferences of every search.
    pub prefer: Vec<String>,
    /// Whether a document with the question's own id was left out.
    pub ignore_identical_ids: bool,
}

/// How one variant or run did.
#[derive(Clone, Debug, Serialize)]
pub struct VariantReport {
    /// The variant's name, or that of the run's file.
    pub name: String,
    /// A variant's settings.
    pub settings: Option<Settings>,
    /// A run's file.
    pub run: Option<FileHash>,
    /// Over all questions.
    pub overall: Summary,
    /// The 95% confidence interval of the first metric.
    pub interval: [f64; 2],
    /// Over each class, if the questions have classes.
    pub by_class: BTreeMap<String, Summary>,
    /// How many pieces of evidence met each fate.
    pub funnel: BTreeMap<Fate, usize>,
    /// The questions on which one branch alone scores higher.
    pub worse_than_a_branch: Vec<String>,
    /// By stage, in milliseconds.
    pub latency_ms: BTreeMap<&'static str, Latency>,
}

/// One question's results.
#[derive(Clone, Debug, Serialize)]
pub struct QuestionReport<'a> {
    /// The question.
    #[serde(flatten)]
    pub question: &'a Question,
    /// Which branches have each of its judgments that is relevant.
    pub found_by: Vec<Option<FoundBy>>,
    /// In the order of [`Report::variants`].
    pub results: Vec<Observation>,
}

/// A variant or a run, with an observation for each question.
pub(crate) struct Column {
    pub name: String,
    pub variant: Option<(Variant, Settings)>,
    pub run: Option<FileHash>,
    pub observations: Vec<Observation>,
}

/// What searching showed about the index itself.
pub(crate) struct Snapshot {
    pub info: plait::Info,
    pub as_of: Timestamp,
    pub in_use: Variant,
    pub has_vectors: bool,
    pub probes: Vec<Probe>,
}

impl<'a> Report<'a> {
    pub(crate) fn new(
        dataset: &'a Dataset,
        observer: &Observer,
        columns: Vec<Column>,
        snapshot: Option<Snapshot>,
        warnings: Vec<String>,
    ) -> Self {
        let (plan, metric) = (observer.plan, observer.metrics[0]);
        let scores: Vec<_> = columns.iter().map(|c| (c.name.as_str(), c.scores(metric))).collect();
        let comparisons = stats::compare(&scores);
        let recommendation = Recommendation::new(&columns, metric, &comparisons);
        let variants = columns.iter().map(|column| column.report(dataset, metric)).collect();

        let probes = snapshot.as_ref().map_or(&[][..], |snapshot| &snapshot.probes);
        let has_vectors = snapshot.as_ref().is_some_and(|snapshot| snapshot.has_vectors);
        let mut observations: Vec<_> =
            columns.into_iter().map(|column| column.observations.into_iter()).collect();
        let question = |(at, question): (usize, _)| {
            let probe = probes.get(at).filter(|_| has_vectors);
            let found_by = probe.map(|probe| probe.found_by.clone()).unwrap_or_default();
            let results = observations.iter_mut().filter_map(Iterator::next).collect();
            QuestionReport { question, found_by, results }
        };
        let questions: Vec<_> = dataset.questions.iter().enumerate().map(question).collect();
        Self {
            version: env!("CARGO_PKG_VERSION"),
            data: Data::of(dataset),
            setup: Setup {
                metrics: observer.metrics.to_vec(),
                k: observer.k,
                in_use: snapshot.as_ref().map(|snapshot| snapshot.in_use.name()),
                as_of: snapshot.as_ref().map(|snapshot| snapshot.as_of),
                caller: Some(plan.caller.clone()).filter(|caller| *caller != Default::default()),
                filter: plan.filter.clone(),
                prefer: plan.prefer.clone(),
                ignore_identical_ids: plan.ignore_identical_ids,
            },
            variants,
            comparisons,
            recommendation,
            found_by: tally(questions.iter().flat_map(|question| &question.found_by)),
            sweep: mean_sweep(probes),
            index: snapshot.map(|snapshot| snapshot.info),
            answers: None,
            warnings,
            questions,
        }
    }

    /// Writes the variant at `position` as a TREC run. That takes [`crate::Plan::keep_rankings`].
    pub fn write_run(&self, position: usize, out: &mut impl Write) -> io::Result<()> {
        self.questions.iter().try_for_each(|QuestionReport { question, results, .. }| {
            let ranking = results[position].ranking.iter().map(|e| (e.item.as_str(), e.score));
            write_ranking(out, &question.id, &self.variants[position].name, ranking)
        })
    }
}

impl Column {
    /// `metric` on each question that has a score.
    fn scores(&self, metric: Metric) -> Vec<f64> {
        self.observations.iter().filter_map(|seen| seen.metrics.get(&metric).copied()).collect()
    }

    fn report(&self, dataset: &Dataset, metric: Metric) -> VariantReport {
        let all: Vec<_> = dataset.questions.iter().zip(&self.observations).collect();
        let mut classes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        if dataset.questions.iter().any(|question| question.class.is_some()) {
            for &pair in &all {
                classes.entry(pair.0.class.as_deref().unwrap_or(NO_CLASS)).or_default().push(pair);
            }
        }
        let by_class = classes.into_iter().map(|(class, of)| (class.into(), Summary::of(&of)));
        let deliveries = all.iter().filter_map(|(q, seen)| Some((q, seen.delivery.as_ref()?)));
        let worse = deliveries.clone().filter(|(_, delivery)| delivery.better_branch.is_some());
        let timings: Vec<_> = deliveries.clone().filter_map(|(_, d)| d.timings).collect();
        VariantReport {
            name: self.name.clone(),
            settings: self.variant.map(|(_, settings)| settings),
            run: self.run.clone(),
            overall: Summary::of(&all),
            interval: stats::interval(&self.scores(metric)),
            by_class: by_class.collect(),
            funnel: tally(deliveries.flat_map(|(_, delivery)| &delivery.fates)),
            worse_than_a_branch: worse.map(|(question, _)| question.id.clone()).collect(),
            latency_ms: Latency::by_stage(&timings),
        }
    }
}

fn tally<'a, T: Ord + Copy + 'a>(items: impl Iterator<Item = &'a Option<T>>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for &item in items.flatten() {
        *counts.entry(item).or_default() += 1;
    }
    counts
}
