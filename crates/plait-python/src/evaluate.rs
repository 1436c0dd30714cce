//! The calls behind `Index.evaluate` and `Index.tune`.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use plait::Query;
use plait_eval::trec::Run;
use plait_eval::{Dataset, Plan, Selection, render};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments;
use crate::caller::Caller;
use crate::error::Result;
use crate::handle::Handle;
use crate::job::{Effect, Job};
use crate::values::{Keywords, to_text};

/// A report as JSON, as text and as an HTML page.
pub type Rendered = (String, String, String);

/// Which questions are asked, and how.
pub struct Experiment {
    questions: PathBuf,
    selection: Selection,
    runs: Vec<PathBuf>,
    plan: Plan,
}

impl Experiment {
    pub fn read(
        questions: PathBuf,
        caller: Option<&Caller>,
        keywords: &Bound<'_, PyDict>,
    ) -> Result<Self> {
        let keywords = Keywords::new(keywords)?;
        let selection = Selection {
            qrels: keywords.take("qrels")?,
            split: keywords.take("split")?,
            sample: keywords.take("sample")?,
            seed: keywords.take("seed")?.unwrap_or_default(),
        };
        let runs = keywords.take("runs")?.unwrap_or_default();
        let plan = Plan {
            variants: parse_all(&keywords.list("variants")?)?,
            metrics: parse_all(&keywords.list("metrics")?)?,
            filter: keywords.list("filter")?,
            prefer: keywords.list("prefer")?,
            ignore_identical_ids: keywords.take("ignore_identical_ids")?.unwrap_or_default(),
            caller: Arc::unwrap_or_clone(Caller::or_anonymous(caller)),
            ..Plan::default()
        };
        let Query { options, as_of, .. } = arguments::query(&keywords.rest())?;
        Ok(Self { questions, selection, runs, plan: Plan { options, as_of, ..plan } })
    }

    pub fn evaluate(self, handle: Arc<Handle>, progress: &Bound<'_, PyAny>) -> Result<Rendered> {
        Job::run(progress.py(), Effect::Reads, Some(progress), move |job| {
            let dataset = self.dataset()?;
            let plan = Plan { runs: Run::read_all(&self.runs)?, keep_previews: true, ..self.plan };
            let tell = |done| job.report(done, Some(dataset.questions.len()), "questions");
            let report = plait_eval::evaluate(&dataset, Some(&*handle.open()?), &plan, &tell)?;
            Ok((to_text(&report), render::report(&report), render::html(&report)))
        })
    }

    /// The result as JSON and as text.
    pub fn tune(
        self,
        handle: Arc<Handle>,
        save: bool,
        progress: &Bound<'_, PyAny>,
    ) -> Result<(String, String)> {
        Job::run(progress.py(), Effect::Reads, Some(progress), move |job| {
            let (dataset, index) = (self.dataset()?, handle.open()?);
            let tuning = plait_eval::tune::tune(&dataset, &index, &self.plan)?;
            // A caller who has given up must not find the settings changed later.
            job.checkpoint();
            if save {
                tuning.save(&index)?;
            }
            Ok((to_text(&tuning), render::tuning(&tuning)))
        })
    }

    fn dataset(&self) -> Result<Dataset> {
        let dataset = Dataset::read(&self.questions, &self.selection)?;
        dataset.check_searchable()?;
        Ok(dataset)
    }
}

fn parse_all<T: FromStr<Err = plait_eval::Error>>(names: &[String]) -> Result<Vec<T>> {
    names.iter().map(|name| Ok(name.parse()?)).collect()
}
