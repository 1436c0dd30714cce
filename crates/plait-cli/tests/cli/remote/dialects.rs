//! Where real servers depart from OpenAI's and Cohere's interfaces.

use serde_json::{Value, json};

use super::server::{Server, Step, chat, embeddings, error, event, head, items, ok, piece, scores};
use super::{ask, handbook};
use crate::support::Folder;

const ANSWER: &str = "16 weeks [1].";

fn reranked_first(server: &Server) -> Value {
    let texts = ["kelp grows tall", "kelp likes cold water"];
    let folder = Folder::indexing(&texts.map(|text| json!({"id": text, "text": text})));
    folder.write(".plait/plait.toml", format!("reranker = '{}'", server.url));
    folder.run(&["search", "kelp", "--rerank", "--json"]).json()["hits"][0]["document"].clone()
}

fn relevance(text: &str) -> f64 {
    if text.contains("cold") { 0.99 } else { 0.01 }
}

#[test]
fn text_embeddings_inference_reranks_texts() {
    let server = Server::start(|request| match request.body["texts"].as_array() {
        None => vec![head(422, ""), Step::Send("missing field `texts` at line 1".into())],
        Some(texts) => {
            let scores = texts.iter().map(|text| relevance(text.as_str().unwrap())).enumerate();
            ok(&scores.map(|(index, score)| json!({"index": index, "score": score})).collect())
        }
    });
    assert_eq!(reranked_first(&server), "kelp likes cold water");
}

#[test]
fn voyage_takes_no_top_n() {
    let server = Server::start(|request| match request.body.get("top_n") {
        Some(_) => error(400, "", "Argument 'top_n' is not supported by our API"),
        None => scores(request, relevance),
    });
    assert_eq!(reranked_first(&server), "kelp likes cold water");
}

#[test]
fn a_server_with_a_limit_on_batches_gets_smaller_ones() {
    let server = Server::start(|request| match request.texts().len() {
        ..=8 => embeddings(&items(request, 0)),
        size => error(422, "", &format!("batch size {size} > maximum allowed batch size 8")),
    });
    let folder = Folder::new();
    folder.write("kelp.txt", "Kelp likes cold water.");
    folder.run(&["index", "kelp.txt", "--model", &server.url]).exits(0);
    assert_eq!(folder.found(&["cold kelp", "--mode", "dense"]).len(), 1);
}

#[test]
fn mistral_is_not_asked_for_usage_twice() {
    let server = Server::start(|request| match request.body.get("stream_options") {
        Some(_) => error(422, "", "body.stream_options: Extra inputs are not permitted"),
        None => chat(ANSWER),
    });
    assert_eq!(ask(&handbook(), &server, &["--json"]).exits(0).json()["answer"], ANSWER);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn an_error_line_from_llama_cpp_is_no_answer() {
    let lines = "error: {\"message\": \"exceeds the available context size\"}\n\ndata: [DONE]\n\n";
    let server = Server::start(|_| vec![head(200, ""), Step::Send(lines.into())]);
    ask(&handbook(), &server, &[]).fails(&["larger context"]);
}

#[test]
fn an_answer_from_evidence_that_ollama_cut_is_an_error() {
    let text = |n| format!("Parental leave, rule {n}: {}", format!("a{n} is to be so ").repeat(45));
    let documents: Vec<_> = (0..10).map(|n| json!({"id": n, "text": text(n)})).collect();
    let folder = Folder::indexing(&documents);
    let reading = |tokens: usize| {
        let end =
            json!({"choices": [{"finish_reason": "stop"}], "usage": {"prompt_tokens": tokens}});
        Server::start(move |_| vec![head(200, ""), piece("So [1]."), event(&end)])
    };
    let flags = ["-k", "10", "--min-confidence", "0", "--json"];
    ask(&folder, &reading(1_026), &flags).fails(&["read only 1026 tokens", "larger context"]);
    ask(&folder, &reading(4_000), &flags).exits(0);
}
