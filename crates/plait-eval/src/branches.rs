//! What each branch contributes, and how deep it must look.

use plait_core::fusion::{Fuser, Scored};
use plait_core::passage::PassageRef;
use plait_core::query::{Mode, Options};
use plait_core::response::Response;
use plait_core::settings::Settings;
use plait_core::trace::Stage;
use serde::Serialize;

use crate::metric::Measure;
use crate::searcher::{Asked, Searcher};
use crate::stats::mean;
use crate::{Metric, Result};

const DEPTHS: [usize; 7] = [5, 10, 20, 50, 100, 200, 500];
const RECALL: Metric = Metric { measure: Measure::Recall, k: None };

/// Which branches have a piece of evidence within their depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FoundBy {
    /// Each of them.
    Both,
    /// BM25 alone.
    Lexical,
    /// Vectors alone.
    Dense,
    /// None of them.
    Neither,
}

/// The candidates at one depth.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SweepPoint {
    /// How many passages each branch gives, and fusion takes.
    pub depth: usize,
    /// The recall of BM25's list.
    pub lexical: f64,
    /// The recall of the dense list.
    pub dense: f64,
    /// The recall of the two together, which no later stage can pass by reordering.
    pub either: f64,
    /// The report's first metric, after fusing them.
    pub fused: f64,
}

/// What one deep search says about a question's branches.
#[derive(Default)]
pub(crate) struct Probe {
    /// For each judgment that is relevant.
    pub found_by: Vec<Option<FoundBy>>,
    pub sweep: Vec<SweepPoint>,
}

impl Probe {
    pub fn new(searcher: &Searcher, asked: &Asked, metric: Metric) -> Result<Self> {
        let Asked { judge, .. } = asked;
        let question = judge.question;
        let Settings { depth, fusion, .. } = Settings::resolve(searcher.shared)?;
        let deepest = DEPTHS.into_iter().chain([depth.lexical, depth.dense]).max();
        let mode = Some(if asked.has_vector() { Mode::Hybrid } else { Mode::Lexical });
        let rerank = Some(false);
        let options = Options { mode, rerank, depth: deepest, ..Options::default() };
        let response = searcher.search(asked, options.or(searcher.shared), true)?;
        let (lexical, dense) = (list(&response, Stage::Lexical), list(&response, Stage::Dense));

        let in_lexical = judge.find(top(&lexical, depth.lexical)).ranks;
        let in_dense = judge.find(top(&dense, depth.dense)).ranks;
        let found_by = question.judgments.iter().zip(in_lexical.iter().zip(&in_dense));
        let found_by = found_by.map(|(judgment, ranks)| {
            judgment.is_relevant().then_some(match ranks {
                (Some(_), Some(_)) => FoundBy::Both,
                (Some(_), None) => FoundBy::Lexical,
                (None, Some(_)) => FoundBy::Dense,
                (None, None) => FoundBy::Neither,
            })
        });

        let point = |depth| {
            let fuser =
                Fuser { fusion: fusion.method, rrf_constant: fusion.rrf_constant, window: depth };
            let weights = fusion.weights;
            let fused = fuser.fuse(&[(&lexical, weights.lexical), (&dense, weights.dense)]);
            let (lexical, dense) = (top(&lexical, depth), top(&dense, depth));
            SweepPoint {
                depth,
                either: RECALL.score(question, &judge.find(lexical.clone().chain(dense.clone()))),
                lexical: RECALL.score(question, &judge.find(lexical)),
                dense: RECALL.score(question, &judge.find(dense)),
                fused: metric.score(question, &judge.rank(fused.iter().map(|entry| *entry.item))),
            }
        };
        Ok(Self { found_by: found_by.collect(), sweep: DEPTHS.map(point).into() })
    }
}

fn list(response: &Response, branch: Stage) -> Vec<Scored<&PassageRef>> {
    let traces = response.trace.iter().flatten().filter(|trace| trace.stage == branch);
    let candidates = traces.flat_map(|trace| &trace.candidates);
    candidates.map(|traced| Scored { item: &traced.passage, score: traced.score }).collect()
}

fn top<'a>(
    list: &[Scored<&'a PassageRef>],
    depth: usize,
) -> impl Iterator<Item = &'a PassageRef> + Clone {
    list.iter().take(depth).map(|entry| entry.item)
}

/// The mean of the questions' sweeps.
pub(crate) fn mean_sweep(probes: &[Probe]) -> Vec<SweepPoint> {
    let point = |(at, depth): (usize, usize)| {
        let points = probes.iter().filter_map(move |probe| probe.sweep.get(at));
        let average = |field: fn(&SweepPoint) -> f64| mean(points.clone().map(field));
        Some(SweepPoint {
            depth,
            lexical: average(|point| point.lexical)?,
            dense: average(|point| point.dense)?,
            either: average(|point| point.either)?,
            fused: average(|point| point.fused)?,
        })
    };
    DEPTHS.into_iter().enumerate().filter_map(point).collect()
}
