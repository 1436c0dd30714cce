//! `plait search`

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clap::{Args, ValueEnum};
use plait::{
    Caller, Filter, Index, Mode, Options, Outcome, Query, QueryRecord, Response, Timestamp,
};
use rayon::prelude::*;
use serde::Serialize;

use crate::arguments::{self, Global, Ranking, Who};
use crate::corpus::Corpus;
use crate::hits;
use crate::output::{self, Status};

/// How many queries of a file are answered before their results are printed.
const QUERIES_AT_ONCE: usize = 256;

#[derive(Args)]
pub struct Arguments {
    /// The question, as plain text
    #[arg(
        required_unless_present = "queries",
        conflicts_with = "queries",
        allow_hyphen_values = true
    )]
    query: Option<String>,
    /// How many hits to skip first
    #[arg(long, value_name = "N")]
    offset: Option<usize>,
    /// Show whole passages
    #[arg(long)]
    full: bool,
    /// Answer each query of this JSON Lines file
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// How to print the answers to --queries [default: jsonl]
    #[arg(long, requires = "queries")]
    format: Option<Format>,
    #[command(flatten)]
    retrieval: Retrieval,
}

/// What `plait search` and `plait ask` share: where to search, for whom, and how.
#[derive(Args)]
#[command(about = None)]
pub struct Retrieval {
    /// How many hits to give [default: 5]
    #[arg(short, value_name = "N")]
    k: Option<usize>,
    /// Which branches run [default: auto]
    #[arg(long, value_parser = arguments::mode())]
    mode: Option<Mode>,
    /// Search only where metadata has KEY=VALUE, KEY=A|B, KEY!=VALUE, KEY>=3 or KEY<2025-01-01
    #[arg(long = "filter", value_name = "CONDITION")]
    filters: Vec<Filter>,
    /// Among passages that say nearly the same, put first the one with KEY=VALUE
    #[arg(long, value_name = "CONDITION")]
    prefer: Vec<Filter>,
    /// Search the documents in force at this date or time [default: now]
    #[arg(long, value_name = "DATE", value_parser = plait::parse_time)]
    as_of: Option<Timestamp>,
    /// Show what each stage passed on and dropped
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    pub who: Who,
    #[command(flatten)]
    ranking: Ranking,
    #[command(flatten)]
    pub corpus: Corpus,
}

impl Retrieval {
    pub fn query(&self, text: String) -> Query {
        Query {
            filters: self.filters.clone(),
            prefer: self.prefer.clone(),
            as_of: self.as_of,
            explain: self.explain,
            options: Options { k: self.k, mode: self.mode, ..self.ranking.options() },
            ..Query::new(text)
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// One response a line
    Jsonl,
    /// A TREC run of k documents a query
    Trec,
}

#[derive(Serialize)]
struct Answer<'a> {
    query_id: &'a str,
    #[serde(flatten)]
    response: &'a Response,
}

impl Arguments {
    pub fn run(self, global: &Global) -> Result<Status> {
        let (index, indexing) = self.retrieval.corpus.open(global, None)?;
        let mut template = self.retrieval.query(self.query.unwrap_or_default());
        template.options.offset = self.offset;
        let caller = self.retrieval.who.caller();
        let status = if let Some(path) = &self.queries {
            answer_all(&index, path, &template, &caller, self.format.unwrap_or(Format::Jsonl))?
        } else {
            let response = index.search(&template, &caller)?;
            if global.json {
                output::json_line(&mut io::stdout(), &response)?;
            } else {
                response.warnings.iter().for_each(|warning| output::warning(warning));
                hits::print(&mut anstream::stdout().lock(), &template.text, &response, self.full)?;
                if sees_nothing(&response)
                    && (caller.tenant().is_some() || !template.filters.is_empty())
                {
                    output::note("nothing in sight matches; check --tenant, --as and --filter");
                }
            }
            Status::found(response.outcome == Outcome::Evidence)
        };
        Ok(indexing.max(status))
    }
}

/// Whether no branch had even a candidate.
fn sees_nothing(response: &Response) -> bool {
    response.outcome == Outcome::NoEvidence && response.ranking.is_empty()
}

fn answer_all(
    index: &Index,
    path: &Path,
    template: &Query,
    caller: &Caller,
    format: Format,
) -> Result<Status> {
    let answer = |QueryRecord { id, text, vector }: &QueryRecord| -> Result<Vec<u8>> {
        let query = Query { text: text.clone(), vector: vector.clone(), ..template.clone() };
        let blame = |error| anyhow!("query {id}: {error}");
        let mut printed = Vec::new();
        match format {
            Format::Jsonl => {
                let response = &index.search(&query, caller).map_err(blame)?;
                output::json_line(&mut printed, &Answer { query_id: id, response })?;
            }
            Format::Trec => {
                let ranked = index.rank_documents(&query, caller).map_err(blame)?;
                let ranking = ranked.iter().map(|best| (best.item.as_str(), best.score));
                plait_eval::trec::write_ranking(&mut printed, id, "plait", ranking)?;
            }
        }
        Ok(printed)
    };
    let queries = plait::read_queries(path)?;
    if queries.is_empty() {
        bail!("{} holds no query; check what wrote it", path.display());
    }
    let mut out = BufWriter::new(io::stdout().lock());
    for records in queries.chunks(QUERIES_AT_ONCE) {
        for printed in records.par_iter().map(answer).collect::<Vec<_>>() {
            out.write_all(&printed?)?;
        }
    }
    out.flush()?;
    Ok(Status::Done)
}
