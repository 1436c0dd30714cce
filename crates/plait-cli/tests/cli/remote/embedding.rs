//! Remote embedders and rerankers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use serde_json::{Value, json};

use super::server::{
    Reply, Request, Server, Step, bag_of_words, embeddings, error, head, items, scores,
};
use crate::support::{Finished, Folder, PLAIT};

fn records(folder: &Folder, texts: &[&str]) {
    let record = |(id, text): (usize, _)| json!({"id": id.to_string(), "text": text});
    folder.write_lines("records.jsonl", &texts.iter().enumerate().map(record).collect::<Vec<_>>());
}

fn index(folder: &Folder, server: &Server) -> Finished {
    folder.run(&["index", "records.jsonl", "--model", &format!("words@{}", server.url)])
}

fn honest(request: &Request) -> Reply {
    embeddings(&items(request, 0))
}

/// Is honest until it meets a text with the word "urchin".
fn breaking(failure: fn(Vec<Value>) -> Reply) -> Server {
    Server::start(move |request| match request.body.to_string().contains("urchin") {
        true => failure(items(request, 0)),
        false => honest(request),
    })
}

#[test]
fn embeddings_out_of_order_reach_their_own_texts() {
    let server = Server::start(|request| {
        embeddings(&items(request, 0).into_iter().rev().collect::<Vec<_>>())
    });
    let (folder, texts) = (Folder::new(), ["kelp forest", "coral reef", "open sea"]);
    records(&folder, &texts);
    index(&folder, &server).exits(0);
    for (id, text) in texts.iter().enumerate() {
        assert_eq!(folder.found(&[text, "--mode", "dense", "-k", "1"]), [id.to_string()]);
    }
    let lines = folder.run(&["embed", "records.jsonl", "--model", &server.url]).json_lines();
    let vector: Vec<f32> = serde_json::from_value(lines[0]["vector"].clone()).unwrap();
    let expected = bag_of_words(texts[0], 0);
    let length = expected.iter().map(|x| x * x).sum::<f32>().sqrt();
    assert!(vector.iter().zip(expected).all(|(given, due)| (given - due / length).abs() < 1e-6));
}

#[test]
fn a_broken_reply_ends_in_a_message_and_the_index_stays_whole() {
    type Case = (fn(Vec<Value>) -> Reply, &'static str);
    fn with_first(mut items: Vec<Value>, key: &str, value: Value) -> Reply {
        items[0][key] = value;
        embeddings(&items)
    }
    let cases: [Case; 8] = [
        (|items| with_first(items, "embedding", json!([1, 2, 3])), "3 numbers, where 256 belong"),
        (|items| with_first(items, "embedding", json!(vec![0; 256])), "zero"),
        (|items| with_first(items, "index", json!(1)), "not one for each"),
        (|items| embeddings(&items[1..]), "not one for each"),
        (|_| error(429, "retry-after: 0\r\n", "slow down"), "HTTP 429"),
        (|_| error(500, "retry-after: 0\r\n", "out of memory"), "HTTP 500"),
        (|_| vec![head(200, ""), Step::Send("{\"data\": [".into())], "cut short"),
        (|_| vec![Step::Hang], "timed out"),
    ];
    for (failure, message) in cases {
        let (folder, server) = (Folder::new(), breaking(failure));
        records(&folder, &["kelp forest", "coral reef"]);
        index(&folder, &server).exits(0);
        records(&folder, &["urchin barren", "coral rubble"]);
        let timeout_ms = if message == "timed out" { 200 } else { 60_000 };
        folder.write(
            ".plait/plait.toml",
            format!("[remote]\nretries = 1\ntimeout_ms = {timeout_ms}"),
        );
        folder.run(&["index", "records.jsonl"]).fails(&[&server.url, message]);

        folder.write(".plait/plait.toml", "");
        folder.run(&["check"]).exits(0);
        assert_eq!(folder.run(&["get", "0", "--json"]).json()["text"], "kelp forest");
        assert_eq!(folder.found(&["kelp forest", "--mode", "dense", "-k", "1"]), ["0"]);
    }
}

#[test]
fn a_text_that_the_server_rejects_costs_its_document_alone() {
    let (folder, server) = (Folder::new(), breaking(|_| error(400, "", "flagged")));
    records(&folder, &["kelp forest", "urchin barren", "coral reef"]);
    index(&folder, &server).fails(&["line 2", "flagged"]);
    assert_eq!(folder.run(&["info", "--json"]).json()["documents"], 2);
}

#[test]
fn batches_keep_to_the_limit_and_shrink_for_a_server_that_takes_less() {
    let server = Server::start(|request| match request.body.to_string().len() {
        ..4_000 => honest(request),
        _ => error(413, "", "too much"),
    });
    let (folder, long) = (Folder::new(), "kelp ".repeat(2_000));
    folder.write(".plait/plait.toml", "[remote]\nbatch = 16\n");
    records(&folder, &[&long, "coral reef"]);
    let indexed = folder.run(&["index", "records.jsonl", "--no-chunk", "--model", &server.url]);
    assert!(indexed.exits(0).stderr.contains("1 passages are longer than the model reads"));
    assert_eq!(server.requests().iter().map(|request| request.texts().len()).max(), Some(16));
    assert_eq!(folder.found(&["kelp", "--mode", "dense", "-k", "1"]), ["0"]);
}

#[test]
fn passages_are_cut_to_what_a_silently_truncating_server_reads() {
    let server = Server::start(|request| {
        let start = |text: &&str| text.split(' ').take(100).collect::<Vec<_>>().join(" ");
        let item = |text: &&str| json!({"embedding": bag_of_words(&start(text), 0)});
        embeddings(&request.texts().iter().map(item).collect::<Vec<_>>())
    });
    let folder = Folder::new();
    records(&folder, &[&("Waves break over rocks. ".repeat(70) + "An urchin hides.")]);
    index(&folder, &server).exits(0);
    let last = server.requests().pop().unwrap();
    assert!(last.texts().len() > 3 && last.texts().iter().all(|it| it.split(' ').count() <= 100));
}

#[test]
fn another_model_is_refused_and_the_same_one_may_move() {
    let model = Arc::new(AtomicU8::new(0));
    let served = Arc::clone(&model);
    let server = Server::start(move |it| embeddings(&items(it, served.load(Ordering::Relaxed))));
    let folder = Folder::new();
    records(&folder, &["kelp forest"]);
    index(&folder, &server).exits(0);
    model.store(1, Ordering::Relaxed);
    folder.run(&["search", "kelp"]).fails(&["no longer runs the model", "plait drop"]);
    assert_eq!(folder.found(&["kelp", "--mode", "lexical"]), ["0"]);

    let moved = Server::start(honest);
    assert_eq!(folder.found(&["kelp", "--model", &moved.url]), ["0"]);
    folder.run(&["search", "kelp", "--model", &server.url]).fails(&["no longer runs the model"]);
    assert_eq!(folder.found(&["kelp"]), ["0"]);
}

#[test]
fn a_cached_index_measures_its_model_once_and_follows_a_new_one() {
    let model = Arc::new(AtomicU8::new(0));
    let served = Arc::clone(&model);
    let server = Server::start(move |it| embeddings(&items(it, served.load(Ordering::Relaxed))));
    let folder = Folder::new();
    records(&folder, &["kelp forest"]);
    let texts_sent = || {
        let earlier = server.requests().len();
        assert_eq!(folder.found(&["kelp", "--in", "records.jsonl", "--model", &server.url]), ["0"]);
        server.requests()[earlier..].iter().map(|request| request.texts().len()).sum::<usize>()
    };
    assert!(texts_sent() > 100);
    assert!(texts_sent() < 10);
    model.store(1, Ordering::Relaxed);
    assert!(texts_sent() > 100);
}

#[test]
fn prefixes_are_added_once_and_may_not_change() {
    let (folder, server) = (Folder::new(), Server::start(honest));
    records(&folder, &["kelp forest"]);
    folder
        .run(&["index", "records.jsonl", "--model", &format!("e5-small@{}", server.url)])
        .exits(0);
    assert_eq!(server.requests().pop().unwrap().texts()[0], "passage: kelp forest");
    folder.found(&["kelp"]);
    let request = server.requests().pop().unwrap();
    assert_eq!((request.texts()[0], &request.body["model"]), ("query: kelp", &json!("e5-small")));
    folder.write(".plait/plait.toml", "[embedder]\npassage_prefix = ''\n");
    folder.run(&["search", "kelp"]).fails(&["cannot be compared"]);
}

#[test]
fn a_key_is_never_stored_and_goes_only_to_its_own_server() {
    let (folder, server, key) = (Folder::new(), Server::start(honest), "sk-canary-5521");
    records(&folder, &["kelp forest"]);
    let sends_key = |owner: &str, arguments: &[&str]| {
        let mut command = folder.command(PLAIT);
        command.env("PLAIT_EMBED_KEY", key).env("PLAIT_EMBED_URL", owner).args(arguments);
        Finished::of(&mut command).exits(0);
        server.requests().pop().unwrap().headers.contains(key)
    };
    assert!(sends_key("", &["index", "records.jsonl", "--model", &server.url]));
    assert!(sends_key("", &["search", "kelp", "--model", &server.url]));
    assert!(sends_key(&server.url, &["search", "kelp"]));
    assert!(!sends_key("", &["search", "kelp"]));
    assert!(!sends_key(&Server::start(honest).url, &["search", "kelp", "--model", &server.url]));
    assert!(!folder.index_holds(key) && folder.index_holds("kelp forest"));
}

#[test]
fn a_remote_reranker_reorders_alike_by_logits_and_by_probabilities() {
    let texts = ["kelp grows tall", "kelp likes cold water", "coral"];
    let folder = Folder::new();
    records(&folder, &texts);
    folder.run(&["index", "records.jsonl", "--model", "none"]).exits(0);
    assert_eq!(folder.found(&["kelp"]), ["0", "1"]);
    let scales: [fn(f64) -> f64; 2] = [|logit| logit, |logit| 1.0 / (1.0 + (-logit).exp())];
    let [by_logit, by_probability] = scales.map(|scale| {
        let score = move |text: &str| scale(if text.contains("cold") { 6.0 } else { -6.0 });
        let server = Server::start(move |request| scores(request, score));
        folder.write(".plait/plait.toml", format!("reranker = 'judge@{}'", server.url));
        let best = folder.run(&["search", "kelp", "--rerank", "--json"]).json()["hits"][0].clone();
        assert_eq!((&best["document"], &*server.requests()[0].path), (&json!("1"), "/v1/rerank"));
        best["score"].as_f64().unwrap()
    });
    assert!((by_logit - by_probability).abs() < 1e-3);
}
