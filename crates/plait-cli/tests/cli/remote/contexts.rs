//! `plait index --contextualize`.

use std::fs::File;
use std::process::Stdio;
use std::sync::{Mutex, mpsc};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::server::{Reply, Request, Server, Step, chat, error};
use crate::support::{Finished, Folder, MINILM, PLAIT};

const REPORT: &str = "# Acme\n\nThe firm makes anvils.\n\n# Sales\n\nThey rose by a tenth.\n";
/// Cuts [`REPORT`] in two.
const SMALL: [&str; 2] = ["--chunk-tokens", "12"];

/// Knows that the passage on sales is about a quarter's revenue.
fn reader(request: &Request) -> Reply {
    let (_, passage) = request.prompt().split_once("\nPassage:\n").unwrap();
    chat(if passage.contains("rose") { "Quarterly revenue, canary-5521." } else { "An overview." })
}

/// Its file is old enough for a sync to trust its time.
fn holding(text: &str) -> Folder {
    let folder = Folder::new();
    folder.write("kb/report.md", text);
    let file = File::options().write(true).open(folder.path("kb/report.md")).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    folder.write(".plait/plait.toml", "[llm]\nparallel = 1\n");
    folder
}

fn index(folder: &Folder, model: &str, server: Option<&Server>, flags: &[&str]) -> Finished {
    let llm = server.map_or(vec![], |server| vec!["--contextualize", "--llm", &server.url]);
    folder.run(&[&["index", "kb", "--json", "--model", model], &SMALL[..], &llm, flags].concat())
}

fn written(finished: Finished) -> Value {
    finished.exits(0).json()["contexts"]["written"].clone()
}

#[test]
fn a_context_is_searched_by_both_branches_and_never_quoted() {
    let (folder, server) = (holding(REPORT), Server::start(reader));
    let best = |mode: &str| {
        let found = folder.run(&["search", "quarterly revenue", "--mode", mode, "--json"]);
        assert!(!found.stdout.contains("canary"));
        found.json()["hits"][0].clone()
    };
    index(&folder, MINILM, None, &[]).exits(0);
    let plain = best("dense");
    assert!(best("lexical").is_null());

    assert_eq!(written(index(&folder, MINILM, Some(&server), &[])), 2);
    assert_eq!(best("lexical")["text"], "# Sales\n\nThey rose by a tenth.");
    assert!(best("dense")["score"].as_f64().unwrap() > plain["score"].as_f64().unwrap() + 0.1);
    assert!(server.requests().iter().all(|it| it.prompt().contains("> The firm makes anvils.")));

    let answerer = Server::saying("It is canary-5521 [1].");
    let answer = folder.run(&["ask", "quarterly revenue", "--llm", &answerer.url, "--json"]).json();
    assert_eq!(answer["citations"][0]["supported"], false);
    assert!(!answerer.requests()[0].prompt().contains("canary"));
    assert!(!folder.run(&["ask", "quarterly revenue"]).exits(0).stdout.contains("canary"));
}

#[test]
fn contexts_are_cached_by_content_and_go_with_their_document() {
    let (folder, server) = (holding(REPORT), Server::start(reader));
    let sync = |server, allow| index(&folder, "none", server, &["--allow", allow]);
    assert_eq!(written(sync(Some(&server), "user:ana")), 2);
    assert_eq!(written(sync(Some(&server), "user:ana")), 0);
    // Neither other readers, nor another name and line end, nor a run without the flag loses them.
    assert_eq!(sync(None, "user:bo").exits(0).stderr, "");
    std::fs::remove_file(folder.path("kb/report.md")).unwrap();
    folder.write("kb/renamed.md", REPORT.replace('\n', "\r\n"));
    assert_eq!(written(sync(Some(&server), "user:bo")), 0);
    assert_eq!(folder.found(&["revenue", "--as", "user:bo"]), ["kb/renamed.md"]);
    assert_eq!(server.requests().len(), 2);

    assert!(folder.index_holds("canary-5521"));
    folder.run(&["delete", "kb/renamed.md"]).exits(0);
    folder.run(&["compact"]).exits(0);
    assert!(!folder.index_holds("canary-5521"));
    assert_eq!(written(sync(Some(&server), "user:bo")), 2);
}

#[test]
fn an_edit_another_model_or_another_tenant_gets_new_contexts() {
    let (folder, server) = (holding(REPORT), Server::start(reader));
    let sync = |server, tenant, flags: &[&str]| {
        index(&folder, "none", server, &[&["--allow", "*", "--tenant", tenant], flags].concat())
    };
    assert_eq!(written(sync(Some(&server), "a", &[])), 2);
    assert_eq!(written(sync(Some(&server), "b", &[])), 2);
    assert_eq!(written(sync(Some(&server), "a", &["--llm-model", "larger"])), 2);
    folder.write("kb/report.md", REPORT.replace("anvils", "rockets"));
    assert!(sync(None, "a", &[]).exits(0).stderr.contains("2 passages have no context"));
    assert!(folder.found(&["revenue", "--tenant", "a", "--admin"]).is_empty());
    assert_eq!(written(sync(Some(&server), "a", &[])), 2);
}

#[test]
fn a_run_that_fails_halfway_through_a_document_resumes_there() {
    let server = Server::start(|request| match request.number {
        1 => error(429, "retry-after: 3600\r\n", "quota"),
        _ => reader(request),
    });
    let folder = holding(REPORT);
    index(&folder, "none", Some(&server), &[]).fails(&["quota"]);
    folder.run(&["check"]).exits(0);
    assert_eq!(folder.found(&["overview"]), ["kb/report.md"]);
    assert_eq!(written(index(&folder, "none", Some(&server), &[])), 1);
    assert_eq!(folder.found(&["revenue"]), ["kb/report.md"]);
}

#[test]
fn a_killed_run_has_kept_its_contexts() {
    let (arrived, arrival) = mpsc::channel();
    let arrived = Mutex::new(arrived);
    let server = Server::start(move |request| {
        // Outlasts the time after which what there is gets stored.
        if request.number == 0 {
            std::thread::sleep(Duration::from_secs(10));
        } else if request.number == 1 {
            arrived.lock().unwrap().send(()).unwrap();
            return vec![Step::Hang];
        }
        reader(request)
    });
    let folder = holding(REPORT);
    let mut command = folder.command(PLAIT);
    command.args(["index", "kb", "--model", "none", "--contextualize", "--llm", &server.url]);
    let mut child = command.args(SMALL).stderr(Stdio::null()).spawn().unwrap();
    arrival.recv_timeout(Duration::from_secs(120)).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(written(index(&folder, "none", Some(&server), &[])), 1);
}

#[test]
fn a_passage_that_the_model_rejects_is_indexed_and_asked_for_again() {
    let server =
        Server::start(|it| if it.number == 0 { error(400, "", "flagged") } else { reader(it) });
    let folder = holding(REPORT);
    index(&folder, "none", Some(&server), &[]).fails(&["line 1", "without a context", "flagged"]);
    assert_eq!(folder.found(&["anvils"]), ["kb/report.md"]);
    assert_eq!(written(index(&folder, "none", Some(&server), &[])), 1);
}

#[test]
fn the_expected_tokens_are_shown_before_it_starts() {
    let (folder, server) = (holding(REPORT), Server::start(|_| error(401, "", "no")));
    let expected = index(&folder, "none", Some(&server), &["--dry-run"]).json()["contexts"].clone();
    assert!(server.requests().is_empty());
    let tokens = &expected["usage"]["prompt_tokens"];
    let note = format!("note: 2 contexts to write: about {tokens} tokens to read and up to 120");
    let stderr = index(&folder, "none", Some(&server), &[]).exits(2).stderr;
    assert!(stderr.starts_with(&note), "{stderr}");
    assert_eq!(folder.run(&["info", "--json"]).json()["documents"], 0);

    index(&folder, "none", None, &["--contextualize"]).fails(&["--llm URL"]);
    index(&folder, "none", None, &["--llm", &server.url]).fails(&["add --contextualize"]);
}

#[test]
fn a_long_document_and_a_wordy_model_stay_within_every_limit() {
    let sentence = |n| format!("Valve {n} of the cooling circuit is checked in every shift. ");
    let folder = Folder::new();
    let text: String = (0..600).map(sentence).collect();
    folder.write_lines("long.jsonl", &[json!({"id": "long", "text": text})]);
    let server = Server::start(|_| chat(&"qzx ".repeat(500)));
    let flags = ["--model", MINILM, "--contextualize", "--llm", &server.url, "--json"];
    let report = folder.run(&[&["index", "long.jsonl"], &flags[..]].concat()).exits(0).json();
    assert_eq!((&report["warnings"], &report["added"]), (&json!([]), &json!(1)));
    assert_eq!(report["contexts"]["written"], report["passages"]);
    for request in server.requests() {
        let (document, passage) = request.prompt().split_once("\nPassage:\n").unwrap();
        assert!(document.len() < text.len() / 3 && document.contains("Valve 0 "));
        assert!(document.contains(&passage[2..100]));
    }
}

#[test]
fn info_names_the_model_that_wrote_the_contexts() {
    let (folder, server) = (holding(REPORT), Server::start(reader));
    index(&folder, "none", Some(&server), &["--llm-model", "scribe"]).exits(0);
    assert_eq!(folder.run(&["info", "--json"]).json()["context_model"], "scribe");
}
