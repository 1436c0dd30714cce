//! The example knowledge base, with real models.

use serde_json::{Value, json};

use crate::support::{Folder, KB, MINILM};

const PARAPHRASE: &str = "Why does my session end early?";

fn assert_answers_the_readme(folder: &Folder) {
    let search = |query, status| folder.run(&["search", query, "--json"]).exits(status).json();
    let text = |hit: &Value| hit["text"].as_str().unwrap().to_owned();

    let hits = search(PARAPHRASE, 0)["hits"].take();
    let mut best = hits.as_array().unwrap().iter().take(3);
    let expiry = best.find(|hit| text(hit).contains("Token expiry")).expect("it should be there");
    assert_eq!(expiry["ranks"]["lexical"], Value::Null, "it shares no word with the question");

    let code = search("AUTH-417", 0);
    assert_eq!(code["route"], "lookup");
    assert!(text(&code["hits"][0]).contains("device clock is wrong"));
    assert!(code["hits"].as_array().unwrap().iter().all(|hit| text(hit).contains("AUTH-417")));

    let unknown = search("AUTH-999", 1);
    assert_eq!((&unknown["outcome"], &unknown["hits"]), (&json!("no_evidence"), &json!([])));
    assert_eq!(unknown["missing_identifiers"], json!(["AUTH-999"]));
}

#[test]
fn minilm_finds_the_paraphrase_and_the_code() {
    let folder = Folder::new();
    let report = folder.run(&["index", KB, "--model", MINILM, "--json"]).exits(0).json();
    assert_answers_the_readme(&folder);

    let again = folder.run(&["index", KB, "--json"]).exits(0).json();
    assert_eq!((&again["unchanged"], &again["embedded"]), (&report["added"], &json!(0)));
    let info = folder.run(&["info", "--json"]).exits(0).json();
    assert_eq!((&info["model"]["name"], &info["passages"]), (&json!(MINILM), &report["passages"]));
    folder.run(&["index", KB, "--model", "none"]).fails(&[MINILM, "rebuild"]);
}

#[test]
fn so_does_the_default_model_where_the_hub_serves_it() {
    let folder = Folder::new();
    let indexed = folder.run(&["index", KB]);
    if ["(HTTP 403)", "(HTTP 404)"].iter().any(|status| indexed.stderr.contains(status)) {
        return eprintln!("skipped: {}", indexed.stderr);
    }
    indexed.exits(0);
    assert_answers_the_readme(&folder);
}

#[test]
fn one_command_searches_a_folder_and_shows_source_lines_and_branch() {
    let folder = Folder::new();
    let shown = folder.run(&["search", PARAPHRASE, "--in", KB, "--model", MINILM]).exits(0).stdout;
    assert!(
        ["kb/tokens.md:6-", "logged out", "dense #"].iter().all(|it| shown.contains(it)),
        "{shown}"
    );
    assert!(!folder.path(".plait").exists());
}

#[test]
fn embedded_vectors_rank_as_the_model_does() {
    let folder = Folder::new();
    let mut records = [
        json!({"id": "cat", "text": "A kitten naps in the sun."}),
        json!({"id": "tax", "text": "File the return by April."}),
    ];
    let mut queries = [json!({"id": "q", "text": "sleepy pets"})];
    for (name, lines) in [("records.jsonl", &mut records[..]), ("queries.jsonl", &mut queries)] {
        folder.write_lines(name, lines);
        let embedded = folder.run(&["embed", name, "--model", MINILM]).exits(0).json_lines();
        for (line, embedded) in lines.iter_mut().zip(embedded) {
            assert_eq!(embedded["id"], line["id"]);
            line["vector"] = embedded["vector"].clone();
        }
    }
    folder.run(&["index", "records.jsonl", "--model", MINILM]).exits(0);
    let own = Folder::indexing(&records);
    own.write_lines("queries.jsonl", &queries);

    let [by_model, by_vector] = [folder, own].map(|folder| {
        let search = ["search", "--queries", "queries.jsonl", "--mode", "dense"];
        folder.run(&search).exits(0).json()["hits"].take()
    });
    assert_eq!(by_model[0]["document"], "cat");
    assert_eq!(by_model, by_vector);
}
