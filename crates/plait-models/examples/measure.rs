//! plait's side of `benchmarks/embedding.py`: loads a model, then times each request on stdin.
//!
//! Usage: `measure embedder|reranker MODEL`. A request is a JSON line with `queries`, `passages` or
//! both. Its answer is a JSON line with the `seconds` of each call and the `outputs`.

use std::error::Error;
use std::io::stdin;
use std::time::Instant;

use plait_core::model::{Embedder, Reranker, Role};
use plait_models::{LocalEmbedder, LocalReranker};
use serde::{Deserialize, Serialize};

type Outputs = plait_core::Result<Vec<Vec<f32>>>;

#[derive(Deserialize)]
struct Request {
    queries: Vec<String>,
    passages: Vec<String>,
}

#[derive(Default, Serialize)]
struct Answer {
    seconds: Vec<f64>,
    outputs: Vec<Vec<f32>>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [kind, name] if kind == "embedder" => {
            let model = LocalEmbedder::load(name)?;
            serve(|query, passages| {
                let embeddings = match query {
                    Some(query) => model.embed(&[query], Role::Query)?,
                    None => model.embed(passages, Role::Passage)?,
                };
                Ok(embeddings.into_iter().map(|embedding| embedding.vector).collect())
            })
        }
        [kind, name] if kind == "reranker" => {
            let model = LocalReranker::load(name)?;
            serve(|query, passages| {
                let scores = model.score(query.unwrap_or_default(), passages)?;
                Ok(scores.iter().map(|score| vec![score.logit]).collect())
            })
        }
        _ => Err("usage: measure embedder|reranker MODEL".into()),
    }
}

/// Calls `run` once for each query of a request, or once in all if it has none.
fn serve(run: impl Fn(Option<&str>, &[&str]) -> Outputs) -> Result<(), Box<dyn Error>> {
    for line in stdin().lines() {
        let request: Request = serde_json::from_str(&line?)?;
        let passages: Vec<&str> = request.passages.iter().map(String::as_str).collect();
        let mut answer = Answer::default();
        for call in 0..request.queries.len().max(1) {
            let start = Instant::now();
            let outputs = run(request.queries.get(call).map(String::as_str), &passages)?;
            answer.seconds.push(start.elapsed().as_secs_f64());
            answer.outputs.extend(outputs);
        }
        println!("{}", serde_json::to_string(&answer)?);
    }
    Ok(())
}
