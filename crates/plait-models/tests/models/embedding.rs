//! Batches, lengths and prefixes.

use plait_core::model::{Embedder, Role, TokenCounter};
use plait_models::DEFAULT_EMBEDDER;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::common::{E5, MINILM, dot, embedder, embedder_if_served, texts, vectors};

#[test]
fn a_vector_is_the_same_in_any_batch_and_on_any_threads() {
    let mut texts = texts().passages;
    *texts.last_mut().unwrap() = String::new();
    for model in
        [Some(embedder(MINILM)), embedder_if_served(DEFAULT_EMBEDDER)].into_iter().flatten()
    {
        let alone: Vec<_> =
            texts.iter().flat_map(|text| vectors(&model, &[text], Role::Passage)).collect();
        let config = ProptestConfig {
            cases: 10,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        };
        let batches = (proptest::collection::vec(0..texts.len(), 0..12), 1..5_usize);
        let outcome = TestRunner::new(config).run(&batches, |(picks, threads)| {
            let batch: Vec<_> = picks.iter().map(|&pick| &texts[pick]).collect();
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let together = pool.install(|| vectors(&model, &batch, Role::Passage));
            prop_assert!(together.iter().eq(picks.iter().map(|&pick| &alone[pick])));
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn the_limit_is_the_models_own_and_a_cut_is_reported() {
    // MiniLM's tokenizer file says 128. e5 spends two tokens on its prefix.
    for (name, limit) in [(MINILM, 256 - 2), (E5, 512 - 2 - 2)] {
        let model = embedder(name);
        assert_eq!(model.max_tokens(), limit);
        let fits = "word ".repeat(limit - 1) + "lighthouse";
        let other_end = "word ".repeat(limit - 1) + "volcano";
        let over = format!("{fits} keeper");
        assert_eq!(model.count_tokens(&fits), limit);

        let found = model.embed(&[&fits, &other_end, &over], Role::Passage).unwrap();
        assert_eq!(
            found.iter().map(|found| found.truncated).collect::<Vec<_>>(),
            [false, false, true]
        );
        assert_ne!(found[0].vector, found[1].vector);
        assert_eq!(found[0].vector, found[2].vector);
    }
}

#[test]
fn no_model_reads_more_than_8192_tokens() {
    if let Some(model) = embedder_if_served(DEFAULT_EMBEDDER) {
        assert_eq!(model.max_tokens(), 8192 - 2);
    }
}

#[test]
fn a_huge_text_is_embedded_as_its_start() {
    let model = embedder(MINILM);
    let found =
        model.embed(&[&"naïve ".repeat(3_000_000), &"naïve ".repeat(300)], Role::Passage).unwrap();
    assert!(found[0].truncated);
    assert_eq!(found[0], found[1]);
}

#[test]
fn words_after_a_long_blank_are_still_read() {
    let model = embedder(MINILM);
    let found =
        model.embed(&[&(" ".repeat(100_000) + "lighthouse"), "lighthouse"], Role::Passage).unwrap();
    assert_eq!(found[0], found[1]);
}

#[test]
fn only_a_model_with_prefixes_tells_questions_from_passages() {
    for (name, differs) in [(E5, true), (MINILM, false)] {
        let model = embedder(name);
        let [query, passage] =
            [Role::Query, Role::Passage].map(|role| vectors(&model, &["tides"], role));
        assert_eq!(query != passage, differs, "{name}");
    }
}

#[test]
fn the_profile_describes_texts_outside_the_probe_set() {
    let model = embedder(E5);
    let profile = model.profile();
    assert_eq!((profile.name.as_str(), profile.dimension, profile.centre.len()), (E5, 384, 384));
    assert!(profile.related_similarity > profile.unrelated_similarity + 0.05);

    let texts = texts();
    let passages = vectors(&model, &texts.passages, Role::Passage);
    let question = &vectors(&model, &["Which moons orbit Saturn?"], Role::Query)[0];
    let mean =
        passages.iter().map(|passage| dot(question, passage)).sum::<f32>() / passages.len() as f32;
    assert!((mean - profile.unrelated_similarity).abs() < 0.05, "{mean}, {profile:?}");
    assert!(passages.iter().all(|passage| dot(passage, &profile.centre) > 0.7));
}
