//! Worked cases. `tests/test_oracles.py` compares with pytrec_eval on real runs.

use plait_eval::{Metric, Plan, evaluate};

use crate::fixture::{Folder, assert_close, assert_says, mean};

fn score_with(plan: Plan, qrels: &str, run: &str, metric: &str) -> (f64, Vec<String>) {
    let folder = Folder::new();
    let dataset = folder.dataset("qrels", qrels).unwrap();
    let (runs, metrics) = (vec![folder.run("run", run)], vec![metric.parse().unwrap()]);
    let report = evaluate(&dataset, None, &Plan { runs, metrics, ..plan }, &|_| {}).unwrap();
    (mean(&report, 0, metric), report.warnings)
}

fn score(qrels: &str, run: &str, metric: &str) -> f64 {
    score_with(Plan::default(), qrels, run, metric).0
}

#[test]
fn ties_are_read_by_id_descending_and_ranks_are_ignored() {
    assert_eq!(score("q 0 d1 1", "q Q0 d1 1 0.5 t\nq Q0 d2 2 0.5 t", "mrr"), 0.5);
    assert_eq!(score("q 0 d1 1", "q Q0 d1 1 0 t\nq Q0 d2 2 -0 t", "mrr"), 0.5);
    assert_eq!(score("q 0 d1 1", "q Q0 d1 1 0.50000000001 t\nq Q0 d2 2 0.5 t", "mrr"), 0.5);
}

#[test]
fn gain_is_linear_unless_asked_otherwise() {
    let (qrels, run) = ("q 0 a 2\nq 0 b 1", "q Q0 b 1 2 t\nq Q0 a 2 1 t");
    assert_close(score(qrels, run, "ndcg@10"), 0.8597);
    assert_close(score(qrels, run, "ndcg-exp@10"), 0.7967);
}

#[test]
fn a_document_with_the_questions_id_counts_unless_told_otherwise() {
    assert_eq!(score("7 0 7 1", "7 Q0 7 1 1 t", "mrr"), 1.0);
    let (qrels, run) = ("7 0 8 1", "7 Q0 7 1 2 t\n7 Q0 8 2 1 t");
    assert_eq!(score(qrels, run, "mrr"), 0.5);
    let plan = Plan { ignore_identical_ids: true, ..Plan::default() };
    assert_eq!(score_with(plan, qrels, run, "mrr").0, 1.0);
}

#[test]
fn a_question_without_results_counts_as_zero_in_any_order() {
    for qrels in ["q1 0 a 1\nq2 0 b 1", "q2 0 b 1\nq1 0 a 1"] {
        let (score, warnings) = score_with(Plan::default(), qrels, "q1 Q0 a 1 1 t", "ndcg@10");
        assert_eq!(score, 0.5);
        assert_says(&warnings[0], &["\"q2\" has no results", "1 in all"]);
    }
}

#[test]
fn a_question_without_judgments_is_reported_and_changes_nothing() {
    let run = "q1 Q0 a 1 1 t\nq9 Q0 a 1 1 t";
    let (score, warnings) = score_with(Plan::default(), "q1 0 a 1", run, "map");
    assert_eq!(score, 1.0);
    assert_says(&warnings[0], &["\"q9\" has no judgments"]);
}

#[test]
fn evidence_is_complete_when_one_whole_group_is_found() {
    let folder = Folder::new();
    let questions = r#"[[question]]
        text = "refunds"
        relevant = "background"
        necessary = [["rule", "exception"], ["summary"]]"#;
    let dataset = folder.dataset("q.toml", questions).unwrap();
    for (found, complete) in [
        (["rule", "background", "exception"], 0.0),
        (["exception", "rule", "other"], 1.0),
        (["other", "summary", "rule"], 1.0),
    ] {
        let lines = (0..).zip(found).map(|(at, id)| format!("1 Q0 {id} 0 {} t\n", -at));
        let runs = vec![folder.run("run", &lines.collect::<String>())];
        let plan =
            Plan { runs, metrics: vec!["all-evidence@2".parse().unwrap()], ..Plan::default() };
        let report = evaluate(&dataset, None, &plan, &|_| {}).unwrap();
        assert_eq!(mean(&report, 0, "all-evidence@2"), complete, "{found:?}");
    }
}

#[test]
fn without_groups_all_that_is_relevant_is_necessary() {
    let (qrels, run) = ("q 0 a 1\nq 0 b 2\nq 0 c 0", "q Q0 a 1 3 t\nq Q0 x 2 2 t\nq Q0 b 3 1 t");
    assert_eq!(score(qrels, run, "all-evidence@2"), 0.0);
    assert_eq!(score(qrels, run, "all-evidence@3"), 1.0);
}

#[test]
fn ids_with_spaces_match_their_encoding_in_a_run() {
    assert_eq!(score("q 1\tkb/my notes.md\t1", "q%201 Q0 kb/my%20notes.md 1 1 t", "hit@1"), 1.0);
}

#[test]
fn an_unknown_metric_is_refused_with_the_choices() {
    assert_eq!("nDCG@10".parse::<Metric>().unwrap().to_string(), "ndcg@10");
    for text in ["f1@10", "ndcg@0", "ndcg@ten"] {
        assert_says(text.parse::<Metric>().unwrap_err(), &[text, "all-evidence"]);
    }
}
