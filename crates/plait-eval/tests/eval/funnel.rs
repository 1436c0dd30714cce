//! Each test plants one fault, and the funnel must blame its stage.

use plait::Index;
use plait_core::document::Document;
use plait_core::query::Options;
use plait_core::time::parse_time;
use plait_eval::funnel::Fate;
use plait_eval::{Plan, Variant};
use serde_json::{Value, json};

use crate::fixture::{Folder, assert_says, direction, document, mean, search, word};

/// Eight documents that both branches rank in order, for "kelp" at 0 degrees.
fn ladder() -> impl Iterator<Item = Document> {
    (1..=8).map(|rank| {
        let padding: Vec<_> = (0..rank * 3).map(|at| word(rank * 30 + at)).collect();
        document(&format!("d{rank}"), &format!("kelp {}", padding.join(" ")), rank as f32 * 5.0)
    })
}

fn fate(index: &Index, question: Value, variant: Variant, options: Options) -> Fate {
    let dataset = Folder::new().questions([question]);
    let plan = Plan { variants: vec![variant], options, ..Plan::default() };
    let funnel = search(&dataset, index, &plan).variants.remove(0).funnel;
    let [(fate, 1)] = funnel.into_iter().collect::<Vec<_>>()[..] else { panic!("one piece") };
    fate
}

fn fate_on_ladder(evidence: &str, options: Options) -> Fate {
    let folder = Folder::new();
    let question = json!({"text": "kelp", "vector": direction(0.0), "relevant": evidence});
    fate(&folder.index(ladder()), question, Variant::HybridRrf, options)
}

#[test]
fn without_a_fault_the_evidence_is_delivered() {
    assert_eq!(fate_on_ladder("d4", Options::default()), Fate::Delivered);
}

#[test]
fn a_missing_document_is_not_indexed() {
    assert_eq!(fate_on_ladder("d9", Options::default()), Fate::NotIndexed);
}

#[test]
fn a_shallow_depth_leaves_it_in_no_branch() {
    let options = Options { depth: Some(3), ..Options::default() };
    assert_eq!(fate_on_ladder("d4", options), Fate::NoBranch);
}

#[test]
fn a_narrow_window_cuts_it() {
    let options = Options { window: Some(3), ..Options::default() };
    assert_eq!(fate_on_ladder("d4", options), Fate::FusionWindow);
}

#[test]
fn a_small_k_leaves_it_below() {
    assert_eq!(fate_on_ladder("d4", Options { k: Some(3), ..Options::default() }), Fate::BelowK);
}

#[test]
fn a_tight_budget_drops_it_in_assembly() {
    let folder = Folder::new();
    let index = folder.index(ladder());
    let first = index.count_tokens(&ladder().next().unwrap().text).unwrap();
    let options = Options { max_tokens: Some(first), ..Options::default() };
    assert_eq!(fate_on_ladder("d1", options), Fate::Delivered);
    assert_eq!(fate_on_ladder("d4", options), Fate::Assembly);
}

#[test]
fn a_high_threshold_refuses_it() {
    let folder = Folder::new();
    let question = json!({"text": "kelp harvest", "vector": direction(-60.0), "relevant": "d1"});
    let options = Options { min_confidence: Some(1.0), ..Options::default() };
    assert_eq!(fate(&folder.index(ladder()), question, Variant::Auto, options), Fate::Refused);
}

#[test]
fn access_a_date_or_a_filter_makes_it_not_visible() {
    let folder = Folder::new();
    let index = folder.index([Document {
        allow: Some(vec!["group:hr".into()]),
        effective_from: Some(parse_time("2020-01-01").unwrap()),
        metadata: [("region".into(), json!("eu"))].into(),
        ..Document::new("d", "kelp")
    }]);
    for (caller, date, filter, expected) in [
        ("group:hr", "2021-01-01", "region=eu", Fate::Delivered),
        ("group:it", "2021-01-01", "region=eu", Fate::NotVisible),
        ("group:hr", "2019-01-01", "region=eu", Fate::NotVisible),
        ("group:hr", "2021-01-01", "region=us", Fate::NotVisible),
    ] {
        let question =
            json!({"text": "kelp", "relevant": "d", "as": caller, "as_of": date, "filter": filter});
        assert_eq!(fate(&index, question, Variant::Lexical, Options::default()), expected);
    }
}

#[test]
fn the_reranker_is_blamed_for_what_it_moves_out() {
    let folder = Folder::new();
    let index = folder.index([
        Document::new("stuffed", "Quiz words: people, live, many, Berlin, how, socks, live, many."),
        Document::new("answer", "About 3.7 million people live in Berlin, the German capital."),
        Document::new("other", "Paris is known for the bread that people bake there."),
    ]);
    let question = json!({"text": "How many people live in Berlin?", "relevant": "stuffed"});
    let options = Options { k: Some(1), min_confidence: Some(0.0), ..Options::default() };
    assert_eq!(fate(&index, question.clone(), Variant::Auto, options), Fate::Delivered);
    assert_eq!(fate(&index, question, Variant::Rerank, options), Fate::Reranking);
}

#[test]
fn an_unknown_judged_id_is_reported_and_other_questions_score_as_before() {
    let folder = Folder::new();
    let dataset = folder.questions([
        json!({"text": "kelp", "relevant": "d1"}),
        json!({"text": "kelp", "relevant": "d9", "forbidden": "d0"}),
    ]);
    let plan = Plan { variants: vec![Variant::Lexical], ..Plan::default() };
    let report = search(&dataset, &folder.index(ladder()), &plan);
    assert_eq!(mean(&report, 0, "ndcg@10"), 0.5);
    assert_says(&report.warnings[0], &["questions.jsonl:2:", "forbidden \"d0\""]);
    assert_says(&report.warnings[1], &["questions.jsonl:2:", "\"d9\" is not in the index"]);
}

#[test]
fn a_quote_is_found_only_by_the_passages_that_hold_it() {
    let paragraph = |at: usize| (0..60).map(|n| word(at * 60 + n)).collect::<Vec<_>>().join(" ");
    let text = format!("Café {}", (0..16).map(paragraph).collect::<Vec<_>>().join("\n\n"));
    let folder = Folder::new();
    let index = folder.index([Document::new("long", &text)]);
    let fate_of = |asked: String, part: Value| {
        let question = json!({"text": asked, "relevant": part});
        fate(&index, question, Variant::Lexical, Options::default())
    };
    let quote = json!({"document": "long", "quote": format!("{}\n  {}", word(950), word(951))});
    assert_eq!(fate_of(word(950), quote.clone()), Fate::Delivered);
    assert_eq!(fate_of(word(3), quote), Fate::NoBranch);
    assert_eq!(fate_of(word(3), json!({"document": "long", "quote": "kelp"})), Fate::NotIndexed);

    // A span over several passages takes them all.
    let end = text.chars().count();
    let span = json!({"document": "long", "start": end / 2, "end": end});
    assert_eq!(fate_of(word(950), span.clone()), Fate::NoBranch);
    let question = json!({"text": (420..960).step_by(10).map(word).collect::<Vec<_>>().join(" "), "relevant": span});
    let options = Options { k: Some(50), ..Options::default() };
    assert_eq!(fate(&index, question, Variant::Lexical, options), Fate::Delivered);
}
