//! Runs a plan: every variant and every run on every question.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use plait::Index;
use plait_core::settings::Settings;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::branches::Probe;
use crate::observation::{Observation, Observer};
use crate::question::Question;
use crate::report::{Column, Report, Snapshot};
use crate::searcher::{Searcher, check_fit};
use crate::trec::{Run, encode_id};
use crate::{Dataset, Error, Plan, Problem, Result, Variant};

/// This many questions, spread over the data set, run alone so that their timings are those of an
/// idle machine. The others run in parallel.
const TIMED_QUESTIONS: usize = 100;

/// Searches `index`, if there is one, with each variant of `plan`, and scores the plan's runs.
/// `progress` hears how many questions have been searched.
pub fn evaluate<'a>(
    dataset: &'a Dataset,
    index: Option<&Index>,
    plan: &Plan,
    progress: &(dyn Fn(usize) + Sync),
) -> Result<Report<'a>> {
    if index.is_none() && plan.runs.is_empty() {
        return Err(Error::Invalid("there is nothing to evaluate; give an index or a run".into()));
    }
    let searcher = index.map(|index| Searcher::new(index, dataset, plan)).transpose()?;
    let k = Settings::resolve(searcher.as_ref().map_or(plan.options, |s| s.shared))?.k;
    let metrics = plan.metrics(k);
    let observer = Observer { plan, metrics: &metrics, k };
    let mut warnings = dataset.warnings.clone();

    let (mut columns, mut snapshot) = (Vec::new(), None);
    if let Some(searcher) = searcher {
        let searched;
        (columns, searched) = search(dataset, searcher, &observer, progress, &mut warnings)?;
        snapshot = Some(searched);
    }
    for run in &plan.runs {
        warnings.extend(check_run(dataset, run)?);
        let questions = dataset.questions.par_iter();
        let observations = questions.map(|question| observer.run(question, run)).collect();
        let name = name_run(run, &columns);
        columns.push(Column { name, variant: None, run: Some(run.file.clone()), observations });
    }
    Ok(Report::new(dataset, &observer, columns, snapshot, warnings))
}

/// One question under every variant.
struct Searched {
    observations: Vec<Observation>,
    probe: Probe,
    problems: Vec<Problem>,
}

fn search(
    dataset: &Dataset,
    searcher: Searcher,
    observer: &Observer,
    progress: &(dyn Fn(usize) + Sync),
    warnings: &mut Vec<String>,
) -> Result<(Vec<Column>, Snapshot)> {
    let questions = &dataset.questions;
    let embed = observer.plan.variants != [Variant::Lexical];
    let has_vectors = embed && searcher.has_vectors;
    let variants = choose_variants(observer.plan, &searcher, has_vectors);
    let search_one = |question: &Question, timed: bool| -> Result<Searched> {
        let asked = searcher.ask(question, embed)?;
        let observations = variants.iter().map(|variant| {
            let response = searcher.search(&asked, variant.options(searcher.shared), true)?;
            observer.search(&searcher, &asked, &response, timed)
        });
        let observations = observations.collect::<Result<_>>()?;
        let probe =
            question.is_scored().then(|| Probe::new(&searcher, &asked, observer.metrics[0]));
        let probe = probe.transpose()?.unwrap_or_default();
        Ok(Searched { observations, probe, problems: asked.problems })
    };
    // Models load on first use, which is not a search's cost.
    search_one(&questions[0], false)?;
    let done = AtomicUsize::new(0);
    let results = time_some(questions, |question, timed| {
        let searched = search_one(question, timed);
        progress(done.fetch_add(1, Ordering::Relaxed) + 1);
        searched
    })?;
    let unknown_forbidden = searcher.unknown_forbidden(questions)?;
    searcher.check_unchanged()?;

    let column = |&variant: &Variant| {
        let settings = Settings::resolve(variant.options(searcher.shared))?;
        let (name, variant) = (variant.name().to_owned(), Some((variant, settings)));
        Ok(Column { name, variant, run: None, observations: Vec::new() })
    };
    let mut columns = variants.iter().map(column).collect::<Result<Vec<_>>>()?;
    let (mut probes, mut problems) = (Vec::new(), Vec::new());
    for searched in results {
        for (column, observation) in columns.iter_mut().zip(searched.observations) {
            column.observations.push(observation);
        }
        probes.push(searched.probe);
        problems.extend(searched.problems);
    }
    check_fit(questions, &problems)?;
    warnings.extend(unknown_forbidden.iter().chain(&problems).map(Problem::to_string));
    let in_use = Variant::of(&Settings::resolve(searcher.shared)?);
    let (info, as_of) = (searcher.info, searcher.now);
    Ok((columns, Snapshot { info, as_of, in_use, has_vectors, probes }))
}

fn choose_variants(plan: &Plan, searcher: &Searcher, has_vectors: bool) -> Vec<Variant> {
    let wanted = |variant: &Variant| match variant {
        _ if plan.variants.contains(variant) => true,
        Variant::Rerank if plan.variants.is_empty() => searcher.shared.rerank == Some(true),
        Variant::Rerank => plan.options.rerank == Some(true),
        _ => plan.variants.is_empty() && (has_vectors || !variant.needs_vectors()),
    };
    Variant::ALL.into_iter().filter(wanted).collect()
}

/// Does `work` for each question, telling it whether it runs alone.
fn time_some<T: Send>(
    questions: &[Question],
    work: impl Fn(&Question, bool) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let stride = questions.len().div_ceil(TIMED_QUESTIONS);
    let alone = questions
        .iter()
        .enumerate()
        .map(|(at, question)| (at % stride == 0).then(|| work(question, true)).transpose());
    let alone = alone.collect::<Result<Vec<_>>>()?;
    let all = alone.into_par_iter().zip(questions);
    all.map(|(done, question)| done.map_or_else(|| work(question, false), Ok)).collect()
}

/// Refuses a run that cannot be scored, and says where one does not fit the questions.
fn check_run(dataset: &Dataset, run: &Run) -> Result<Vec<String>> {
    if let Some(repeat) = &run.repeat {
        return Err(repeat.clone().into());
    }
    let path = &run.file.path;
    let scored = dataset.questions.iter().filter(|question| question.is_scored());
    let missing = scored.filter(|question| run.ranking(&encode_id(&question.id)).is_empty());
    let mut warnings = Vec::from_iter(missing.clone().next().map(|Question { id, .. }| {
        let count = missing.count();
        format!("{path}: {id:?} has no results and counts as zero ({count} in all)")
    }));

    if dataset.selection.sample.is_none() {
        let known: FxHashSet<_> = dataset.questions.iter().map(|q| encode_id(&q.id)).collect();
        let mut unknown = run.questions().filter(|id| !known.contains(*id));
        warnings.extend(unknown.next().map(|id| {
            let count = 1 + unknown.count();
            format!("{path}: {id:?} has no judgments and is left out ({count} in all)")
        }));
    }
    if dataset.questions.iter().flat_map(|q| &q.judgments).any(|j| j.part.is_some()) {
        warnings.push(format!("{path}: a run has no offsets, so a span counts as its document"));
    }
    Ok(warnings)
}

/// The file's name, or as much more as sets it apart.
fn name_run(run: &Run, others: &[Column]) -> String {
    let path = &run.file.path;
    let stem = Path::new(path).file_stem().unwrap_or_default().display().to_string();
    let is_free = |name: &String| others.iter().all(|column| column.name != *name);
    let name = [stem, path.clone()].into_iter().find(is_free);
    name.unwrap_or_else(|| format!("{path} ({})", others.len() + 1))
}
