//! Checking a report against an earlier one.

use plait_eval::{Baseline, Plan, Result, evaluate};
use serde_json::{Value, json};

use crate::fixture::{Folder, assert_says};

const FIRST: &str = "1 Q0 a 1 2 t\n1 Q0 b 2 1 t";
const SECOND: &str = "1 Q0 b 1 2 t\n1 Q0 a 2 1 t";

/// Each side is a question, a run and a metric.
fn check(before: (Value, &str, &str), now: (Value, &str, &str), slack: f64) -> Result<Vec<String>> {
    let folder = Folder::new();
    let [before, now] = [before, now].map(|(question, run, metric)| {
        let (runs, metrics) = (vec![folder.run("run", run)], vec![metric.parse().unwrap()]);
        (folder.questions([question]), Plan { runs, metrics, ..Plan::default() })
    });
    let saved = json!(evaluate(&before.0, None, &before.1, &|_| {})?).to_string();
    let baseline = Baseline::read(&folder.write("baseline.json", saved))?;
    baseline.failures(&evaluate(&now.0, None, &now.1, &|_| {})?, slack)
}

fn question(relevant: &str) -> Value {
    json!({"text": "kelp", "relevant": relevant})
}

#[test]
fn only_a_fall_beyond_the_tolerance_fails() {
    let check = |before, now, slack| {
        check((question("a"), before, "mrr"), (question("a"), now, "mrr"), slack).unwrap()
    };
    assert_eq!(check(FIRST, SECOND, 0.4), ["run: mrr went from 1.0000 to 0.5000"]);
    assert!(check(FIRST, SECOND, 0.5).is_empty());
    assert!(check(FIRST, FIRST, 0.0).is_empty());
    assert!(check(SECOND, FIRST, 0.0).is_empty());
}

#[test]
fn a_forbidden_hit_fails_even_if_the_baseline_had_it() {
    let side = (json!({"text": "kelp", "relevant": "a", "forbidden": "b"}), FIRST, "mrr");
    let failures = check(side.clone(), side, 1.0).unwrap();
    assert_says(&failures[0], &["questions.jsonl:1:", "forbidden \"b\""]);
}

#[test]
fn a_baseline_that_cannot_be_compared_is_an_error() {
    let before = (question("a"), FIRST, "mrr");
    let error = |now| check(before.clone(), now, 0.0).unwrap_err();
    assert_says(error((question("b"), FIRST, "mrr")), &["other questions"]);
    assert_says(error((question("a"), FIRST, "map")), &["has mrr"]);
    let not_a_report = Baseline::read(&Folder::new().write("b.json", "{}"));
    assert_says(not_a_report.unwrap_err(), &["b.json:1:", "--json"]);
}
