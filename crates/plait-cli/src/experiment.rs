//! The flags that `plait eval` and `plait tune` share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use plait::{Index, Options, Timestamp};
use plait_eval::{Dataset, Plan, Selection};

use crate::arguments::{DEFAULT_INDEX, Global, Ranking, Who};
use crate::corpus::Corpus;
use crate::output::{self, Status};

/// A data set that fits its index badly should not bury the report.
const MAX_WARNINGS_SHOWN: usize = 10;

/// The questions, the documents, and what all searches share.
#[derive(Args)]
#[command(about = None)]
pub struct Experiment {
    /// A BEIR folder, a file of questions (TOML or JSON Lines), TREC topics, or qrels alone
    #[arg(required = true)]
    pub dataset: Option<PathBuf>,
    /// The judgments, if they stand in a file of their own
    #[arg(long, value_name = "FILE")]
    qrels: Option<PathBuf>,
    /// Which of a BEIR folder's qrels to use [default: test]
    #[arg(long, value_name = "NAME", conflicts_with = "qrels")]
    split: Option<String>,
    /// Use only this many questions, drawn at random
    #[arg(long, value_name = "N")]
    pub sample: Option<usize>,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Leave out a document whose id is the question's own, as ArguAna and Quora need
    #[arg(long)]
    ignore_identical_ids: bool,
    /// How many hits each search delivers [default: 5]
    #[arg(short, value_name = "N")]
    k: Option<usize>,
    /// A condition on every search, as in `plait search`
    #[arg(long, value_name = "CONDITION")]
    filter: Vec<String>,
    /// A preference of every search, as in `plait search`
    #[arg(long, value_name = "CONDITION")]
    prefer: Vec<String>,
    /// When the questions that name no date are asked [default: now]
    #[arg(long, value_name = "DATE", value_parser = plait::parse_time)]
    as_of: Option<Timestamp>,
    #[command(flatten)]
    who: Who,
    #[command(flatten)]
    ranking: Ranking,
    #[command(flatten)]
    pub corpus: Corpus,
}

impl Experiment {
    pub fn dataset(&self) -> plait_eval::Result<Dataset> {
        let Self { sample, seed, .. } = *self;
        let (qrels, split) = (self.qrels.clone(), self.split.clone());
        let path = self.dataset.as_deref().expect("only --draft goes without a data set");
        Dataset::read(path, &Selection { qrels, split, sample, seed })
    }

    pub fn plan(&self) -> Plan {
        Plan {
            options: Options { k: self.k, ..self.ranking.options() },
            filter: self.filter.clone(),
            prefer: self.prefer.clone(),
            as_of: self.as_of,
            caller: self.who.caller(),
            ignore_identical_ids: self.ignore_identical_ids,
            ..Plan::default()
        }
    }

    /// The index, and the status to end with if nothing else goes wrong.
    pub fn open(&self, global: &Global, dataset: &Dataset) -> Result<(Index, Status)> {
        dataset.check_searchable()?;
        // The default index may lie there for any reason, but another was chosen.
        let is_chosen = global.index != Path::new(DEFAULT_INDEX) && Index::exists(&global.index)?;
        self.corpus.open(global, dataset.corpus.as_deref().filter(|_| !is_chosen))
    }
}

pub fn warn(warnings: &[String]) {
    warnings.iter().take(MAX_WARNINGS_SHOWN).for_each(|warning| output::warning(warning));
    if let more @ 1.. = warnings.len().saturating_sub(MAX_WARNINGS_SHOWN) {
        output::warning(&format!("{more} more are not shown; --json lists them all"));
    }
}
