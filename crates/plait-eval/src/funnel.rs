//! Says which stage of a search lost a piece of evidence.

use plait_core::passage::PassageRef;
use plait_core::response::{Hit, Response};
use plait_core::trace::{Loss, Stage};
use serde::Serialize;

use crate::judge::{Judge, Spot};

/// What became of a piece of evidence, in the order of the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// The index does not hold it.
    NotIndexed,
    /// The caller, the date or a filter hides it.
    NotVisible,
    /// It is within no branch's depth.
    NoBranch,
    /// A branch had it, beyond the fusion window.
    FusionWindow,
    /// It ranked below k.
    BelowK,
    /// It was within k until the reranker moved it.
    Reranking,
    /// It was within k, but the evidence rules or the token budget left no room.
    Assembly,
    /// It would have been a hit, but the outcome was `no_evidence`.
    Refused,
    /// It reached the caller.
    Delivered,
}

impl Fate {
    /// Every fate, in the order of the pipeline.
    pub const ALL: [Self; 9] = [
        Self::NotIndexed,
        Self::NotVisible,
        Self::NoBranch,
        Self::FusionWindow,
        Self::BelowK,
        Self::Reranking,
        Self::Assembly,
        Self::Refused,
        Self::Delivered,
    ];

    /// In a few words.
    pub fn label(self) -> &'static str {
        match self {
            Self::NotIndexed => "not indexed",
            Self::NotVisible => "not visible",
            Self::NoBranch => "in no branch",
            Self::FusionWindow => "cut by window",
            Self::BelowK => "below k",
            Self::Reranking => "reranked out",
            Self::Assembly => "left out",
            Self::Refused => "refused",
            Self::Delivered => "delivered",
        }
    }
}

/// What a traced stage passed on. Nothing, if it did not run.
pub(crate) fn passed(response: &Response, stage: Stage) -> impl Iterator<Item = &PassageRef> {
    let traces = response.trace.iter().flatten().filter(move |trace| trace.stage == stage);
    traces.flat_map(|trace| &trace.candidates).map(|traced| &traced.passage)
}

/// Every place that `hits` show: their own, and those of their copies.
pub(crate) fn shown(hits: &[Hit]) -> impl Iterator<Item = Spot<'_>> {
    hits.iter().flat_map(|hit| {
        let copies = hit.duplicates.iter().map(|copy| (&copy.document, copy.start..copy.end));
        let places = [(&hit.document, hit.start..hit.end)].into_iter().chain(copies);
        places.map(|(document, range)| Spot { document, range })
    })
}

/// The fate of each judgment that is relevant, in a traced response. `absent` holds the fates that
/// were settled before the search.
pub(crate) fn fates(
    judge: &Judge,
    absent: &[Option<Fate>],
    response: &Response,
) -> Vec<Option<Fate>> {
    let stage = |stage| passed(response, stage);
    // The exact branch is not fused: what it contributes goes straight into the ranking.
    let in_branches = judge.find(stage(Stage::Lexical).chain(stage(Stage::Dense))).ranks;
    let fused = match stage(Stage::Fusion).next() {
        Some(_) => judge.find(stage(Stage::Fusion)).ranks,
        None => in_branches.clone(),
    };
    let reranked = judge.find(stage(Stage::Rerank)).ranks;
    let ranked = judge.find(response.ranking.iter().map(|candidate| &candidate.item)).ranks;
    let delivered = judge.find(shown(&response.hits)).ranks;
    let within_k = |rank: Option<usize>| rank.is_some_and(|rank| rank <= response.settings.k);

    let fate = |at: usize| {
        if delivered[at].is_some() {
            return Fate::Delivered;
        }
        let Some(rank) = ranked[at] else {
            return if in_branches[at].is_some() { Fate::FusionWindow } else { Fate::NoBranch };
        };
        match why_dropped(response, &response.ranking[rank - 1].item) {
            Some(Loss::BelowK) if within_k(reranked[at].or(fused[at])) => Fate::Assembly,
            Some(Loss::BelowK) if within_k(fused[at]) => Fate::Reranking,
            Some(Loss::BelowK) => Fate::BelowK,
            Some(Loss::OverBudget) => Fate::Assembly,
            _ if response.hits.is_empty() => Fate::Refused,
            _ => Fate::Assembly,
        }
    };
    let judgments = judge.question.judgments.iter().enumerate();
    judgments.map(|(at, j)| j.is_relevant().then(|| absent[at].unwrap_or(fate(at)))).collect()
}

fn why_dropped(response: &Response, passage: &PassageRef) -> Option<Loss> {
    let assembly = response.trace.iter().flatten().find(|trace| trace.stage == Stage::Assembly)?;
    assembly.dropped.iter().find(|dropped| dropped.passage == *passage).map(|dropped| dropped.why)
}
