//! Vectors and scores against sentence-transformers in fp32. Matching them takes the right tokens,
//! prefixes, length and pooling as well as the right arithmetic.

use half::f16;
use plait_core::model::{Reranker, Role};
use plait_models::{
    DEFAULT_EMBEDDER, DEFAULT_RERANKER, LocalEmbedder, LocalReranker, canonical_name,
};
use serde::Deserialize;

use crate::common::{
    E5, MINILM, dot, embedder, embedder_if_served, fixture, locations, texts, vectors,
};

#[derive(Deserialize)]
struct Vectors {
    queries: Vec<String>,
    passages: Vec<String>,
}

fn from_hex(hex: &str) -> Vec<f32> {
    let number = |at: usize| f16::from_bits(u16::from_str_radix(&hex[at..at + 4], 16).unwrap());
    (0..hex.len()).step_by(4).map(|at| number(at).to_f32()).collect()
}

fn assert_matches_reference(name: &str, model: &LocalEmbedder) {
    let (texts, reference) = (texts(), fixture::<Vectors>(&canonical_name(name)));
    let found = [
        vectors(model, &texts.queries, Role::Query),
        vectors(model, &texts.passages, Role::Passage),
    ]
    .concat();
    let expected = [reference.queries, reference.passages].concat();
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().all(|vector| (dot(vector, vector) - 1.0).abs() < 1e-5));

    let cosines: Vec<f32> =
        found.iter().zip(&expected).map(|(found, hex)| dot(found, &from_hex(hex))).collect();
    let mean = cosines.iter().sum::<f32>() / cosines.len() as f32;
    let worst = cosines.iter().copied().fold(1.0, f32::min);
    println!("{name}: cosine {mean:.5} on average, {worst:.5} at worst");
    assert!(mean >= 0.998 && worst >= 0.995, "{name}: {cosines:?}");
}

fn assert_matches_reference_if_served(name: &str) {
    if let Some(model) = embedder_if_served(name) {
        assert_matches_reference(name, &model);
    }
}

#[test]
fn bert_with_mean_pooling() {
    assert_matches_reference(MINILM, &embedder(MINILM));
}

#[test]
fn e5_with_its_prefixes() {
    assert_matches_reference(E5, &embedder(E5));
}

#[test]
fn the_default_modernbert_with_cls_pooling() {
    assert_matches_reference_if_served(DEFAULT_EMBEDDER);
}

#[test]
fn the_english_modernbert() {
    assert_matches_reference_if_served("english");
}

#[test]
fn xlm_roberta() {
    assert_matches_reference_if_served("ibm-granite/granite-embedding-107m-multilingual");
}

#[test]
fn bert_with_a_sentencepiece_vocabulary() {
    assert_matches_reference_if_served(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    );
}

#[test]
fn cross_encoder_logits() {
    #[derive(Deserialize)]
    struct Scores {
        logits: Vec<f32>,
    }
    let model = LocalReranker::load_from(DEFAULT_RERANKER, &locations()).unwrap();
    let (texts, Scores { logits }) = (texts(), fixture(DEFAULT_RERANKER));
    let passages: Vec<&str> = texts.passages.iter().map(String::as_str).collect();
    let found: Vec<_> =
        texts.queries.iter().flat_map(|query| model.score(query, &passages).unwrap()).collect();
    assert_eq!(found.len(), logits.len());

    let errors: Vec<f32> =
        found.iter().zip(logits).map(|(found, logit)| (found.logit - logit).abs()).collect();
    let mean = errors.iter().sum::<f32>() / errors.len() as f32;
    let worst = errors.iter().copied().fold(0.0, f32::max);
    println!("{DEFAULT_RERANKER}: logit error {mean:.3} on average, {worst:.3} at worst");
    assert!(mean < 0.05 && worst < 0.3, "{errors:?}");
}
