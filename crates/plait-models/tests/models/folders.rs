//! Models in folders: fingerprints, the cache, and what is refused.

use std::fs;
use std::path::PathBuf;

use plait_core::model::{Embedder, Role};
use plait_models::{LocalEmbedder, canonical_name};
use safetensors::Dtype;
use serde_json::json;

use crate::common::{assert_fails, vectors};
use crate::tiny::Tiny;

fn fingerprint(tiny: &Tiny) -> String {
    tiny.embedder().unwrap().profile().fingerprint.clone()
}

fn vector(tiny: &Tiny, text: &str, role: Role) -> Vec<f32> {
    vectors(&tiny.embedder().unwrap(), &[text], role).remove(0)
}

fn pack_file(tiny: &Tiny) -> PathBuf {
    let mut files =
        fs::read_dir(tiny.locations.cache.join("models")).unwrap().map(|file| file.unwrap().path());
    files.find(|path| path.extension().is_some_and(|extension| extension == "pack")).unwrap()
}

#[test]
fn whatever_changes_the_vectors_changes_the_fingerprint() {
    let changes: [fn(&mut Tiny); 7] = [
        |tiny| {
            tiny.tensors.get_mut("embeddings.LayerNorm.weight").unwrap().1[0] += 1.0;
            tiny.save_weights(Dtype::F32);
        },
        |tiny| tiny.edit("tokenizer.json", |tokenizer| tokenizer["model"]["vocab"]["a"] = json!(9)),
        |tiny| tiny.edit("config.json", |config| config["hidden_act"] = json!("silu")),
        |tiny| tiny.write("1_Pooling/config.json", json!({"pooling_mode": "cls"})),
        |tiny| tiny.write("config_sentence_transformers.json", json!({"prompts": {"query": "q "}})),
        |tiny| tiny.write("sentence_bert_config.json", json!({"do_lower_case": true})),
        |tiny| tiny.write("sentence_bert_config.json", json!({"max_seq_length": 6})),
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let mut tiny = Tiny::new();
        let observe = |tiny: &Tiny| (fingerprint(tiny), vector(tiny, "a Short text", Role::Query));
        let before = observe(&tiny);
        change(&mut tiny);
        let after = observe(&tiny);
        assert!(before.0 != after.0 && before.1 != after.1, "change {number}");
    }
}

#[test]
fn the_fingerprint_is_the_same_in_any_folder() {
    assert_eq!(fingerprint(&Tiny::new()), fingerprint(&Tiny::new()));
}

/// Indexes record fingerprints, so one that changed with the machine or the release would lock
/// their owners out.
#[test]
fn the_fingerprint_of_a_published_model_never_changes() {
    assert_eq!(
        crate::common::embedder(crate::common::MINILM).profile().fingerprint,
        "162aeec0ef92c0945de1921e2d06e877"
    );
}

#[test]
fn a_folder_is_named_by_its_absolute_path() {
    let tiny = Tiny::new();
    let roundabout = tiny.folder().join("1_Pooling/..");
    let model = LocalEmbedder::load_from(roundabout.to_str().unwrap(), &tiny.locations).unwrap();
    assert_eq!(model.profile().name, tiny.folder().canonicalize().unwrap().to_str().unwrap());
    assert_eq!(canonical_name(roundabout.to_str().unwrap()), model.profile().name);
}

#[test]
fn every_precision_gives_the_same_vectors() {
    let tiny = Tiny::new();
    let expected = vector(&tiny, "text", Role::Passage);
    for dtype in [Dtype::F16, Dtype::BF16] {
        tiny.save_weights(dtype);
        assert_eq!(vector(&tiny, "text", Role::Passage), expected);
    }
}

#[test]
fn each_prefix_is_added_once() {
    let (plain, prompted, e5) = (Tiny::new(), Tiny::new(), Tiny::new());
    prompted.write(
        "config_sentence_transformers.json",
        json!({"prompts": {"query": "query: ", "document": "passage: "}}),
    );
    fs::write(
        e5.folder().join("README.md"),
        r#"Input should start with "query: " or "passage: "."#,
    )
    .unwrap();
    for tiny in [prompted, e5] {
        assert_eq!(vector(&tiny, "x", Role::Query), vector(&plain, "query: x", Role::Query));
        assert_eq!(vector(&tiny, "x", Role::Passage), vector(&plain, "passage: x", Role::Query));
    }
}

#[test]
fn a_default_prompt_that_is_for_queries_goes_before_no_passage() {
    let (plain, prompted) = (Tiny::new(), Tiny::new());
    let config = json!({"prompts": {"query": "q "}, "default_prompt_name": "query"});
    prompted.write("config_sentence_transformers.json", config);
    assert_eq!(vector(&prompted, "x", Role::Query), vector(&plain, "q x", Role::Query));
    assert_eq!(vector(&prompted, "x", Role::Passage), vector(&plain, "x", Role::Passage));
}

#[test]
fn a_pack_is_reused_while_whole_and_rebuilt_when_not() {
    let tiny = Tiny::new();
    let expected = vector(&tiny, "text", Role::Passage);
    let path = pack_file(&tiny);
    let (whole, written) = (fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap());
    tiny.embedder().unwrap();
    assert_eq!(path.metadata().unwrap().modified().unwrap(), written);

    for broken in [&[], &whole[..whole.len() / 2], &whole[..whole.len() - 1], &whole[64..]] {
        fs::write(&path, broken).unwrap();
        assert_eq!(vector(&tiny, "text", Role::Passage), expected);
        assert!(fs::read(&path).unwrap() == whole);
    }
}

#[test]
fn a_cache_that_cannot_be_written_names_its_variable() {
    let tiny = Tiny::new();
    fs::write(&tiny.locations.cache, "a file").unwrap();
    assert_fails(tiny.embedder(), &["cannot write", "PLAIT_CACHE"]);
}

#[test]
fn what_would_give_wrong_vectors_is_refused() {
    let cases = [
        ("config.json", "model_type", json!("mpnet"), "the mpnet architecture"),
        ("config.json", "position_embedding_type", json!("alibi"), "position type alibi"),
        ("config.json", "hidden_act", json!("relu"), "the relu activation"),
        ("config.json", "num_attention_heads", json!(0), "0 attention heads"),
        ("config.json", "max_position_embeddings", json!(2), "a length of 2"),
        ("config.json", "num_hidden_layers", json!(2), "no tensor encoder.layer.1"),
        ("config.json", "intermediate_size", json!(128), "config.json implies [128, 32]"),
        ("1_Pooling/config.json", "pooling_mode_max_tokens", json!(true), "max_tokens"),
        ("tokenizer.json", "post_processor", json!(null), "no special token"),
    ];
    for (file, key, value, cause) in cases {
        let tiny = Tiny::new();
        tiny.edit(file, |content| content[key] = value);
        assert_fails(tiny.embedder(), &[cause]);
    }

    let tiny = Tiny::new();
    tiny.edit("tokenizer.json", |tokenizer| tokenizer["model"]["vocab"]["a"] = json!(55));
    assert_fails(tiny.embedder(), &["more tokens than the weights"]);
    let dense = json!({"path": "2_Dense", "type": "sentence_transformers.models.Dense"});
    tiny.edit("modules.json", |modules| modules.as_array_mut().unwrap().push(dense));
    assert_fails(tiny.embedder(), &["Dense", "not supported"]);
}

#[test]
fn a_missing_or_damaged_file_is_named() {
    for file in ["config.json", "modules.json", "tokenizer.json", "model.safetensors"] {
        let tiny = Tiny::new();
        let path = tiny.folder().join(file);
        let content = fs::read(&path).unwrap();
        fs::write(&path, &content[..content.len() / 2]).unwrap();
        assert_fails(tiny.embedder(), &[file, "is damaged"]);
        fs::remove_file(path).unwrap();
        assert_fails(tiny.embedder(), &[&format!("has no {file}")]);
    }
}
