//! plait's side of `benchmarks/search`: one JSON request a line in, one answer a line out. Only
//! calls of the public library are timed.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use plait::{Access, AddOptions, Caller, Document, Fusion, Index, Mode, Query};
use serde::{Deserialize, Serialize};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

// As in the `plait` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
const DIMENSION: usize = 384;
const DEPTH: usize = 100;

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Request {
    /// Does nothing, so that the idle process can be measured.
    Wait,
    Build {
        index: PathBuf,
        corpus: PathBuf,
        passages: usize,
        embed: bool,
    },
    Open {
        index: PathBuf,
    },
    Search {
        mode: Mode,
        k: usize,
        principals: Vec<String>,
        queries: Vec<Asked>,
    },
    Upsert {
        row: usize,
        principals: Vec<String>,
        text: String,
        vector: Vec<f32>,
    },
}

#[derive(Deserialize)]
struct Asked {
    text: String,
    vector: Option<Vec<f32>>,
}

#[derive(Default, Serialize)]
struct Answer {
    /// For each timed call.
    seconds: Vec<f64>,
    /// For each search, its hits.
    rows: Vec<Vec<usize>>,
}

impl Answer {
    fn time<T>(&mut self, call: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = call();
        self.seconds.push(started.elapsed().as_secs_f64());
        result
    }
}

fn main() -> Result<()> {
    let mut opened = None;
    for line in io::stdin().lines() {
        let mut answer = Answer::default();
        match serde_json::from_str(&line?)? {
            Request::Wait => {}
            Request::Build { index, corpus, passages, embed } => {
                let index = Index::builder(index).model(MODEL).access(Access::Restricted);
                answer.time(|| build(&index.create()?, &corpus, passages, embed))?;
            }
            Request::Open { index } => opened = Some(answer.time(|| Index::open(index))?),
            Request::Search { mode, k, principals, queries } => {
                let index = opened.as_ref().ok_or("open an index first")?;
                let caller = Caller::new(principals);
                for Asked { text, vector } in queries {
                    let mut query = Query { vector, ..Query::new(text).k(k).mode(mode) };
                    query.options.depth = Some(DEPTH);
                    query.options.fusion = (mode == Mode::Hybrid).then_some(Fusion::Rrf);
                    let hits = answer.time(|| index.search(&query, &caller).map(|it| it.hits))?;
                    answer.rows.push(hits.iter().flat_map(|hit| hit.document.parse()).collect());
                }
            }
            Request::Upsert { row, principals, text, vector } => {
                let index = opened.as_ref().ok_or("open an index first")?;
                let document = document(row, text, principals, Some(vector));
                check(answer.time(|| index.add([document]))?)?;
            }
        }
        println!("{}", serde_json::to_string(&answer)?);
    }
    Ok(())
}

fn build(index: &Index, corpus: &Path, passages: usize, embed: bool) -> Result<()> {
    let open = |name| File::open(corpus.join(name)).map(|it| BufReader::with_capacity(1 << 16, it));
    let mut vectors = open("vectors.f32")?;
    let rows = open("passages.txt")?.lines().zip(open("readers.txt")?.lines());
    let documents = rows.take(passages).enumerate().map(|(row, (text, readers))| {
        let mut vector = vec![0.0; DIMENSION];
        vectors.read_exact(bytemuck::cast_slice_mut(&mut vector))?;
        let readers = readers?.split(' ').map(Into::into).collect();
        Ok(document(row, text?, readers, (!embed).then_some(vector)))
    });
    let documents = documents.map(|read: io::Result<_>| read.expect("the corpus is readable"));
    check(index.add_with(documents, &AddOptions { chunking: None, ..Default::default() })?)
}

fn document(row: usize, text: String, readers: Vec<String>, vector: Option<Vec<f32>>) -> Document {
    Document { allow: Some(readers), vector, ..Document::new(row.to_string(), text) }
}

fn check(report: plait::Report) -> Result<()> {
    report.skipped.into_iter().next().map_or(Ok(()), |reason| Err(reason.into()))
}
