//! Chooses settings on one half of the questions, and reports on the other.

mod threshold;

use std::collections::BTreeMap;

use plait::Index;
use plait_core::fusion::Fusion;
use plait_core::query::{Mode, Options};
use plait_core::response::Outcome;
use plait_core::settings::Settings;
use rayon::prelude::*;
use serde::Serialize;

use crate::question::Question;
use crate::report::{Data, Refusals};
use crate::searcher::{Asked, Searcher, check_fit};
use crate::stats::{self, Comparison, mean};
use crate::{Dataset, Error, Metric, Plan, Problem, Result};

/// With fewer judged questions, a choice among dozens of settings would be noise.
const MIN_QUESTIONS: usize = 20;
/// With fewer unanswerable questions, one or two of them would decide when every search refuses.
const MIN_UNANSWERABLE: usize = 10;
/// A setting must gain this much to replace the one in use, so that noise changes little.
const MIN_GAIN: f64 = 0.001;
const CONVEX_SHARES: [u8; 9] = [5, 4, 6, 3, 7, 2, 8, 1, 9];
const RRF_SHARES: [u8; 3] = [5, 3, 7];
const RRF_CONSTANTS: [f64; 3] = [60.0, 20.0, 5.0];
const DEPTHS: [usize; 4] = [20, 50, 100, 300];

/// What tuning chose, and how that does on questions that it did not see.
#[derive(Clone, Debug, Serialize)]
pub struct Tuning<'a> {
    /// The version of plait that made it.
    pub version: &'static str,
    /// The questions. Its seed also decides the halves.
    pub data: Data<'a>,
    /// The index, with its model.
    pub index: plait::Info,
    /// What was maximised.
    pub metric: Metric,
    /// How many settings were tried.
    pub trials: usize,
    /// The settings that tuning started from.
    pub current: Trial,
    /// The settings that it chose.
    pub tuned: Trial,
    /// The two, on the half held out.
    pub comparison: Comparison,
    /// What looks wrong in the data.
    pub warnings: Vec<String>,
}

/// Settings, with how they do on each half.
#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    /// As `plait.toml` holds them.
    pub options: Options,
    /// With the defaults filled in.
    pub settings: Settings,
    /// On the half that the choice was made on.
    pub tuning: Half,
    /// On the other.
    pub held_out: Half,
}

/// How settings do on half of the questions.
#[derive(Clone, Debug, Serialize)]
pub struct Half {
    /// How many questions it has.
    pub questions: usize,
    /// The metric's mean.
    pub score: f64,
    /// How often the answer was not evidence.
    pub refusals: Refusals,
}

/// Chooses the fusion, its weights and constant, and each branch's depth, for the plan's first
/// metric. With enough unanswerable questions, also fits the confidence below which a search
/// refuses. Nothing is written: [`Tuning::save`] does that.
pub fn tune<'a>(dataset: &'a Dataset, index: &Index, plan: &Plan) -> Result<Tuning<'a>> {
    let searcher = Searcher::new(index, dataset, plan)?;
    let judged = dataset.questions.iter().filter(|question| question.is_answerable()).count();
    if judged < MIN_QUESTIONS {
        return Err(Error::Invalid(format!(
            "too few questions to tune on: it takes {MIN_QUESTIONS} with relevant documents, and \
             this set has {judged}; add questions"
        )));
    }
    let current = Options { offset: None, ..searcher.shared };
    let Settings { k, mode, min_confidence, .. } = Settings::resolve(current)?;
    let tuner = Tuner { searcher: &searcher, metric: plan.metrics(k)[0] };
    let is_fused = searcher.has_vectors && matches!(mode, Mode::Auto | Mode::Hybrid);
    // Models load on first use, which is better done once than by every thread.
    searcher.search(&searcher.ask(&dataset.questions[0], true)?, searcher.shared, false)?;
    let ask = |half: Vec<_>| half.into_par_iter().map(|q| searcher.ask(q, true)).collect();
    let [tuning, held_out]: [Result<Vec<_>>; 2] = halves(dataset).map(ask);
    let (tuning, held_out) = (tuning?, held_out?);
    let problems: Vec<_> =
        tuning.iter().chain(&held_out).flat_map(|asked| asked.problems.clone()).collect();
    check_fit(&dataset.questions, &problems)?;
    let mut warnings = dataset.warnings.clone();
    warnings.extend(problems.iter().map(Problem::to_string));

    // The reranker would make each trial slow, and gains from any better first stage.
    let first_stage = Options { rerank: Some(false), ..current };
    let (mut tuned, trials) = tuner.climb(&tuning, first_stage, is_fused)?;
    tuned.rerank = current.rerank;
    match dataset.questions.iter().filter(|question| question.unanswerable).count() {
        0 => {}
        count @ ..MIN_UNANSWERABLE => warnings.push(format!(
            "min_confidence is left as it is: fitting it takes {MIN_UNANSWERABLE} unanswerable \
             questions, and this set has {count}"
        )),
        _ => {
            let answers = tuner.answer(tuning.iter().collect(), tuned)?;
            tuned.min_confidence =
                threshold::fit(&answers, min_confidence).or(current.min_confidence);
        }
    }
    let (current, before) = tuner.trial(current, &tuning, &held_out)?;
    let (tuned, after) = tuner.trial(tuned, &tuning, &held_out)?;
    searcher.check_unchanged()?;

    Ok(Tuning {
        version: env!("CARGO_PKG_VERSION"),
        data: Data::of(dataset),
        metric: tuner.metric,
        trials,
        current,
        tuned,
        comparison: stats::compare(&[("current", before), ("tuned", after)]).remove(0),
        warnings,
        index: searcher.info.clone(),
    })
}

/// Deals the questions into two halves, each with its share of every class.
fn halves(dataset: &Dataset) -> [Vec<&Question>; 2] {
    let mut shuffled: Vec<_> = dataset.questions.iter().collect();
    shuffled.sort_by_key(|q| {
        (q.is_answerable(), q.unanswerable, &q.class, q.lot(dataset.selection.seed))
    });
    [0, 1].map(|first| shuffled.iter().copied().skip(first).step_by(2).collect())
}

/// What one search of one question came to.
struct Answer<'a> {
    question: &'a Question,
    score: Option<f64>,
    outcome: Outcome,
    confidence: f64,
}

struct Tuner<'a> {
    searcher: &'a Searcher<'a>,
    metric: Metric,
}

impl Tuner<'_> {
    /// Improves one group of settings at a time. Every trial is a real search, so that it counts
    /// what routing and the evidence rules do. Also says how many trials there were.
    fn climb(&self, half: &[Asked], start: Options, is_fused: bool) -> Result<(Options, usize)> {
        let scored: Vec<_> = half.iter().filter(|asked| asked.judge.question.is_scored()).collect();
        let score = |options| Ok::<_, Error>(mean_score(&self.answer(scored.clone(), options)?));
        let steps: &[fn(Options) -> Vec<Options>] =
            if is_fused { &[fusions, lexical_depths, dense_depths] } else { &[lexical_depths] };
        let (mut best, mut best_score, mut trials) = (start, score(start)?, 1);
        for step in steps {
            let mut to_beat = best_score + MIN_GAIN;
            for candidate in step(best) {
                let score = score(candidate)?;
                trials += 1;
                if score > to_beat {
                    (best, best_score, to_beat) = (candidate, score, score);
                }
            }
        }
        Ok((best, trials))
    }

    fn answer<'q>(&self, asked: Vec<&Asked<'q>>, options: Options) -> Result<Vec<Answer<'q>>> {
        let answer = |asked: &Asked<'q>| {
            let options = Options { offset: Some(0), ..options };
            let response = self.searcher.search(asked, options, false)?;
            let question = asked.judge.question;
            let found = asked.judge.rank(response.ranking.iter().map(|candidate| &candidate.item));
            let score = question.is_scored().then(|| self.metric.score(question, &found));
            Ok(Answer {
                question,
                score,
                outcome: response.outcome,
                confidence: response.confidence,
            })
        };
        asked.into_par_iter().map(answer).collect()
    }

    /// Also gives the score of each question that was held out.
    fn trial(
        &self,
        options: Options,
        tuning: &[Asked],
        held_out: &[Asked],
    ) -> Result<(Trial, Vec<f64>)> {
        let half = |answers: &[Answer]| Half {
            questions: answers.len(),
            score: mean_score(answers),
            refusals: Refusals::count(answers.iter().map(|a| (a.question, a.outcome))),
        };
        let tuning = half(&self.answer(tuning.iter().collect(), options)?);
        let answers = self.answer(held_out.iter().collect(), options)?;
        let settings = Settings::resolve(options)?;
        let trial = Trial { options, settings, tuning, held_out: half(&answers) };
        Ok((trial, answers.iter().filter_map(|answer| answer.score).collect()))
    }
}

fn mean_score(answers: &[Answer]) -> f64 {
    mean(answers.iter().filter_map(|answer| answer.score)).unwrap_or_default()
}

/// The usual values come first, and so win a tie.
fn fusions(base: Options) -> Vec<Options> {
    let weighted = |fusion, tenths: u8| Options {
        fusion: Some(fusion),
        weights: Some([tenths, 10 - tenths].map(|tenths| f64::from(tenths) / 10.0)),
        ..base
    };
    let rrf = RRF_CONSTANTS.into_iter().flat_map(|constant| {
        RRF_SHARES
            .map(|share| Options { rrf_constant: Some(constant), ..weighted(Fusion::Rrf, share) })
    });
    CONVEX_SHARES.map(|share| weighted(Fusion::Convex, share)).into_iter().chain(rrf).collect()
}

fn lexical_depths(base: Options) -> Vec<Options> {
    DEPTHS.map(|depth| widen(Options { lexical_depth: Some(depth), ..base }, depth)).into()
}

fn dense_depths(base: Options) -> Vec<Options> {
    DEPTHS.map(|depth| widen(Options { dense_depth: Some(depth), ..base }, depth)).into()
}

/// A depth beyond the fusion window would change nothing.
fn widen(options: Options, depth: usize) -> Options {
    let is_cut = Settings::resolve(options).is_ok_and(|settings| settings.window < depth);
    Options { window: if is_cut { Some(depth) } else { options.window }, ..options }
}

impl Tuning<'_> {
    /// Whether the chosen settings do at least as well as the current ones on the half held out.
    pub fn holds_up(&self) -> bool {
        self.tuned.held_out.score >= self.current.held_out.score
    }

    /// Makes the chosen settings the index's own, if they [hold up](Self::holds_up).
    pub fn save(&self, index: &Index) -> Result<()> {
        if self.holds_up() {
            index.save_options(self.tuned.options)?;
        }
        Ok(())
    }

    /// The settings that tuning changed, by their names in `plait.toml`.
    pub fn changes(&self) -> BTreeMap<String, serde_json::Value> {
        let current = serde_json::json!(self.current.options);
        let tuned = serde_json::json!(self.tuned.options);
        let fields = tuned.as_object().into_iter().flatten();
        fields
            .filter(|&(key, value)| current[key] != *value)
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect()
    }
}
