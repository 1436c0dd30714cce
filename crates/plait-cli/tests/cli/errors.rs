//! Bad input gives one message with the cause and the next step, status 2, and a whole index.

use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};

use crate::support::{Finished, Folder, PLAIT};

fn kelp() -> Folder {
    Folder::indexing(&[json!({"id": "a", "text": "kelp", "vector": [1, 0]})])
}

#[track_caller]
fn assert_whole(folder: &Folder, documents: &[&str]) {
    let report = folder.run(&["check", "--json"]).exits(0).json();
    assert_eq!(report, json!({"problems": [], "rebuilt_segments": 0}));
    assert_eq!(folder.found(&["kelp"]), documents);
}

#[test]
fn a_missing_path_or_index() {
    let folder = kelp();
    folder.write("notes/b.md", "kelp");
    folder.run(&["index", "notes", "nowhere"]).fails(&["nowhere", "check the path"]);
    folder.run(&["search", "kelp", "--in", "nowhere"]).fails(&["nowhere", "check the path"]);
    folder.run(&["search", "--queries", "nowhere.jsonl"]).fails(&["nowhere.jsonl"]);
    folder.run(&["index", "nowhere", "--index", "new"]).fails(&["nowhere"]);
    for command in [&["search", "kelp"][..], &["get", "a"], &["delete", "a"], &["info"], &["drop"]]
    {
        folder.run(&[command, &["--index", "new"]].concat()).fails(&["no index", "plait index"]);
    }
    assert!(!folder.path("new").exists());
    assert_whole(&folder, &["a"]);
}

#[test]
fn a_broken_json_line_costs_that_record_alone() {
    let folder = kelp();
    folder.write(
        "more.jsonl",
        "{\"id\": \"a\", \"text\": \"reef\n{\"id\": \"b\", \"text\": \"kelp\"}\n",
    );
    folder.run(&["index", "more.jsonl"]).fails(&["more.jsonl, line 1", "JSON"]);
    assert_whole(&folder, &["a", "b"]);
}

#[test]
fn a_vector_of_the_wrong_size() {
    let folder = kelp();
    folder.write_lines("more.jsonl", &[json!({"id": "a", "text": "reef", "vector": [1, 0, 0]})]);
    let advice = ["3 numbers", "vectors of 2", "same model"];
    folder.run(&["index", "more.jsonl"]).fails(&[&advice[..], &["more.jsonl, line 1"]].concat());
    folder.run(&["search", "--queries", "more.jsonl"]).fails(&advice);
    assert_whole(&folder, &["a"]);
}

/// Indexes with a model from `hub`, into the folder's index and into a new one.
fn assert_model_fails(model: &str, hub: &str, advice: &[&str]) {
    let folder = kelp();
    for index in [".plait", "new"] {
        let mut command = folder.command(PLAIT);
        command.args(["index", "records.jsonl", "--model", model, "--index", index]);
        command.env("HF_ENDPOINT", hub).env_remove("HF_HUB_OFFLINE").env_remove("HF_TOKEN");
        command.env("NO_PROXY", "127.0.0.1");
        Finished::of(&mut command).fails(&[&[model], advice].concat());
    }
    assert!(!folder.path("new").exists());
    assert_whole(&folder, &["a"]);
}

#[test]
fn an_unknown_model() {
    use std::io::{BufRead, BufReader, Write};
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let hub = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            stream.write_all(b"HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n").ok();
        }
    });
    assert_model_fails("nobody/nothing", &hub, &["404", "check the spelling"]);
    assert_model_fails("./nothing", &hub, &["no such folder"]);
}

#[test]
fn an_unreachable_hub() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let hub = format!("http://{closed}");
    assert_model_fails("nobody/nothing", &hub, &[&hub, "check the network"]);
}

#[test]
fn settings_that_cannot_be_used() {
    let folder = kelp();
    for (flag, value, advice) in [
        ("-k", "10001", "1 to 10000"),
        ("--depth", "0", "1 to 10000"),
        ("--weights", "0,0", "at least one above 0"),
        ("--filter", "region", "KEY=VALUE"),
        ("--as-of", "soon", "2025-03-31"),
        ("--mode", "dense", "no model"),
    ] {
        folder.run(&["search", "kelp", flag, value]).fails(&[advice]);
    }
    folder.write(".plait/plait.toml", "[search]\ndeepth = 3\n");
    folder.run(&["search", "kelp"]).fails(&["plait.toml", "deepth"]);
}

#[test]
fn a_question_or_a_star_without_quotes() {
    let folder = Folder::new();
    folder.write("handbook/leave.md", "kelp");
    folder.write("payroll/bands.md", "kelp");
    folder.run(&["search", "kelp", "forest"]).fails(&["in quotes"]);
    let index = ["index", "handbook", "--model", "none", "--allow", "handbook"];
    folder.run(&[&index[..], &["payroll"]].concat()).fails(&["--allow '*'"]);
    assert!(!folder.path(".plait").exists());
    folder.run(&index).exits(0);
}

#[test]
fn a_flag_or_file_that_would_do_nothing() {
    let folder = kelp();
    folder.run(&["search", "kelp", "--exclude", "a"]).fails(&["--in PATH"]);
    folder.write("queries.jsonl", "");
    folder.run(&["search", "--queries", "queries.jsonl"]).fails(&["no query"]);
}

/// A limit on the size of files stands in for a full disk, which only root could arrange.
#[cfg(unix)]
#[test]
fn a_write_that_does_not_fit_keeps_the_old_state() {
    let folder = kelp();
    let words = |n: u32| (0..60).map(|word| format!("w{n}x{word} ")).collect::<String>();
    let mut records: Vec<Value> = (0..300).map(|n| json!({"id": n, "text": words(n)})).collect();
    records.push(json!({"id": "a", "text": "reef"}));
    folder.write_lines("more.jsonl", &records);
    let within = |blocks: u32, arguments: &[&str]| {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\"");
        Finished::of(folder.command("sh").args(["-c", &script, "sh", PLAIT]).args(arguments))
    };
    for blocks in [8, 100, 400, 1_000] {
        within(blocks, &["index", "more.jsonl"]).fails(&["as it was", "free disk space"]);
        assert_whole(&folder, &["a"]);
    }
    // Here the segment fits, and only the commit after it does not.
    folder
        .write_lines("wide.jsonl", &[json!({"id": 1, "text": "b", "series": "s".repeat(1 << 20)})]);
    within(400, &["index", "wide.jsonl"]).fails(&["as it was"]);
    assert_eq!(folder.path(".plait/derived").read_dir().unwrap().count(), 1);
    folder.run(&["index", "more.jsonl"]).exits(0);
    folder.run(&["delete", "0"]).exits(0);
    within(100, &["compact"]).fails(&["free disk space"]);
    within(100, &["copy", ".plait", "backup"]).fails(&["free disk space"]);
    assert_eq!(folder.path("backup").read_dir().unwrap().count(), 0);
    assert_whole(&folder, &[]);
    assert_eq!(folder.run(&["info", "--json"]).json()["documents"], 300);
}
