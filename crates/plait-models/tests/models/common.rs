//! What the tests share.

use std::fs;
use std::path::Path;

use plait_core::model::{Embedder, Role};
use plait_models::{LocalEmbedder, Locations};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub const MINILM: &str = "sentence-transformers/all-MiniLM-L6-v2";
pub const E5: &str = "intfloat/e5-small-v2";

/// The usual hub, and a cache of the tests' own.
pub fn locations() -> Locations {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("plait-models");
    Locations { cache, ..Locations::from_env().unwrap() }
}

pub fn embedder(name: &str) -> LocalEmbedder {
    LocalEmbedder::load_from(name, &locations()).unwrap()
}

/// `None`, with a note, if the hub refuses this model. Any other failure fails the test.
pub fn embedder_if_served(name: &str) -> Option<LocalEmbedder> {
    match LocalEmbedder::load_from(name, &locations()) {
        Err(error)
            if ["(HTTP 403)", "(HTTP 404)"]
                .iter()
                .any(|status| error.to_string().contains(status)) =>
        {
            eprintln!("skipped: {error}");
            None
        }
        loaded => Some(loaded.unwrap()),
    }
}

pub fn vectors(model: &LocalEmbedder, texts: &[impl AsRef<str>], role: Role) -> Vec<Vec<f32>> {
    let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
    model.embed(&texts, role).unwrap().into_iter().map(|embedding| embedding.vector).collect()
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The fixture named after the last part of `name`.
pub fn fixture<T: DeserializeOwned>(name: &str) -> T {
    let file = format!("tests/fixtures/{}.json", name.rsplit('/').next().unwrap());
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap();
    serde_json::from_str(&text).unwrap()
}

#[derive(Deserialize)]
pub struct Texts {
    pub queries: Vec<String>,
    pub passages: Vec<String>,
}

/// The texts that `fixtures/make.py` gives to the reference models.
pub fn texts() -> Texts {
    let mut texts: Texts = fixture("texts");
    let passages: Vec<&str> = texts.passages.iter().map(String::as_str).collect();
    let long = [passages[..6].join("\n\n"), passages.repeat(3).join("\n\n")];
    texts.passages.extend(long);
    texts
}

#[track_caller]
pub fn assert_fails<T>(result: plait_core::Result<T>, parts: &[&str]) {
    let message = result.err().expect("it should fail").to_string();
    assert!(
        parts.iter().all(|part| message.contains(part)),
        "{parts:?} are not all in {message:?}"
    );
}
