//! Runs, judgments and question files, as far as their scores.

use plait::Fusion;
use plait_eval::trec::{Method, Run, fuse};
use plait_eval::{Dataset, Plan, Selection, evaluate, render};
use proptest::prelude::*;

use crate::mutants::{bytes, config, with_file};

const RUNS: &[&str] =
    &["q1 Q0 a 1 2.5 t\nq1 Q0 b%20c 2 2.5 t\n# c\nq2 Q0 a 1 -1e-3 t\nq2 Q0 d 2 -1e308 t\n"];
const QRELS: &[&str] = &[
    "q1 0 a 2\nq1 0 d 0\nq2 0 d 1\n",
    "Title\nquery-id;corpus-id;score\nq1;\"b c\";1,0\nq2;a;3\n",
];
const TOML: &[&str] = &[
    "[[question]]\nid = 'q1'\ntext = 'x'\nrelevant = ['a', {document = 'd', start = 1, end = 5}]\n\
     [[question]]\nid = 'q2'\ntext = 'y'\nunanswerable = true\nforbidden = ['a']\n",
];
const JSON: &[&str] = &[
    "{\"id\": \"q1\", \"text\": \"x\", \"relevant\": [\"a\"]}\n{\"id\": \"q2\", \"text\": \"y\", \"relevant\": [\"d\"]}",
];

fn judgments() -> impl Strategy<Value = (&'static str, Vec<u8>)> {
    prop_oneof![
        2 => (Just("f.tsv"), bytes(QRELS)),
        1 => (Just("f.toml"), bytes(TOML)),
        1 => (Just("f.jsonl"), bytes(JSON)),
    ]
}

fn run(bytes: &[u8]) -> plait_eval::Result<Run> {
    with_file("f.run", bytes, Run::read)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_fused_run_can_be_read_again(bytes in bytes(RUNS), is_convex: bool) {
        match run(&bytes) {
            Ok(mutant) => {
                let runs = [mutant, run(RUNS[0].as_bytes()).unwrap()];
                let fusion = if is_convex { Fusion::Convex } else { Fusion::Rrf };
                if let Ok(fused) = fuse(&runs, &Method { fusion, ..Method::default() }) {
                    let mut written = Vec::new();
                    fused.write(&mut written, "t").unwrap();
                    prop_assert!(run(&written).unwrap().repeat.is_none());
                }
            }
            Err(error) => prop_assert!(error.to_string().contains("f.run"), "{error}"),
        }
    }

    #[test]
    fn judgments_give_scores_from_0_to_1((name, bytes) in judgments()) {
        let metrics = ["ndcg@10", "ndcg-exp@10", "map@10", "recall@1"].map(|it| it.parse().unwrap());
        let runs = vec![run(RUNS[0].as_bytes()).unwrap()];
        let plan = Plan { runs, metrics: metrics.into(), ..Plan::default() };
        match with_file(name, &bytes, |path| Dataset::read(path, &Selection::default())) {
            Ok(dataset) => {
                let Ok(report) = evaluate(&dataset, None, &plan, &|_| {}) else { return Ok(()) };
                prop_assert!(render::report(&report).contains("ndcg@10"));
                let json = serde_json::to_value(&report).unwrap();
                let scores = json["variants"][0]["overall"]["metrics"].as_object().unwrap().values();
                let is_scored = dataset.questions.iter().any(|question| question.is_scored());
                for score in scores.filter(|_| is_scored) {
                    prop_assert!(score.as_f64().is_some_and(|it| (0.0..=1.0).contains(&it)), "{score}");
                }
            }
            Err(error) => prop_assert!(error.to_string().contains(name), "{error}"),
        }
    }
}
