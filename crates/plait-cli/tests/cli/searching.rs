//! `plait search` and `plait get`.

use serde_json::{Value, json};

use crate::support::Folder;

fn sea() -> Folder {
    Folder::indexing(&[
        json!({"id": "sea kelp", "text": "kelp kelp", "depth": 5}),
        json!({"id": "b", "text": "kelp reef", "depth": 20}),
        json!({"id": "c", "text": "reef kelp", "depth": 30}),
        json!({"id": "d", "text": "tide", "effective_until": "2020-01-01"}),
    ])
}

#[test]
fn the_status_says_whether_there_is_evidence() {
    let folder = sea();
    for (query, status, outcome) in
        [("kelp", 0, "evidence"), ("lasagne", 1, "no_evidence"), ("?!", 1, "empty_query")]
    {
        assert_eq!(
            folder.run(&["search", query, "--json"]).exits(status).json()["outcome"],
            outcome
        );
        assert_eq!(folder.run(&["search", query]).exits(status).stderr, "");
    }
}

#[test]
fn the_response_has_the_documented_fields() {
    let response = sea().run(&["search", "kelp", "--json", "--explain"]).json();
    for (object, fields) in [
        ("", "outcome route hits near_misses missing_identifiers settings timings_ms trace"),
        ("/hits/0", "id document title text start end lines page score ranks metadata"),
        ("/hits/0/ranks", "exact lexical dense"),
        ("/settings", "depth fusion window ties k"),
        ("/timings_ms", "embed lexical dense total"),
        ("/trace/0", "stage candidates dropped"),
        ("/trace/0/candidates/0", "id score"),
    ] {
        for field in fields.split(' ') {
            assert!(response.pointer(&format!("{object}/{field}")).is_some(), "{object}/{field}");
        }
    }
}

#[test]
fn flags_override_the_settings_file() {
    let folder = sea();
    folder.write(".plait/plait.toml", "[search]\nk = 1\n");
    assert_eq!(folder.found(&["kelp"]), ["sea kelp"]);
    assert_eq!(folder.found(&["kelp", "-k", "2", "--offset", "1"]), ["b", "c"]);
    assert_eq!(folder.found(&["kelp", "--filter", "depth>5", "--filter", "depth!=20"]), ["c"]);
    assert_eq!(folder.found(&["tide"]), [""; 0]);
    assert_eq!(folder.found(&["tide", "--as-of", "2019-12-31"]), ["d"]);
}

#[test]
fn a_file_of_queries_gives_responses_or_a_trec_run() {
    let folder = sea();
    let queries = [json!({"_id": "q1", "text": "kelp"}), json!({"id": 2, "text": "lasagne"})];
    folder.write_lines("queries.jsonl", &queries);
    let run =
        |format| folder.run(&["search", "--queries", "queries.jsonl", "--format", format]).exits(0);

    let [first, second] = &run("jsonl").json_lines()[..] else { panic!("a line for each query") };
    assert_eq!((&first["query_id"], &second["query_id"]), (&json!("q1"), &json!("2")));
    assert_eq!(first["hits"], folder.run(&["search", "kelp", "--json"]).json()["hits"]);
    assert_eq!(second["outcome"], "no_evidence");

    let trec = run("trec").stdout;
    let rows: Vec<Vec<&str>> = trec.lines().map(|line| line.split(' ').collect()).collect();
    let ranked: Vec<String> = rows.iter().map(|row| row[..4].join(" ")).collect();
    assert_eq!(ranked, ["q1 Q0 sea%20kelp 1", "q1 Q0 b 2", "q1 Q0 c 3"]);
    let scores = rows.iter().map(|row| row[4].parse::<f32>().unwrap());
    assert!(scores.is_sorted_by(|a, b| a > b), "even tied scores must fall: {trec}");
}

#[test]
fn searching_in_a_folder_follows_its_changes() {
    let folder = Folder::new();
    let found = || folder.found(&["kelp", "--in", "notes", "--model", "none"]);
    folder.write("notes/a.md", "kelp");
    assert_eq!(found(), ["notes/a.md"]);
    folder.write("notes/a.md", "reef");
    folder.write("notes/b.txt", "kelp");
    assert_eq!(found(), ["notes/b.txt"]);
    std::fs::remove_file(folder.path("notes/b.txt")).unwrap();
    assert_eq!(found(), [""; 0]);
}

#[test]
fn get_gives_the_exact_text_that_a_hit_s_range_counts_in() {
    let (folder, text) =
        (Folder::new(), "# Café 🦀\r\n\r\nIntro.\r\n\r\n## Sea\r\n\r\nKelp grows.\r\n");
    folder.write("notes/a #1.md", format!("\u{feff}{text}"));
    folder.run(&["index", "notes", "--model", "none"]).exits(0);
    assert_eq!(folder.run(&["get", "notes/a #1.md"]).exits(0).stdout, text);

    let hit = folder.run(&["search", "kelp", "--json"]).json()["hits"][0].take();
    let [start, end] = ["start", "end"].map(|field| hit[field].as_u64().unwrap() as usize);
    let passage: String = text.chars().take(end).skip(start).collect();
    assert_eq!((&hit["text"], &hit["lines"]), (&json!(passage), &json!([5, 7])));
    assert_eq!(folder.run(&["get", hit["id"].as_str().unwrap()]).exits(0).stdout, passage);
    assert_eq!(folder.run(&["get", "notes/b.md", "--json"]).exits(1).json(), Value::Null);
}

#[test]
fn get_marks_a_document_that_is_out_of_force() {
    let folder = sea();
    assert!(folder.run(&["get", "d"]).exits(0).stderr.contains("not in force"));
    assert_eq!(folder.run(&["get", "d", "--json"]).json()["in_force"], false);
    assert_eq!(
        folder.run(&["get", "d", "--json", "--as-of", "2019-01-01"]).json()["in_force"],
        true
    );
}

#[test]
fn a_document_cannot_send_commands_to_the_terminal() {
    let hostile = "kelp \u{1b}]0;title\u{7}";
    let folder = Folder::indexing(&[json!({"id": hostile, "title": hostile, "text": hostile})]);
    let mut command = folder.command(crate::support::PLAIT);
    command.args(["search", "kelp", "--explain"]).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1");
    let shown = crate::support::Finished::of(&mut command).exits(0).stdout;
    assert!(shown.contains("\u{1b}[") && !shown.contains("\u{1b}]"), "{shown:?}");
}

#[test]
fn a_query_may_start_with_a_dash() {
    let folder = Folder::indexing(&[json!({"id": "a", "text": "The key is missing."})]);
    for query in ["-key missing", "--verbose says key missing"] {
        assert_eq!(folder.found(&[query, "-k", "1"]), ["a"], "{query}");
    }
}

#[test]
fn a_hit_shows_its_title_once_and_a_table_in_rows() {
    let folder = Folder::new();
    folder.write("kb/a.md", "# Depths\n\n| Plant | Metres |\n|---|---|\n| kelp | 5 |\n");
    let shown = folder.run(&["search", "kelp", "--in", "kb", "--model", "none"]).exits(0).stdout;
    assert!(shown.contains("Depths\n   | Plant | Metres |\n   | kelp | 5 |\n"), "{shown}");
}
