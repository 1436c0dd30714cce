//! How one pipeline or run did on one question.

use std::collections::BTreeMap;
use std::sync::Arc;

use compact_str::CompactString;
use plait_core::fusion::Scored;
use plait_core::response::{Outcome, Response, Route, Timings};
use plait_core::trace::Stage;
use serde::Serialize;

use crate::funnel::{self, Fate};
use crate::judge::{Judge, Spot, overlap};
use crate::metric::Found;
use crate::question::Question;
use crate::searcher::{Asked, Searcher};
use crate::trec::{Run, encode_id};
use crate::{Metric, Plan, Result};

/// How many results of each list the HTML page shows.
const LISTED: usize = 10;

/// How one pipeline or run did on one question.
#[derive(Clone, Debug, Serialize)]
pub struct Observation {
    /// Empty if the question has no judgments to score.
    pub metrics: BTreeMap<Metric, f64>,
    /// The rank of each of the question's judgments.
    pub ranks: Vec<Option<usize>>,
    /// The forbidden documents that were shown.
    pub forbidden_hits: Vec<String>,
    /// How many of the first k results there are, and how many of them have no judgment.
    #[serde(skip)]
    pub(crate) first_k: (usize, usize),
    /// What a search did with its ranking. A run does not say.
    #[serde(flatten)]
    pub delivery: Option<Delivery>,
    #[serde(skip)]
    pub(crate) listed: Vec<Listed>,
    #[serde(skip)]
    pub(crate) ranking: Vec<Scored<CompactString>>,
}

/// What reached the caller.
#[derive(Clone, Debug, Serialize)]
pub struct Delivery {
    /// Whether the search found evidence.
    pub outcome: Outcome,
    /// Which branches ran.
    pub route: Route,
    /// The signal that the outcome was decided on.
    pub confidence: f64,
    /// How long the hits are together.
    pub tokens: usize,
    /// Whether the hits hold all necessary evidence.
    pub complete: bool,
    /// What became of each of the question's judgments that is relevant.
    pub fates: Vec<Option<Fate>>,
    /// The branch whose own list scores higher on the first metric than the final one.
    pub better_branch: Option<Stage>,
    /// Present if the search had the machine to itself.
    #[serde(skip)]
    pub(crate) timings: Option<Timings>,
}

/// A result as the HTML page shows it.
#[derive(Clone, Debug)]
pub(crate) struct Listed {
    pub document: CompactString,
    pub preview: Option<Arc<str>>,
    pub grade: Option<i32>,
    pub delivered: bool,
}

/// What every observation of a report is made with.
pub(crate) struct Observer<'a> {
    pub plan: &'a Plan,
    pub metrics: &'a [Metric],
    pub k: usize,
}

impl Observer<'_> {
    pub fn run(&self, question: &Question, run: &Run) -> Observation {
        let judge = Judge::for_run(question, self.plan.ignore_identical_ids);
        let mut ranking = run.as_trec_eval_ranks(&encode_id(&question.id));
        ranking.retain(|entry| judge.counts(&entry.item));
        let spots = || ranking.iter().map(|entry| Spot::whole(&entry.item));
        let mut observation = self.ranked(&judge, judge.find(spots()), spots());
        let is_shown = |id: &&String| spots().take(self.k).any(|s| s.document == encode_id(id));
        observation.forbidden_hits = question.forbidden.iter().filter(is_shown).cloned().collect();
        observation
    }

    pub fn search(
        &self,
        searcher: &Searcher,
        asked: &Asked,
        response: &Response,
        timed: bool,
    ) -> Result<Observation> {
        let Asked { judge, .. } = asked;
        let ranking: Vec<_> = judge.ranking(response.ranking.iter().map(|c| &c.item)).collect();
        let spots = || ranking.iter().map(|&passage| Spot::from(passage));
        let mut observation = self.ranked(judge, judge.find(spots()), spots());

        let delivered: Vec<_> = funnel::shown(&response.hits).collect();
        for (listed, &passage) in observation.listed.iter_mut().zip(&ranking) {
            let Spot { document, range } = passage.into();
            listed.delivered = delivered
                .iter()
                .any(|s| s.document == document && overlap(&s.range, &range) == range);
            listed.preview = searcher.preview(asked, passage)?;
        }
        let shown: Vec<_> = funnel::shown(&response.near_misses).chain(delivered).collect();
        let is_shown = |id: &&String| shown.iter().any(|spot| spot.document == *id);
        observation.forbidden_hits =
            judge.question.forbidden.iter().filter(is_shown).cloned().collect();
        if self.plan.keep_rankings {
            let documents = response.documents().filter(|c| judge.counts(&c.item.document));
            let entries =
                documents.map(|c| Scored { item: c.item.document.clone(), score: c.score });
            observation.ranking = entries.collect();
        }

        let fates = funnel::fates(judge, &asked.absent, response);
        let tokens = response.hits.iter().map(|hit| searcher.count_tokens(&hit.text));
        let score = observation.metrics.get(&self.metrics[0]);
        observation.delivery = Some(Delivery {
            outcome: response.outcome,
            route: response.route,
            confidence: response.confidence,
            tokens: tokens.sum::<Result<_>>()?,
            complete: judge.question.is_complete(|at| fates[at] == Some(Fate::Delivered)),
            fates,
            better_branch: score.and_then(|&score| self.better_branch(judge, response, score)),
            timings: timed.then(|| timings(asked, response)),
        });
        Ok(observation)
    }

    fn ranked<'s>(
        &self,
        judge: &Judge,
        found: Found,
        results: impl Iterator<Item = Spot<'s>> + Clone,
    ) -> Observation {
        let question = judge.question;
        let metrics = self.metrics.iter().filter(|_| question.is_scored());
        let unjudged = results.clone().take(self.k).filter(|spot| judge.grade(spot).is_none());
        let list = |spot: Spot| Listed {
            document: spot.document.into(),
            preview: None,
            grade: judge.grade(&spot),
            delivered: false,
        };
        let listed = if self.plan.keep_previews { LISTED } else { 0 };
        Observation {
            metrics: metrics.map(|&metric| (metric, metric.score(question, &found))).collect(),
            forbidden_hits: Vec::new(),
            first_k: (found.length.min(self.k), unjudged.count()),
            delivery: None,
            listed: results.take(listed).map(list).collect(),
            ranking: Vec::new(),
            ranks: found.ranks,
        }
    }

    fn better_branch(&self, judge: &Judge, response: &Response, fused: f64) -> Option<Stage> {
        let score = |branch| {
            let found = judge.rank(funnel::passed(response, branch));
            (branch, self.metrics[0].score(judge.question, &found))
        };
        let branches = [Stage::Dense, Stage::Lexical].into_iter();
        let scores = branches.filter(|_| response.route == Route::Hybrid).map(score);
        let (branch, best) = scores.max_by(|a, b| a.1.total_cmp(&b.1))?;
        (best > fused).then_some(branch)
    }
}

/// A question is embedded once, and the time is charged to each search that would have needed it.
fn timings(asked: &Asked, response: &Response) -> Timings {
    let mut timings = response.timings_ms;
    if matches!(response.route, Route::Dense | Route::Hybrid) {
        timings.embed += asked.embed_ms;
        timings.total += asked.embed_ms;
    }
    timings
}
