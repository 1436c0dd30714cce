//! `plait fuse`

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plait::Fusion;
use plait_eval::trec::{self, Method, Run};
use serde_json::json;

use crate::arguments::{self, Global};
use crate::output::{self, Status};

#[derive(Args)]
pub struct Arguments {
    /// TREC runs, from any engine
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// How the runs are merged [default: convex]
    #[arg(long, value_parser = arguments::fusion())]
    fusion: Option<Fusion>,
    /// Added to each rank under --fusion rrf [default: 60]
    #[arg(long, value_name = "C")]
    rrf_constant: Option<f64>,
    /// How many documents of each ranking are fused [default: all]
    #[arg(long, value_name = "N")]
    window: Option<NonZeroUsize>,
    /// A weight for each run [default: equal]
    #[arg(long, value_name = "W,...", value_delimiter = ',')]
    weights: Option<Vec<f64>>,
}

impl Arguments {
    pub fn run(self, global: &Global) -> Result<Status> {
        let Self { runs, fusion, rrf_constant, window, weights } = self;
        let runs = Run::read_all(&runs)?;
        for run in &runs {
            if let Some(repeat) = &run.repeat {
                output::warning(&repeat.to_string());
            } else if run.questions().next().is_none() {
                output::warning(&format!("{} is empty; check what wrote it", run.file.path));
            }
        }
        let method = Method { fusion: fusion.unwrap_or_default(), rrf_constant, window, weights };
        let fused = trec::fuse(&runs, &method)?;
        let mut out = BufWriter::new(io::stdout().lock());
        if global.json {
            for (question, ranking) in &fused.0 {
                let hits =
                    ranking.iter().map(|hit| json!({"document": hit.item, "score": hit.score}));
                let line = json!({"query_id": question, "hits": hits.collect::<Vec<_>>()});
                output::json_line(&mut out, &line)?;
            }
        } else {
            fused.write(&mut out, "plait")?;
        }
        out.flush()?;
        Ok(Status::Done)
    }
}
