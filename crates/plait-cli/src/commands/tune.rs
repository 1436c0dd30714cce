//! `plait tune`

use anyhow::Result;
use clap::Args;
use plait_eval::tune::tune;
use plait_eval::{Metric, Plan, render};

use crate::arguments::Global;
use crate::experiment::{self, Experiment};
use crate::output::Status;

#[derive(Args)]
pub struct Arguments {
    /// What to maximise, as in `plait eval --metrics`
    #[arg(long, value_name = "NAME@K", default_value = "ndcg@10")]
    metric: Metric,
    /// Save the chosen settings, with those given as flags, in the index's plait.toml, unless they
    /// do worse on the questions held out
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    experiment: Experiment,
}

impl Arguments {
    pub fn run(self, global: &Global) -> Result<Status> {
        let dataset = self.experiment.dataset()?;
        let (index, status) = self.experiment.open(global, &dataset)?;
        let plan = Plan { metrics: vec![self.metric], ..self.experiment.plan() };
        let tuning = tune(&dataset, &index, &plan)?;
        experiment::warn(&tuning.warnings);
        let file = plait::config_path(index.location());
        let ending = if !tuning.holds_up() {
            "Nothing was written.".to_owned()
        } else if self.write {
            tuning.save(&index)?;
            format!("Saved in {}.", file.display())
        } else {
            format!("Nothing was written. --write saves the settings in {}.", file.display())
        };
        global.print(&tuning, || render::tuning(&tuning) + &ending)?;
        Ok(status)
    }
}
