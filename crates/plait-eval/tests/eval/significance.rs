//! Tests and intervals. `tests/test_oracles.py` compares them with SciPy.

use plait_eval::stats::{compare, interval};

use crate::fixture::assert_close;

#[test]
fn equal_systems_do_not_differ_and_one_question_proves_nothing() {
    let same = &compare(&[("a", vec![0.2, 0.9]), ("b", vec![0.2, 0.9])])[0];
    assert_eq!((same.p, same.interval, same.ties), (1.0, [0.0, 0.0], 2));
    let single = &compare(&[("a", vec![0.0]), ("b", vec![1.0])])[0];
    assert_eq!((&*single.better, single.p, single.interval), ("b", 1.0, [-1.0, 1.0]));
    assert_eq!(interval(&[]), [0.0, 1.0]);
}

#[test]
fn an_interval_is_students() {
    // The standard error is 0.1 / sqrt(3), and t(0.975, 2) is 4.3027.
    let [low, high] = interval(&[0.4, 0.5, 0.6]);
    assert_close(low, 0.251_586);
    assert_close(high, 0.748_414);
}

#[test]
fn among_equal_systems_at_most_one_report_in_twenty_finds_a_difference() {
    let noise = |seed: [u32; 3]| {
        xxhash_rust::xxh3::xxh3_64(seed.map(u32::to_le_bytes).as_flattened()) as f64 / 2f64.powi(64)
    };
    let has_false_alarm = |&report: &u32| {
        let scores = |system| (0..30).map(|question| noise([report, system, question])).collect();
        let systems: Vec<_> = (0..5).map(|system| ("", scores(system))).collect();
        compare(&systems).iter().any(|pair| pair.significant)
    };
    // Uncorrected, ten comparisons would raise about 110 alarms.
    let alarms = (0..400).filter(has_false_alarm).count();
    assert!((5..=30).contains(&alarms), "{alarms} of 400");
}
