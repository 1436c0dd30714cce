//! Rust's side of `benchmarks/operations.py`. The arguments name an index and a model. Each line of
//! input is one call of the library, and is answered with the seconds that it took.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use plait::{
    Access, AddOptions, Caller, Fusion, Index, Options, Query, Report, Role, document_from_json,
};
use plait_eval::trec::{self, Method, Run};
use plait_eval::{Dataset, Plan, Selection};
use serde::Deserialize;

// As in the `plait` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const READER: &str = "group:staff";

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Call {
    Search(Asked),
    Ask(Asked),
    Get { id: String },
    Load { path: PathBuf },
    Add { documents: Vec<serde_json::Value> },
    Delete { ids: Vec<String> },
    Access { ids: Vec<String>, allow: Vec<String> },
    Sync { path: PathBuf },
    Info,
    Check,
    Compact,
    Copy { to: PathBuf },
    Eval { path: PathBuf },
    Tune { path: PathBuf },
    Fuse { runs: Vec<PathBuf>, to: PathBuf },
    Embed { path: PathBuf, model: String },
}

#[derive(Deserialize)]
struct Asked {
    query: String,
    #[serde(default)]
    filter: Vec<String>,
    as_of: Option<String>,
    #[serde(default)]
    explain: bool,
    #[serde(flatten)]
    options: Options,
}

impl Asked {
    fn into_query(self) -> plait::Result<Query> {
        Ok(Query {
            filters: self.filter.iter().map(|it| it.parse()).collect::<plait::Result<_>>()?,
            as_of: self.as_of.as_deref().map(plait::parse_time).transpose()?,
            explain: self.explain,
            options: self.options,
            ..Query::new(self.query)
        })
    }
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let (location, model) = arguments.next().zip(arguments.next()).context("give INDEX MODEL")?;
    let index = Index::builder(location).model(model).access(Access::Restricted).create()?;
    for line in std::io::stdin().lines() {
        let call = serde_json::from_str(&line?)?;
        let started = Instant::now();
        make(call, &index)?;
        println!("{}", started.elapsed().as_secs_f64());
    }
    Ok(())
}

fn make(call: Call, index: &Index) -> Result<()> {
    let caller = Caller::new([READER]);
    let options = AddOptions { allow: Some(vec![READER.into()]), ..Default::default() };
    let plan = || Plan { caller: caller.clone(), ..Default::default() };
    let dataset = |path: PathBuf| Dataset::read(&path, &Selection::default());
    match call {
        Call::Search(asked) => drop(index.search(&asked.into_query()?, &caller)?),
        Call::Ask(asked) => drop(index.ask(&asked.into_query()?, &caller, None)?),
        Call::Get { id } => drop(index.get(&id, &caller)?.context("no such document")?),
        Call::Load { path } | Call::Sync { path } => whole(index.add_paths(&[path], &options)?)?,
        Call::Add { documents } => {
            whole(index.add_records(documents.into_iter().map(document_from_json), &options)?)?;
        }
        Call::Delete { ids } => ensure!(index.delete(&ids, None)?.is_empty()),
        Call::Access { ids, allow } => ensure!(index.set_access(&ids, None, &allow)?.is_empty()),
        Call::Info => drop(index.info()?),
        Call::Check => ensure!(index.check()?.problems.is_empty()),
        Call::Compact => index.compact()?,
        Call::Copy { to } => index.copy_to(to)?,
        Call::Eval { path } => {
            plait_eval::evaluate(&dataset(path)?, Some(index), &plan(), &|_| {})?;
        }
        Call::Tune { path } => drop(plait_eval::tune::tune(&dataset(path)?, index, &plan())?),
        Call::Fuse { runs, to } => {
            let (fusion, mut out) = (Fusion::default(), BufWriter::new(File::create(to)?));
            let method = Method { fusion, rrf_constant: None, window: None, weights: None };
            trec::fuse(&Run::read_all(&runs)?, &method)?.write(&mut out, "plait")?;
            out.flush()?;
        }
        Call::Embed { path, model } => {
            let records = plait::read_queries(&path)?;
            let texts: Vec<_> = records.iter().map(|record| record.text.as_str()).collect();
            plait::load_embedder(&model)?.embed(&texts, Role::Passage)?;
        }
    }
    Ok(())
}

fn whole(report: Report) -> Result<()> {
    ensure!(report.skipped.is_empty(), "{:?}", report.skipped);
    Ok(())
}
