//! `plait eval`

mod draft;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::Args;
use plait::{Index, LlmOptions};
use plait_eval::answers::{Answers, Models, evaluate_answers};
use plait_eval::trec::Run;
use plait_eval::{Baseline, Dataset, Metric, Plan, Report, Variant, evaluate, render};

use crate::arguments::Global;
use crate::experiment::{Experiment, warn};
use crate::llm::LlmFlags;
use crate::output::{self, Status};
use crate::progress;

#[derive(Args)]
#[command(mut_arg("dataset", |it| it.required(false).required_unless_present("draft")))]
pub struct Arguments {
    /// Which of lexical, dense, hybrid-rrf, hybrid-convex, auto and rerank to run [default: all
    /// but rerank, which --rerank adds; none with --run]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    variants: Vec<Variant>,
    /// Of ndcg, ndcg-exp, recall, precision, mrr, map, hit and all-evidence, as in
    /// ndcg@10,recall@20. The first is tested
    #[arg(long, value_name = "NAME@K,...", value_delimiter = ',')]
    metrics: Vec<Metric>,
    /// Score this TREC run; repeat it for each
    #[arg(long = "run", value_name = "FILE")]
    given_runs: Vec<PathBuf>,
    /// Write the report as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write a TREC run for each variant into this folder
    #[arg(long = "runs", value_name = "DIR")]
    run_folder: Option<PathBuf>,
    /// Exit with 1 on a forbidden hit, or on a figure that is worse than in this --json report
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// How much worse than the baseline's a figure may be
    #[arg(long, value_name = "T", default_value_t = 0.005, requires = "baseline")]
    tolerance: f64,
    /// Also answer the questions as `plait ask` does, and grade the answers. --llm implies it
    #[arg(long)]
    answers: bool,
    /// Have the language model grade the answers, or another on its server
    #[arg(long, num_args = 0..=1, require_equals = true, value_name = "MODEL")]
    judge: Option<Option<String>>,
    /// Write starter questions to review, into the new file DATASET or to standard output. --sample
    /// says how many [default: 30]
    #[arg(long, conflicts_with_all = ["answers", "judge", "given_runs", "html", "run_folder", "baseline"])]
    draft: bool,
    #[command(flatten)]
    experiment: Experiment,
    #[command(flatten)]
    llm: LlmFlags,
}

impl Arguments {
    pub fn run(self, global: &Global) -> Result<Status> {
        if self.draft {
            return draft::run(global, &self.experiment, &self.llm);
        }
        let dataset = self.experiment.dataset()?;
        let baseline = self.baseline.as_deref().map(Baseline::read).transpose()?;
        let plan = Plan {
            variants: self.variants.clone(),
            runs: Run::read_all(&self.given_runs)?,
            metrics: self.metrics.clone(),
            keep_previews: self.html.is_some(),
            keep_rankings: self.run_folder.is_some(),
            ..self.experiment.plan()
        };
        let answers = self.answers || self.judge.is_some() || self.llm.is_given();
        let searches = plan.runs.is_empty() || !plan.variants.is_empty() || answers;
        let opened = searches.then(|| self.experiment.open(global, &dataset)).transpose()?;
        let (index, status) = opened.unzip();

        let mut report = progress::count_to(dataset.questions.len(), |progress| {
            evaluate(&dataset, index.as_ref(), &plan, progress)
        })?;
        if let Some(index) = index.as_ref().filter(|_| answers) {
            let answers = report.answers.insert(self.answer(&dataset, index, &plan)?);
            warn(&answers.warnings);
        }
        warn(&report.warnings);
        // The files and the check come first, so that a reader who leaves early cannot stop them.
        let saved = save(&report, self.html.as_deref(), self.run_folder.as_deref());
        let failures = baseline.map(|baseline| baseline.failures(&report, self.tolerance));
        match global.print(&report, || render::report(&report).trim_end().to_owned()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error.into()),
            _ => saved?,
        }
        let verdict = failures.transpose()?.as_deref().map(announce);
        Ok(status.max(verdict).unwrap_or(Status::Done))
    }

    fn answer<'a>(&self, dataset: &'a Dataset, index: &Index, plan: &Plan) -> Result<Answers<'a>> {
        let writer = match self.judge {
            Some(_) => Some(self.llm.require(index, "--judge")?),
            None => index.llm(&self.llm.options())?,
        };
        let other = self
            .judge
            .clone()
            .flatten()
            .map(|model| index.llm(&LlmOptions { model: Some(model), ..self.llm.options() }));
        let other = other.transpose()?.flatten();
        let judge = other.as_ref().or(writer.as_ref()).filter(|_| self.judge.is_some());
        let models = Models { writer: writer.as_ref(), judge };
        Ok(progress::count_to(dataset.questions.len(), |progress| {
            evaluate_answers(dataset, index, plan, models, progress)
        })?)
    }
}

/// Says how the check against a baseline went.
fn announce(failures: &[String]) -> Status {
    failures.iter().for_each(|failure| output::error(failure));
    if failures.is_empty() {
        output::note("no figure is worse than the baseline's, and nothing forbidden was shown");
    }
    Status::found(failures.is_empty())
}

fn save(report: &Report, html: Option<&Path>, run_folder: Option<&Path>) -> Result<()> {
    if let Some(path) = html {
        write_file(path, |out| out.write_all(render::html(report).as_bytes()))?;
    }
    let Some(folder) = run_folder else { return Ok(()) };
    let mut searched = report.variants.iter().enumerate().filter(|(_, v)| v.run.is_none());
    searched.try_for_each(|(position, variant)| {
        let path = folder.join(format!("{}.trec", variant.name));
        write_file(&path, |out| report.write_run(position, out))
    })
}

fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<()> {
    let write = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        let mut out = BufWriter::new(File::create(path)?);
        fill(&mut out)?;
        out.flush()
    };
    write()
        .map_err(|error| anyhow!("cannot write {}: {error}; choose another path", path.display()))
}
