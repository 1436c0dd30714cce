//! What an index does with its model.

use std::sync::{Arc, Mutex};

use plait::{
    AddOptions, Document, Embedder, Embedding, Index, LocalReranker, Mode, ModelProfile, Query,
    Role, TokenCounter,
};

use crate::support::{BagOfWords, Scratch, assert_fails, locations, minilm};

const ANSWER: &str = "Zebras sleep standing up in the savanna.";

/// About 900 tokens, of which only the last sentence is about zebras.
fn long_report() -> Document {
    let sentence = |n| format!("Invoice number {n} was paid by the accounts office on time. ");
    Document::new("report", (0..70).map(sentence).collect::<String>() + "\n\n" + ANSWER)
}

#[test]
fn passages_fit_the_model_so_the_end_of_a_long_document_is_found_by_meaning() {
    let index = Scratch::embedded_by(minilm());
    assert_eq!(index.add([long_report()]).unwrap().warnings, [""; 0]);
    let hits = index.ask(&Query::new("how do striped horses rest").mode(Mode::Dense).k(50)).hits;
    assert!(hits[0].text.ends_with(ANSWER));
    let texts: Vec<&str> = hits.iter().map(|hit| hit.text.as_str()).collect();
    assert!(minilm().embed(&texts, Role::Passage).unwrap().iter().all(|it| !it.truncated));
}

#[test]
fn every_cut_is_reported() {
    let reranker =
        Arc::new(LocalReranker::load_from(plait::DEFAULT_RERANKER, &locations()).unwrap());
    let index = Scratch::new(move |it| it.embedder(minilm()).reranker(reranker.clone()));
    let whole = AddOptions { chunking: None, ..AddOptions::default() };
    let warnings = index.add_with([long_report()], &whole).unwrap().warnings;
    assert!(matches!(&warnings[..], [only] if only.contains("longer than the model reads")));

    let mut query = Query::new("zebras");
    query.options.rerank = Some(true);
    assert!(matches!(&index.ask(&query).warnings[..], [only] if only.contains("reranker")));
    let response = index.ask(&Query::new(long_report().text));
    assert!(matches!(&response.warnings[..], [only] if only.contains("query is longer")));
}

/// Keeps what it is asked to embed.
struct Recorder {
    profile: ModelProfile,
    asked: Mutex<Vec<(Role, String)>>,
}

impl Recorder {
    fn new(fingerprint: &str) -> Arc<Self> {
        let (name, fingerprint) = ("recorder".into(), fingerprint.into());
        let profile = ModelProfile { name, fingerprint, ..BagOfWords::new().profile().clone() };
        Arc::new(Self { profile, asked: Mutex::default() })
    }
}

impl TokenCounter for Recorder {
    fn count_tokens(&self, text: &str) -> usize {
        text.len()
    }

    fn max_tokens(&self) -> usize {
        1_000
    }
}

impl Embedder for Recorder {
    fn profile(&self) -> &ModelProfile {
        &self.profile
    }

    fn embed(&self, texts: &[&str], role: Role) -> plait::Result<Vec<Embedding>> {
        self.asked.lock().unwrap().extend(texts.iter().map(|&text| (role, text.into())));
        BagOfWords::new().embed(texts, role)
    }
}

#[test]
fn passages_and_queries_reach_the_model_in_their_own_roles() {
    let recorder = Recorder::new("one");
    let document = Document { title: Some("Seaweed".into()), ..Document::new("a", "Kelp grows.") };
    Scratch::embedded_by(recorder.clone()).holding([document]).ask(&Query::new("Kelp grows."));
    let expected =
        [(Role::Passage, "Seaweed\nKelp grows.".into()), (Role::Query, "Kelp grows.".into())];
    assert_eq!(*recorder.asked.lock().unwrap(), expected);
}

#[test]
fn a_quoted_answer_embeds_its_question_once() {
    let recorder = Recorder::new("one");
    let index = Scratch::embedded_by(recorder.clone()).holding([Document::new("a", "Kelp grows.")]);
    let answer =
        Index::ask(&index, &Query::new("kelp"), &plait::Caller::anonymous(), None).unwrap();
    assert_eq!(answer.text, "Kelp grows. [1]");
    let asked = recorder.asked.lock().unwrap();
    assert_eq!(asked.iter().filter(|(role, _)| *role == Role::Query).count(), 1);
}

#[test]
fn another_model_is_refused_even_with_the_same_name_and_width() {
    let index = Scratch::embedded_by(Recorder::new("one"));
    let builder = || Index::builder(index.location());
    let advice = ["fingerprint one", "fingerprint two", "rebuild"];
    assert_fails(builder().embedder(Recorder::new("two")).open(), &advice);
    assert_fails(builder().embedder(Recorder::new("two")).create(), &advice);
    assert_fails(builder().model("none").open(), &["fingerprint one", "none"]);
    builder().embedder(Recorder::new("one")).open().unwrap();
}
