//! Fusion, against worked cases and exact fractions.

use plait_core::fusion::{Fuser, Fusion, Scored};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn ranked<T>(items: impl IntoIterator<Item = T>) -> Vec<Scored<T>> {
    (0..).zip(items).map(|(rank, item)| Scored { item, score: -f64::from(rank) }).collect()
}

/// Each character is an item.
fn rrf(lists: [&str; 2], rrf_constant: f64, window: usize) -> (String, Vec<f64>) {
    let [a, b] = lists.map(|list| ranked(list.chars()));
    let fused = Fuser { fusion: Fusion::Rrf, rrf_constant, window }.fuse(&[(&a, 1.0), (&b, 1.0)]);
    fused.into_iter().map(|entry| (*entry.item, entry.score)).unzip()
}

fn convex(lists: [&[(char, f64)]; 2], weights: [f64; 2]) -> Vec<(char, f64)> {
    let scored = |&(item, score): &(char, f64)| Scored { item, score };
    let [a, b] = lists.map(|list| list.iter().map(scored).collect::<Vec<_>>());
    let fuser = Fuser { fusion: Fusion::Convex, rrf_constant: 60.0, window: 100 };
    let fused = fuser.fuse(&[(&a, weights[0]), (&b, weights[1])]);
    fused.into_iter().map(|entry| (*entry.item, entry.score)).collect()
}

#[track_caller]
fn assert_close(scores: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = scores.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance);
    assert!(is_close && scores.len() == expected.len(), "{scores:?} should be {expected:?}");
}

#[test]
fn agreement_beats_one_first_place() {
    let (order, scores) = rrf(["AB", "sBtuvwxyzA"], 60.0, 100);
    assert!(order.starts_with("BA"));
    assert_close(&scores[..2], &[0.03226, 0.03068], 5e-6);
}

#[test]
fn mirrored_ranks_tie_and_follow_the_id() {
    let (order, scores) = rrf(["ABC", "CDA"], 60.0, 100);
    assert_eq!(order, "ACBD");
    assert_eq!((scores[0], scores[2]), (scores[1], scores[3]));
}

#[test]
fn elasticsearch_s_documented_cases() {
    let (order, scores) = rrf(["4321", "3215"], 1.0, 100);
    assert_eq!(order, "32415");
    assert_close(&scores, &[0.8333, 0.5833, 0.5, 0.45, 0.2], 5e-5);
    assert_eq!(rrf(["1234", "54312"], 1.0, 100).0, "14235");
    assert_eq!(rrf(["1234", "54312"], 1.0, 2).0, "1524");
}

#[test]
fn sums_that_are_equal_as_fractions_tie() {
    assert_ne!(1.0 / 63.0 + 1.0 / 140.0, 1.0 / 84.0 + 1.0 / 90.0, "plain sums would not tie");
    for (one, other) in [('A', 'B'), ('B', 'A')] {
        let list = |ranks: [usize; 2]| {
            let mut list = vec!['z'; 80];
            list.iter_mut().zip('\u{100}'..).for_each(|(item, filler)| *item = filler);
            (list[ranks[0] - 1], list[ranks[1] - 1]) = (one, other);
            String::from_iter(list)
        };
        let (order, scores) = rrf([&list([3, 24]), &list([80, 30])], 60.0, 100);
        let place = order.chars().position(|item| item == 'A').unwrap();
        assert!(order.contains("AB"));
        assert_eq!(scores[place], scores[place + 1]);
    }
}

#[test]
fn an_item_has_one_vote_in_a_list() {
    let (order, scores) = rrf(["AAB", "B"], 60.0, 100);
    assert_eq!((order.as_str(), scores[1]), ("BA", 1.0 / 61.0));
}

#[test]
fn convex_is_the_weighted_sum_of_min_max_scores() {
    let (words, vectors) = ([('a', 12.0), ('b', 4.0), ('c', 2.0)], [('b', 0.5), ('d', -0.5)]);
    let fused = convex([&words, &vectors], [0.25, 0.75]);
    assert_eq!(fused, [('b', 0.8), ('a', 0.25), ('c', 0.0), ('d', 0.0)]);
}

#[test]
fn scores_without_spread_are_equal_and_above_no_match() {
    let vectors = [('z', 0.9), ('a', 0.1), ('b', 0.1), ('c', 0.1), ('d', 0.1)];
    let alone = convex([&[('d', 7.2)], &vectors], [0.5; 2]);
    assert_eq!(alone[..3], [('d', 0.5), ('z', 0.5), ('a', 0.0)]);
    let three = convex([&[('b', 3.0), ('c', 3.0), ('d', 3.0)], &vectors], [0.5; 2]);
    assert_eq!(three, [('b', 0.5), ('c', 0.5), ('d', 0.5), ('z', 0.5), ('a', 0.0)]);
}

fn shuffled() -> impl Strategy<Value = Vec<u32>> {
    proptest::sample::subsequence(Vec::from_iter(0..120), 0..100).prop_shuffle()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn rrf_orders_as_exact_fractions_do(a in shuffled(), b in shuffled(), c in 0u64..=60) {
        let fraction = |item: &u32| {
            let places = [&a, &b].map(|list| list.iter().position(|other| other == item));
            let denominators = places.into_iter().flatten().map(|place| c + 1 + place as u64);
            denominators.fold((0, 1), |(top, bottom), next| (top * next + bottom, bottom * next))
        };
        let mut expected: Vec<u32> = (0..120).filter(|item| fraction(item).0 > 0).collect();
        expected.sort_by(|x, y| {
            let ((x_top, x_bottom), (y_top, y_bottom)) = (fraction(x), fraction(y));
            (y_top * x_bottom).cmp(&(x_top * y_bottom))
        });
        let lists = [ranked(a.clone()), ranked(b.clone())];
        let fuser = Fuser { fusion: Fusion::Rrf, rrf_constant: c as f64, window: 100 };
        let fused = fuser.fuse(&[(&lists[0], 1.0), (&lists[1], 1.0)]);
        prop_assert_eq!(Vec::from_iter(fused.iter().map(|entry| *entry.item)), expected);
    }
}
