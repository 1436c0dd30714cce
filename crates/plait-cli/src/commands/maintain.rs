//! `plait info`, `check`, `compact`, `config`, `copy` and `drop`

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;
use indicatif::{HumanBytes, ProgressBar};
use plait::{CopyProgress, Index, Info};
use serde_json::json;

use crate::arguments::Global;
use crate::hits::name;
use crate::output::{self, Status, count};

#[derive(Args)]
pub struct Copy {
    /// The index's folder or URL
    from: PathBuf,
    /// A folder or URL with no index yet, or with an unfinished copy of this one
    to: PathBuf,
}

#[derive(Args)]
pub struct Config {
    /// Check this file, and make it the index's settings; running servers need a restart
    #[arg(long, value_name = "FILE")]
    set: Option<PathBuf>,
}

pub fn info(global: &Global) -> Result<Status> {
    let index = global.open()?;
    let info = index.info()?;
    let Info { format, access, model, context_model, dimension, counts, bytes, .. } = &info;
    let model = model.as_ref().map(|m| format!("{} (fingerprint {:.12})", m.name, m.fingerprint));
    let rows = [
        ("index", index.location().display().to_string()),
        ("format", format.to_string()),
        ("access", access.map_or("not decided yet".into(), name)),
        ("model", model.unwrap_or_else(|| plait::NO_MODEL.into())),
        ("dimension", dimension.map_or("none".into(), |dimension| dimension.to_string())),
        ("contexts", context_model.clone().unwrap_or_else(|| "none".into())),
        ("tenants", counts.tenants.to_string()),
        ("documents", counts.documents.to_string()),
        ("passages", counts.passages.to_string()),
        ("size", HumanBytes(*bytes).to_string()),
    ];
    global.print(&info, || rows.map(|(key, value)| format!("{key:<10} {value}")).join("\n"))?;
    Ok(Status::Done)
}

pub fn check(global: &Global) -> Result<Status> {
    let report = global.open()?.check()?;
    report.problems.iter().for_each(|problem| output::error(problem));
    global.print(&report, || match (report.problems.len(), report.rebuilt_segments) {
        (0, 0) => "the index is sound".into(),
        (0, rebuilt) => format!("the index is sound; {} rebuilt", count(rebuilt, "derived file")),
        _ => "the index is damaged; restore a backup, or delete and re-add what is named".into(),
    })?;
    Ok(Status::succeeded(report.problems.is_empty()))
}

pub fn compact(global: &Global) -> Result<Status> {
    let index = global.open()?;
    let before = index.info()?.bytes;
    index.compact()?;
    let after = index.info()?.bytes;
    let text = || format!("compacted from {} to {}", HumanBytes(before), HumanBytes(after));
    global.print(&json!({ "bytes_before": before, "bytes_after": after }), text)?;
    Ok(Status::Done)
}

impl Config {
    pub fn run(self, global: &Global) -> Result<Status> {
        if let Some(file) = &self.set {
            let text = std::fs::read_to_string(file).map_err(|error| {
                anyhow!(
                    "cannot read {}: {error}; check the path, and save it as UTF-8",
                    file.display()
                )
            })?;
            Index::set_config(&global.index, &text)?;
        }
        let text = global.open()?.config()?;
        if text.trim().is_empty() && !global.json {
            output::note("the index has no settings of its own; give it some with --set FILE");
        }
        global.print(&json!({ "config": text }), || text.trim_end().to_owned())?;
        Ok(Status::Done)
    }
}

impl Copy {
    pub fn run(self, global: &Global) -> Result<Status> {
        let spinner = ProgressBar::new_spinner();
        Index::open(&self.from)?.copy_with_progress(&self.to, |progress| {
            let CopyProgress { pass, compared, changed } = progress;
            spinner.set_message(format!("pass {pass}: {compared} compared, {changed} written"));
        })?;
        spinner.finish_and_clear();
        let to = Index::display_location(&self.to)?;
        let info = Index::open(&self.to)?.info()?;
        let documents = count(info.counts.documents as usize, "document");
        global.print(&info, || format!("{documents} copied to {to}"))?;
        Ok(Status::Done)
    }
}

pub fn drop(global: &Global) -> Result<Status> {
    Index::destroy(&global.index)?;
    let location = Index::display_location(&global.index)?;
    let text = || format!("dropped the index at {location}");
    global.print(&json!({ "dropped": true }), text)?;
    Ok(Status::Done)
}
