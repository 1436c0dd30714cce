//! Reading, writing and fusing TREC runs.

use std::num::NonZeroUsize;

use plait_core::fusion::Fusion;
use plait_eval::trec::{Method, Run, fuse, write_ranking};
use plait_eval::{Plan, evaluate};
use proptest::prelude::*;

use crate::fixture::{Folder, assert_says};

const RRF: Method = Method { fusion: Fusion::Rrf, rrf_constant: None, window: None, weights: None };

fn weighted(weights: &[f64]) -> Method {
    Method { weights: Some(weights.to_vec()), ..RRF }
}

fn parse(text: Vec<u8>) -> Vec<(String, f64)> {
    let cells = |line: &str| {
        let cells: Vec<_> = line.split(' ').collect();
        (cells[2].to_owned(), cells[4].parse().unwrap())
    };
    String::from_utf8(text).unwrap().lines().map(cells).collect()
}

/// Fuses rankings of one question, each a string with a letter for a document.
fn fused(rankings: &[&str], method: Method) -> Vec<(String, f64)> {
    let folder = Folder::new();
    let run = |ranking: &&str| {
        let lines = (0..).zip(ranking.chars()).map(|(at, id)| format!("q Q0 {id} 0 {} t\n", -at));
        folder.run("run", &lines.collect::<String>())
    };
    let runs: Vec<_> = rankings.iter().map(run).collect();
    let mut text = Vec::new();
    fuse(&runs, &method).unwrap().write(&mut text, "fused").unwrap();
    parse(text)
}

fn order(fused: Vec<(String, f64)>) -> String {
    fused.into_iter().map(|(id, _)| id).collect()
}

#[test]
fn fusion_gives_the_worked_cases() {
    assert_eq!(order(fused(&["ABC", "CDA"], RRF)), "ACBD");
    assert_eq!(order(fused(&["AAB", "B"], RRF)), "BA");
    let one = |window| Method { rrf_constant: Some(1.0), window: NonZeroUsize::new(window), ..RRF };
    assert_eq!(order(fused(&["1234", "54312"], one(5))), "14235");
    assert_eq!(order(fused(&["1234", "54312"], one(2))), "1524");
    assert_eq!(order(fused(&["ABC", "CDA"], weighted(&[0.0, 1.0]))), "CDA");
    let convex = fused(&["ABC", "AC"], Method::default());
    assert_eq!(convex, [("A".into(), 1.0), ("B".into(), 0.25), ("C".into(), 0.0)]);
}

#[test]
fn a_long_tie_falls_strictly_and_by_less_than_a_millionth() {
    let lines: String = (0..500).map(|id| format!("q Q0 {id} 0 7 t\n")).collect();
    let runs = [Folder::new().run("run", &lines)];
    let mut text = Vec::new();
    fuse(&runs, &Method::default()).unwrap().write(&mut text, "t").unwrap();
    let scores: Vec<_> = parse(text).into_iter().map(|(_, score)| score).collect();
    assert!(scores.is_sorted_by(|a, b| a > b));
    assert!(scores[0] == 1.0 && scores[499] > 1.0 - 1e-6);
}

#[test]
fn weights_must_fit_the_runs() {
    let runs = [Folder::new().run("run", "q Q0 a 1 1 t")];
    assert_says(fuse(&runs, &weighted(&[1.0, 1.0])).unwrap_err(), &["one weight a run"]);
    assert_says(fuse(&runs, &weighted(&[-1.0])).unwrap_err(), &["0 or more"]);
}

#[test]
fn comments_and_what_follows_the_tag_are_ignored_as_in_trec_eval() {
    let run = Folder::new().run("run", "  # made by bm25\nq Q0 a 1 1 t 12 ms\n");
    assert_eq!(fuse(&[run], &RRF).unwrap().0[0].1[0].item, "a");
}

#[test]
fn a_bad_run_is_refused_with_file_and_line() {
    let folder = Folder::new();
    for (line, cause) in [
        ("q Q0 b 2 t", "not a line"),
        ("q Q0 b c 2 1 t", "%20"),
        ("q Q0 part 3 2 1 t", "%20"),
        ("q Q0 b 2 NaN t", "\"NaN\""),
    ] {
        let error = Run::read(&folder.write("run", format!("q Q0 a 1 1 t\n{line}"))).unwrap_err();
        assert_says(error, &["run:2:", cause]);
    }
    let runs = vec![folder.run("run", "q Q0 a 1 2 t\nr Q0 a 1 2 t\nq Q0 a 2 1 t")];
    let dataset = folder.dataset("qrels", "q 0 a 1").unwrap();
    let error = evaluate(&dataset, None, &Plan { runs, ..Plan::default() }, &|_| {}).unwrap_err();
    assert_says(error, &["run:3:", "on line 1"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn written_scores_fall_even_in_single_precision(
        scores in prop::collection::vec(prop_oneof![Just(0.0), Just(0.5), -30.0..30.0], 1..40),
    ) {
        let mut text = Vec::new();
        write_ranking(&mut text, "q", "t", scores.iter().map(|&score| ("a\u{a0}b c", score))).unwrap();
        let written = parse(text);
        prop_assert_eq!(&written[0], &("a%C2%A0b%20c".to_owned(), scores[0]));
        prop_assert!(written.is_sorted_by(|a, b| a.1 as f32 > b.1 as f32));
    }
}
