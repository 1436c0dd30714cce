//! Variants side by side, and the recommendation.

use plait::Index;
use plait_core::document::Document;
use plait_core::query::Options;
use plait_core::trace::Stage;
use plait_eval::branches::FoundBy;
use plait_eval::report::Refusals;
use plait_eval::{Dataset, Error, Plan, Variant, evaluate};
use serde_json::json;

use crate::fixture::{Folder, assert_says, direction, document, mean, search, word};

const DOCUMENTS: usize = 60;

/// Each document has a word and a direction of its own.
pub fn circle(folder: &Folder) -> Index {
    folder.index((0..DOCUMENTS).map(|at| document(&format!("d{at}"), &word(at), at as f32 * 6.0)))
}

/// A question for each of the first `count` documents. `shape` gives the number of its word and that
/// of its direction.
pub fn questions(folder: &Folder, count: usize, shape: fn(usize) -> (usize, usize)) -> Dataset {
    folder.questions((0..count).map(|at| {
        let (text, step) = shape(at);
        let (text, vector) = (word(text), direction(step as f32 * 6.0));
        let class = ["even", "odd"][at % 2];
        json!({"text": text, "vector": vector, "relevant": format!("d{at}"), "class": class})
    }))
}

fn recommend(count: usize, shape: fn(usize) -> (usize, usize)) -> (Option<String>, String) {
    let folder = Folder::new();
    let dataset = questions(&folder, count, shape);
    let recommendation = search(&dataset, &circle(&folder), &Plan::default()).recommendation;
    (recommendation.variant, recommendation.reason)
}

#[test]
fn the_smallest_pipeline_that_is_good_enough_is_recommended() {
    assert_eq!(recommend(DOCUMENTS, |at| (at, at)).0.unwrap(), "lexical");
    assert_eq!(recommend(DOCUMENTS, |at| (999, at)).0.unwrap(), "dense");
    let (either, _) =
        recommend(DOCUMENTS, |at| if at % 2 == 0 { (at, at + 30) } else { (999, at) });
    assert!(either.unwrap().starts_with("hybrid"));
}

#[test]
fn few_or_inconclusive_questions_recommend_nothing() {
    let (variant, reason) = recommend(5, |at| (at, at));
    assert_eq!(variant, None);
    assert_says(reason, &["Too few questions to tell", "has 5"]);
    let (variant, reason) = recommend(25, |at| (if at < 2 { 999 } else { at }, at));
    assert_eq!(variant, None);
    assert_says(reason, &["Too few questions to tell", "lexical could be"]);
}

#[test]
fn the_report_says_what_each_branch_found_and_where_fusion_did_harm() {
    let folder = Folder::new();
    // Even questions have the right word and a wrong direction, odd ones the reverse.
    let dataset = questions(&folder, 10, |at| if at % 2 == 0 { (at, at + 30) } else { (999, at) });
    let options = Options { depth: Some(5), weights: Some([0.3, 0.7]), ..Options::default() };
    let report = search(&dataset, &circle(&folder), &Plan { options, ..Plan::default() });
    assert_eq!(report.found_by, [(FoundBy::Lexical, 5), (FoundBy::Dense, 5)].into());

    let [lexical, _, rrf, ..] = &report.variants[..] else { panic!("five variants") };
    let hit = "hit@1".parse().unwrap();
    assert_eq!(["even", "odd"].map(|class| lexical.by_class[class].metrics[&hit]), [1.0, 0.0]);
    assert_eq!(rrf.worse_than_a_branch, ["1", "3", "5", "7", "9"]);
    let delivery = report.questions[0].results[2].delivery.as_ref().unwrap();
    assert_eq!(delivery.better_branch, Some(Stage::Lexical));
    assert!(rrf.latency_ms["total"].p95 >= rrf.latency_ms["dense"].p50);

    let (shallow, deep) = (report.sweep[0], report.sweep[6]);
    assert_eq!((shallow.depth, shallow.lexical, shallow.dense, shallow.either), (5, 0.5, 0.5, 1.0));
    assert_eq!((deep.lexical, deep.dense), (0.5, 1.0));
    assert_eq!(shallow.fused, mean(&report, 3, "ndcg@10"));
}

#[test]
fn refusals_forbidden_hits_and_unjudged_hits_are_counted() {
    let folder = Folder::new();
    let texts = [("a", "kelp farm"), ("b", "kelp forest floor"), ("c", "rye")];
    let index = folder.index(texts.map(|(id, text)| Document::new(id, text)));
    let dataset = folder.questions([
        json!({"text": "kelp", "relevant": "a", "forbidden": ["b", "c"]}),
        json!({"text": "lasagne", "relevant": "c"}),
        json!({"text": "lasagne", "unanswerable": true}),
        json!({"text": "pizza", "unanswerable": true}),
        json!({"text": "rye", "unanswerable": true}),
    ]);
    let report = search(&dataset, &index, &Plan::default());
    let names: Vec<_> = report.variants.iter().map(|variant| &variant.name).collect();
    assert_eq!(names, ["lexical", "auto"]);
    let overall = &report.variants[1].overall;
    let refusals = Refusals { right: 2, unanswerable: 3, wrong: 1, answerable: 2 };
    assert_eq!(overall.refusals, Some(refusals));
    assert_eq!((overall.forbidden_hits, overall.unjudged), (1, Some(0.5)));
    assert_eq!((overall.complete, mean(&report, 1, "ndcg@10")), (Some(0.5), 0.5));
    let tokens: usize = texts.iter().map(|(_, text)| index.count_tokens(text).unwrap()).sum();
    assert_eq!(overall.tokens, Some(tokens as f64 / 5.0));
}

#[test]
fn a_write_during_the_evaluation_is_an_error() {
    let folder = Folder::new();
    let (index, dataset) = (circle(&folder), questions(&folder, 3, |at| (at, at)));
    let write = |_| drop(index.add([document("new", "kelp", 0.0)]).unwrap());
    let result = evaluate(&dataset, Some(&index), &Plan::default(), &write);
    assert!(matches!(result, Err(Error::IndexChanged)));
}

#[test]
fn a_question_that_needs_a_caller_is_named() {
    let folder = Folder::new();
    let index = folder.index([Document { allow: Some(vec![]), ..Document::new("d", "kelp") }]);
    let dataset = folder.questions([json!({"text": "kelp", "relevant": "d"})]);
    let plan = Plan { variants: vec![Variant::Lexical], ..Plan::default() };
    let error = evaluate(&dataset, Some(&index), &plan, &|_| {}).unwrap_err();
    assert_says(error, &["questions.jsonl:1:", "--as"]);
}
