//! What the public interface cannot show: token ids, and the instructions of other processors.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::*;
use crate::DEFAULT_EMBEDDER;
use crate::kernels::{Instructions, dot};

const MINILM: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// `None`, with a note, if the hub refuses a model other than MiniLM.
fn load(name: &str) -> Option<LocalEmbedder> {
    // The integration tests' cache, which cargo names only to them.
    let cache =
        std::env::current_exe().unwrap().ancestors().nth(3).unwrap().join("tmp/plait-models");
    let refused = |error: &plait_core::Error| {
        ["(HTTP 403)", "(HTTP 404)"].iter().any(|status| error.to_string().contains(status))
    };
    match LocalEmbedder::load_from(name, &Locations { cache, ..Locations::from_env().unwrap() }) {
        Err(error) if name != MINILM && refused(&error) => {
            eprintln!("skipped: {error}");
            None
        }
        loaded => Some(loaded.unwrap()),
    }
}

fn fixture<T: DeserializeOwned>(name: &str) -> T {
    let stem = name.rsplit('/').next().unwrap();
    let path = format!("{}/tests/fixtures/{stem}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn texts() -> Vec<String> {
    #[derive(Deserialize)]
    struct Texts {
        passages: Vec<String>,
        awkward: Vec<String>,
    }
    let Texts { passages, awkward } = fixture("texts");
    [passages, awkward].concat()
}

#[test]
fn token_ids_equal_hugging_faces() {
    #[derive(Deserialize)]
    struct Reference {
        ids: Vec<String>,
    }
    let names = [
        MINILM,
        DEFAULT_EMBEDDER,
        "english",
        "ibm-granite/granite-embedding-107m-multilingual",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ];
    for LocalEmbedder { model, profile, .. } in names.into_iter().filter_map(load) {
        let Reference { ids } = fixture(&profile.name);
        assert_eq!(ids.len(), texts().len());
        for (text, expected) in texts().iter().zip(ids) {
            let found = model.tokenizer.encode(&model.pack, text).unwrap();
            let found: Vec<String> = found.iter().map(u32::to_string).collect();
            assert_eq!(found.join(" "), expected, "{} on {text:?}", profile.name);
        }
    }
}

#[test]
fn all_instructions_give_the_same_vectors() {
    let texts = texts();
    let long = texts[..6].join(" ");
    let texts = [&texts[0], &texts[9], &texts[14], &long].map(String::as_str);
    for mut embedder in [MINILM, DEFAULT_EMBEDDER].into_iter().filter_map(load) {
        let fastest = embedder.embed(&texts, Role::Passage).unwrap();
        for instructions in Instructions::available() {
            embedder.model.encoder.instructions = instructions;
            let found = embedder.embed(&texts, Role::Passage).unwrap();
            if matches!(instructions, Instructions::Portable) {
                // It may lack fused multiply-add, and then floats round differently.
                assert!(found.iter().zip(&fastest).all(|(a, b)| dot(&a.vector, &b.vector) > 0.995));
            } else {
                assert!(found == fastest, "{instructions:?}");
            }
        }
    }
}
