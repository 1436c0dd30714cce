//! Cross-encoders.

use plait_core::model::Reranker;
use plait_models::{DEFAULT_RERANKER, LocalReranker};
use safetensors::Dtype;
use serde_json::json;

use crate::common::{MINILM, assert_fails, locations, texts};
use crate::tiny::{POSITIONS, Tiny, WIDTH};

#[test]
fn a_score_does_not_depend_on_the_other_passages() {
    let (model, texts) =
        (LocalReranker::load_from(DEFAULT_RERANKER, &locations()).unwrap(), texts());
    let passages: Vec<&str> = texts.passages.iter().map(String::as_str).collect();
    let query = &texts.queries[0];
    let alone: Vec<_> =
        passages.iter().flat_map(|passage| model.score(query, &[passage]).unwrap()).collect();
    assert_eq!(model.score(query, &passages).unwrap(), alone);
    assert_eq!(model.score(query, &[]).unwrap(), []);
}

#[test]
fn the_longer_text_of_a_pair_is_cut_and_that_is_reported() {
    let model = Tiny::new().reranker().unwrap();
    let score = |query: usize, passage: usize| {
        model.score(&"q".repeat(query), &[&"p".repeat(passage)]).unwrap()[0]
    };
    let room = POSITIONS - 3;
    for (given, kept) in
        [((4, 18), (4, 17)), ((90, 4), (17, 4)), ((30, 40), (10, 11)), ((40, 30), (11, 10))]
    {
        assert_eq!(kept.0 + kept.1, room);
        let (cut, whole) = (score(given.0, given.1), score(kept.0, kept.1));
        assert_eq!((cut.logit, cut.truncated, whole.truncated), (whole.logit, true, false));
    }
}

#[test]
fn xlm_roberta_scores_as_the_same_network_saved_as_bert() {
    let mut tiny = Tiny::new();
    let as_bert = tiny.reranker().unwrap().score("abc", &["de fg"]).unwrap();

    let (shape, positions) = tiny.tensors.get_mut("embeddings.position_embeddings.weight").unwrap();
    shape[0] += 2;
    positions.splice(0..0, [0.0; 2 * WIDTH]);
    let rename = |name: &str| match name {
        "pooler.dense.weight" => "classifier.dense.weight".to_owned(),
        "classifier.weight" => "classifier.out_proj.weight".to_owned(),
        _ => format!("roberta.{name}"),
    };
    tiny.tensors =
        tiny.tensors.iter().map(|(name, tensor)| (rename(name), tensor.clone())).collect();
    tiny.save_weights(Dtype::F32);
    tiny.edit("config.json", |config| {
        config["model_type"] = json!("xlm-roberta");
        config["max_position_embeddings"] = json!(POSITIONS + 2);
    });
    assert_eq!(tiny.reranker().unwrap().score("abc", &["de fg"]).unwrap(), as_bert);
}

#[test]
fn an_embedder_is_not_taken_for_a_reranker() {
    assert_fails(LocalReranker::load_from(MINILM, &locations()), &[MINILM, "not a cross-encoder"]);
}
