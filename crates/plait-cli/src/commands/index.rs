//! `plait index`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use clap::Args;
use plait::{Action, AddOptions, ContextWork, Index, Llm, Progress, Report, STDIN, Watch};

use crate::arguments::{Global, Reading};
use crate::llm::LlmFlags;
use crate::output::{self, Status, count};
use crate::progress;

#[derive(Args)]
pub struct Arguments {
    /// Files and folders, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The embedder of a new index: a hub name, a folder, `english`, `none`, or NAME@URL for one
    /// on an OpenAI-compatible server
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
    /// Read standard input as a file of this name, such as report.pdf [default: JSON records]
    #[arg(long, value_name = "NAME")]
    stdin_name: Option<String>,
    /// Have a language model write a context for each passage, which is searched with it
    #[arg(long)]
    contextualize: bool,
    /// List what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Keep running, and sync again whenever files change
    #[arg(long, conflicts_with = "dry_run")]
    watch: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    llm: LlmFlags,
}

impl Arguments {
    pub fn run(self, global: &Global) -> Result<Status> {
        Index::check_paths(&self.paths)?;
        if self.llm.is_given() && !self.contextualize {
            bail!("indexing uses a language model only to write contexts; add --contextualize");
        }
        if self.dry_run {
            return self.rehearse(global);
        }
        if self.watch && self.paths.iter().any(|path| path == Path::new(STDIN)) {
            bail!("standard input cannot be watched; leave out - or --watch");
        }
        let index = global.builder(self.model.as_deref()).create()?;
        if !self.watch {
            return self.sync(&index, global);
        }
        let options = self.options();
        let mut watch = Watch::new(&self.paths, &options);
        self.sync(&index, global)?;
        loop {
            watch.wait();
            match self.sync(&index, global) {
                Err(error) if output::is_broken_pipe(&error) => return Err(error),
                // A drive that has gone may come back.
                Err(error) => output::error(&error.to_string()),
                Ok(_) => {}
            }
        }
    }

    /// If there is no index yet, an empty one in a scratch folder stands in for it.
    fn rehearse(&self, global: &Global) -> Result<Status> {
        if Index::exists(&global.index)? {
            return self.sync(&global.open()?, global);
        }
        let scratch = tempfile::tempdir()?;
        self.sync(&Index::builder(scratch.path()).model(plait::NO_MODEL).create()?, global)
    }

    fn sync(&self, index: &Index, global: &Global) -> Result<Status> {
        let llm = self.contextualize.then(|| self.llm.require(index, "--contextualize"));
        let contexts = llm.transpose()?.map(Arc::new);
        let forecast = contexts.clone().filter(|_| !self.dry_run).map(forecast);
        let options = AddOptions { contexts, forecast, ..self.options() };
        let report = progress::add_paths(index, &self.paths, options)?;
        global.print(&report, || if self.dry_run { plan(&report) } else { summary(&report) })?;
        Ok(Status::succeeded(report.skipped.is_empty()))
    }

    fn options(&self) -> AddOptions {
        AddOptions {
            tenant: self.tenant.clone(),
            allow: (!self.allow.is_empty()).then(|| self.allow.clone()),
            prefix: self.prefix.clone(),
            stdin_name: self.stdin_name.clone(),
            dry_run: self.dry_run,
            ..self.reading.options()
        }
    }
}

/// Says what the contexts will cost, before any is asked for.
fn forecast(llm: Arc<Llm>) -> Progress {
    Box::new(move |report| {
        if let Some(work) = report.contexts.filter(|work| work.written > 0) {
            output::note(&format!("{}, by {} at {}", expected(work), llm.name(), llm.url()));
        }
    })
}

fn expected(ContextWork { written, usage }: ContextWork) -> String {
    let (contexts, read, most) =
        (count(written, "context"), usage.prompt_tokens, usage.completion_tokens);
    format!("{contexts} to write: about {read} tokens to read and up to {most} to write")
}

fn counts(report: &Report) -> String {
    let Report { added, changed, unchanged, removed, .. } = report;
    let skipped = report.skipped.len();
    format!(
        "{added} added, {changed} changed, {unchanged} unchanged, {removed} removed, {skipped} skipped"
    )
}

fn summary(report: &Report) -> String {
    let passages = count(report.passages, "passage");
    let contexts = report.contexts.map_or(String::new(), |ContextWork { written, usage }| {
        format!("\n{} written: {}", count(written, "context"), output::tokens(usage))
    });
    format!("{} ({passages} written, {} embedded){contexts}", counts(report), report.embedded)
}

fn plan(report: &Report) -> String {
    let lines = report.planned.iter().map(|planned| {
        let verb = match planned.action {
            Action::Add => "add",
            Action::Change => "change",
            Action::Remove => "remove",
            Action::Close => "close",
        };
        format!("{verb:6} {}\n", planned.id)
    });
    let lines = lines.chain(report.contexts.map(|work| expected(work) + "\n"));
    format!("{}{} (dry run: nothing was written)", lines.collect::<String>(), counts(report))
}
