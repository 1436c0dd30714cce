//! Choosing settings.

use plait_core::query::Options;
use plait_eval::Plan;
use plait_eval::tune::tune;
use serde_json::json;

use crate::fixture::{Folder, assert_says, direction, word};
use crate::variants::{circle, questions};

#[test]
fn weight_moves_away_from_a_branch_that_misleads() {
    let folder = Folder::new();
    let index = circle(&folder);
    // The word belongs to a neighbour, and only the direction is right.
    let dataset = questions(&folder, 60, |at| ((at + 20) % 60, at));
    let options = Options { weights: Some([0.8, 0.2]), ..Options::default() };
    let tuning = tune(&dataset, &index, &Plan { options, ..Plan::default() }).unwrap();

    let weights = tuning.tuned.settings.fusion.weights;
    assert!(weights.dense > weights.lexical, "{weights:?}");
    assert_eq!((tuning.tuned.tuning.questions, tuning.tuned.held_out.questions), (30, 30));
    assert!(tuning.current.held_out.score < 0.7);
    assert_eq!(tuning.tuned.held_out.score, 1.0);
    assert!(tuning.comparison.significant && tuning.comparison.better == "tuned");
    assert_eq!(index.options(), Options::default());
}

#[test]
fn settings_that_cannot_be_beaten_stay() {
    let folder = Folder::new();
    let dataset = questions(&folder, 40, |at| (at, at));
    let tuning = tune(&dataset, &circle(&folder), &Plan::default()).unwrap();
    assert!(tuning.changes().is_empty(), "{:?}", tuning.changes());
}

#[test]
fn the_threshold_comes_to_lie_between_answerable_and_unanswerable_questions() {
    let folder = Folder::new();
    let index = circle(&folder);
    let answerable = (0..30).map(|at| {
        json!({"text": word(at), "vector": direction(at as f32 * 6.0), "relevant": format!("d{at}")})
    });
    let unanswerable = (0..30).map(|at| {
        let text = format!("{} lasagne recipe tonight", word(at));
        json!({"text": text, "vector": direction(at as f32 * 6.0 + 3.0), "unanswerable": true})
    });
    let dataset = folder.questions(answerable.chain(unanswerable));
    let options = Options { min_confidence: Some(0.0), ..Options::default() };
    let tuning = tune(&dataset, &index, &Plan { options, ..Plan::default() }).unwrap();
    let (before, after) = (tuning.current.held_out.refusals, tuning.tuned.held_out.refusals);
    assert_eq!((before.right, after.right, after.unanswerable, after.wrong), (0, 15, 15, 0));
}

#[test]
fn a_handful_of_questions_is_refused() {
    let folder = Folder::new();
    let dataset = questions(&folder, 6, |at| (at, at));
    let error = tune(&dataset, &circle(&folder), &Plan::default()).unwrap_err();
    assert_says(error, &["too few questions", "has 6"]);
}

#[test]
fn a_few_unanswerable_questions_leave_the_threshold_alone() {
    let folder = Folder::new();
    let answerable = (0..20).map(|at| json!({"text": word(at), "relevant": format!("d{at}")}));
    let unanswerable = (0..4).map(|_| json!({"text": "lasagne", "unanswerable": true}));
    let dataset = folder.questions(answerable.chain(unanswerable));
    let tuning = tune(&dataset, &circle(&folder), &Plan::default()).unwrap();
    assert_eq!(tuning.tuned.options.min_confidence, None);
    assert_says(&tuning.warnings[0], &["min_confidence", "has 4"]);
}

#[test]
fn settings_that_do_worse_on_the_half_held_out_are_not_saved() {
    let folder = Folder::new();
    let index = circle(&folder);
    // Classes are dealt in turn, so one half has the right words and the other the right directions.
    let dataset = folder.questions((0..40).map(|at| {
        let (text, step) = if at % 2 == 0 { (at + 20, at) } else { (at, at + 20) };
        let (vector, class) = (direction(step as f32 * 6.0), format!("{at:02}"));
        json!({"text": word(text), "vector": vector, "relevant": format!("d{at}"), "class": class})
    }));
    let options = Options { weights: Some([0.8, 0.2]), ..Options::default() };
    let tuning = tune(&dataset, &index, &Plan { options, ..Plan::default() }).unwrap();
    assert!(!tuning.changes().is_empty() && !tuning.holds_up());
    tuning.save(&index).unwrap();
    assert_eq!(index.options(), Options::default());
}
