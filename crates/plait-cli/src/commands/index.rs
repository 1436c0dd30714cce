//! `plait index`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plait::{AddOptions, Index, Report};

use crate::arguments::{Global, Reading};
use crate::output::{Status, count};
use crate::progress;

#[derive(Args)]
pub struct Arguments {
    /// Files and folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The embedder of a new index: a hub name, a folder, `english` or `none`
    #[arg(long)]
    model: Option<String>,
    /// The tenant of documents that name none
    #[arg(long)]
    tenant: Option<String>,
    /// A reader of documents that name none, or '*' for everyone; repeat it for each
    #[arg(long, value_name = "PRINCIPAL")]
    allow: Vec<String>,
    /// Start the ids of files with this, instead of their folder's name
    #[arg(long)]
    prefix: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

impl Arguments {
    pub fn run(self, global: &Global) -> Result<Status> {
        let Self { paths, model, tenant, allow, prefix, reading } = self;
        Index::check_paths(&paths)?;
        let index = match model {
            Some(model) => Index::builder(&global.index).model(model).create()?,
            None => Index::builder(&global.index).create()?,
        };
        let allow = (!allow.is_empty()).then_some(allow);
        let options = AddOptions { tenant, allow, prefix, ..reading.options() };
        let report = progress::add_paths(&index, &paths, options)?;
        global.print(&report, || summary(&report))?;
        Ok(if report.skipped.is_empty() { Status::Done } else { Status::Failed })
    }
}

fn summary(report: &Report) -> String {
    let Report { added, changed, unchanged, removed, embedded, .. } = report;
    let (skipped, passages) = (report.skipped.len(), count(report.passages, "passage"));
    format!(
        "{added} added, {changed} changed, {unchanged} unchanged, {removed} removed, \
         {skipped} skipped ({passages} written, {embedded} embedded)"
    )
}
