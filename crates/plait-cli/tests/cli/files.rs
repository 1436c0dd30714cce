//! Folders of real files, kept in sync.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{Finished, Folder, MINILM, PLAIT};

#[path = "../../../plait-text/tests/text/samples.rs"]
mod samples;

fn sync(folder: &Folder, flags: &[&str]) -> Finished {
    folder.run(&[&["index", "kb", "--model", "none", "--json"], flags].concat())
}

/// Added, changed, unchanged and removed.
fn counts(report: &Value) -> [u64; 4] {
    ["added", "changed", "unchanged", "removed"].map(|name| report[name].as_u64().unwrap())
}

#[track_caller]
fn synced(folder: &Folder, flags: &[&str]) -> [u64; 4] {
    counts(&sync(folder, flags).exits(0).json())
}

fn with_files(names: &[&str]) -> Folder {
    let folder = Folder::new();
    names.iter().for_each(|name| folder.write(name, format!("Kelp grows in {name}.")));
    folder
}

fn kelp(folder: &Folder) -> Vec<String> {
    let mut found = folder.found(&["kelp", "-k", "50"]);
    found.sort();
    found
}

#[test]
fn in_every_format_a_hit_is_its_range_of_the_document() {
    let folder = Folder::new();
    let pages = [samples::text_page("Cover"), samples::text_page("Kelp grows.")];
    let word =
        "<w:p><w:t>Café 🙂</w:t></w:p><w:p><w:pStyle w:val='Heading2'/><w:t>Kelp</w:t></w:p>";
    let files: [(&str, Vec<u8>); 12] = [
        ("a.pdf", samples::pdf(&[&pages[0], &pages[1]], "")),
        ("a.pptx", samples::pptx(&[("Café 🙂", "Cover"), ("Sea", "Kelp")])),
        ("a.docx", samples::docx(word)),
        ("a.xlsx", samples::xlsx(&[("Café", &[("A1", "🙂")]), ("Sea", &[("A1", "Kelp")])])),
        ("a.html", "<p>Café 🙂<h2>Sea</h2>Kelp".into()),
        ("a.rst", "Café 🙂\r\n\r\nSea\r\n===\r\n\r\nKelp".into()),
        ("a.md.gz", samples::gzip("\u{feff}---\nlang: é\n---\nCafé 🙂\n## Sea\nKelp")),
        ("a.py", format!("# {}\n\ndef grow():\n    return kelp\n", "é".repeat(200)).into()),
        ("a.csv", "Café,🙂\nKelp,1".into()),
        ("a.tsv", "id\ttext\nrow\t\"Café 🙂\r\nKelp\"".into()),
        ("a.json", r#"[{"id": "item", "text": " Café 🙂 kelp"}]"#.into()),
        ("package.json", r#"{"name": "Café 🙂 kelp"}"#.into()),
    ];
    files.iter().for_each(|(name, bytes)| folder.write(&format!("kb/{name}"), bytes));
    assert_eq!(synced(&folder, &[]), [12, 0, 0, 0]);

    let response = folder.run(&["search", "kelp", "-k", "50", "--json"]).json();
    let hits = response["hits"].as_array().unwrap();
    assert_eq!(hits.len(), files.len());
    for hit in hits {
        let id = hit["document"].as_str().unwrap();
        let text: Vec<char> = folder.run(&["get", id]).exits(0).stdout.chars().collect();
        let [start, end] = ["start", "end"].map(|name| hit[name].as_u64().unwrap() as usize);
        assert_eq!(hit["text"], String::from_iter(&text[start..end]), "{id}");
        assert_eq!(
            hit["page"],
            json!(["kb/a.pdf", "kb/a.pptx"].contains(&id).then_some(2)),
            "{id}"
        );
    }
}

#[test]
fn one_bad_file_costs_one_file() {
    let folder = with_files(&["kb/a.md", "kb/b.docx", "kb/old.doc", "kb/z.md"]);
    folder.write("kb/latin.txt", b"Kelp caf\xe9");
    folder.write("kb/scan.pdf", samples::pdf(&[samples::PICTURE_PAGE], ""));
    let finished = sync(&folder, &[]).exits(2);
    assert_eq!(finished.json()["skipped"].as_array().unwrap().len(), 3);
    for part in ["b.docx: it is damaged", "--encoding", "scan.pdf: it has no text", "(.doc)"] {
        assert!(finished.stderr.contains(part), "{part} is not in {}", finished.stderr);
    }
    assert_eq!(kelp(&folder), ["kb/a.md", "kb/z.md"]);

    // A file that breaks keeps its last good version.
    folder.write("kb/a.md", b"\0\0");
    sync(&folder, &[]).exits(2);
    assert_eq!(kelp(&folder), ["kb/a.md", "kb/z.md"]);
}

#[test]
fn a_sync_follows_files_and_records_and_a_dry_run_only_foretells_it() {
    let folder = with_files(&["kb/same.md", "kb/edited.md", "kb/sub/gone.md"]);
    folder.write("kb/rows.csv", "id,text\n1,One\n2,Two");
    assert_eq!(synced(&folder, &["--dry-run"]), [5, 0, 0, 0]);
    assert!(!folder.path(".plait").exists());
    assert_eq!(synced(&folder, &[]), [5, 0, 0, 0]);

    folder.write("kb/edited.md", "Other words.");
    folder.write("kb/new.md", "Kelp again.");
    folder.write("kb/rows.csv", "id,text\n1,One");
    fs::remove_dir_all(folder.path("kb/sub")).unwrap();
    let before = folder.run(&["info", "--json"]).json()["generation"].clone();
    let plan = folder.run(&["index", "kb", "--dry-run"]).exits(0).stdout;
    assert!(
        plan.starts_with(
            "change kb/edited.md\nadd    kb/new.md\nremove 2\nremove kb/sub/gone.md\n"
        ),
        "{plan}"
    );
    assert_eq!(folder.run(&["info", "--json"]).json()["generation"], before);
    assert_eq!(synced(&folder, &[]), [1, 1, 2, 2]);
    assert_eq!(kelp(&folder), ["kb/new.md", "kb/same.md"]);
}

#[cfg(unix)]
#[test]
fn an_edit_is_noticed_though_it_keeps_the_size_and_the_time() {
    let folder = Folder::new();
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    let save = |text| {
        folder.write("kb/a.md", text);
        File::open(folder.path("kb/a.md")).unwrap().set_modified(long_ago).unwrap();
    };
    save("Kelp");
    assert_eq!(synced(&folder, &[]), [1, 0, 0, 0]);
    assert_eq!(synced(&folder, &[]), [0, 0, 1, 0]);
    save("Moss");
    assert_eq!(synced(&folder, &[]), [0, 1, 0, 0]);
}

#[test]
fn a_rename_embeds_nothing() {
    let folder = with_files(&["kb/a.md"]);
    let index = || folder.run(&["index", "kb", "--model", MINILM, "--json"]).exits(0).json();
    assert_eq!(index()["embedded"], 1);
    fs::rename(folder.path("kb/a.md"), folder.path("kb/b.md")).unwrap();
    let report = index();
    assert_eq!((counts(&report), &report["embedded"]), ([1, 0, 0, 1], &json!(0)));
}

#[test]
fn a_revocation_survives_a_rename() {
    let folder = with_files(&["kb/a.md"]);
    synced(&folder, &["--allow", "*"]);
    folder.run(&["access", "kb/a.md", "--allow", "group:hr"]).exits(0);
    fs::rename(folder.path("kb/a.md"), folder.path("kb/b.md")).unwrap();
    assert_eq!(synced(&folder, &["--allow", "*"]), [1, 0, 0, 1]);
    folder.run(&["get", "kb/b.md", "--as", "group:sales"]).exits(1);
    folder.run(&["get", "kb/b.md", "--as", "group:hr"]).exits(0);
}

#[test]
fn a_revoked_file_that_is_renamed_and_edited_is_read_by_nobody() {
    let folder = Folder::new();
    folder.write("kb/a.md", "The merger with Acme closes in May, and is secret until then.");
    synced(&folder, &["--allow", "*"]);
    folder.run(&["access", "kb/a.md", "--allow", "group:hr"]).exits(0);
    fs::remove_file(folder.path("kb/a.md")).unwrap();
    folder.write("kb/b.md", "The merger with Acme closes in June, and is secret until then.");
    folder.write("kb/c.md", "The canteen opens at noon, and closes in August.");
    let finished = sync(&folder, &["--allow", "*"]).exits(0);
    assert_eq!(counts(&finished.json()), [2, 0, 0, 1]);
    assert!(finished.stderr.contains("readers of kb/b.md"), "{}", finished.stderr);
    synced(&folder, &["--allow", "*"]);
    folder.run(&["get", "kb/b.md", "--as", "group:sales"]).exits(1);
    folder.run(&["get", "kb/c.md", "--as", "group:sales"]).exits(0);
}

#[test]
fn a_tenant_s_folder_is_not_indexed_again_without_its_tenant() {
    let folder = with_files(&["kb/a.md"]);
    synced(&folder, &["--allow", "*", "--tenant", "acme"]);
    sync(&folder, &["--allow", "*"]).fails(&["acme", "--tenant"]);
    assert_eq!(synced(&folder, &["--allow", "*", "--tenant", "globex"]), [1, 0, 0, 0]);
    assert_eq!(synced(&folder, &["--allow", "*", "--prefix", "public"]), [1, 0, 0, 0]);
}

#[test]
fn what_becomes_hidden_ignored_or_excluded_leaves() {
    let folder =
        with_files(&["kb/a.md", "kb/b.md", "kb/c.txt", "kb/d.foo", "kb/sub/e.md", "kb/f.md"]);
    assert_eq!(synced(&folder, &[]), [5, 0, 0, 0]);
    fs::rename(folder.path("kb/a.md"), folder.path("kb/.a.md")).unwrap();
    folder.write("kb/.gitignore", "b.md");
    synced(&folder, &["--include", "*.md", "--include", "*.foo", "--exclude", "sub/"]);
    assert_eq!(kelp(&folder), ["kb/d.foo", "kb/f.md"]);
    assert_eq!(synced(&folder, &["--exclude", "*"]), [0, 0, 0, 2]);
    sync(&folder, &["--include", "{a"]).fails(&["{a", ".gitignore"]);
}

#[cfg(unix)]
#[test]
fn links_and_the_index_itself_are_left_alone() {
    let folder = with_files(&["kb/a.md", "outside/b.md"]);
    std::os::unix::fs::symlink(folder.path("outside"), folder.path("kb/folder")).unwrap();
    std::os::unix::fs::symlink(folder.path("outside/b.md"), folder.path("kb/file.md")).unwrap();
    assert_eq!(synced(&folder, &["--index", "kb/index"]), [1, 0, 0, 0]);
    folder.write("kb/index/plait.toml", "[search]\nk = 3");
    assert_eq!(synced(&folder, &["--index", "kb/index"]), [0, 0, 1, 0]);
}

#[test]
fn a_folder_that_is_empty_or_missing_deletes_nothing() {
    let folder = with_files(&["kb/a.md"]);
    synced(&folder, &[]);
    fs::remove_file(folder.path("kb/a.md")).unwrap();
    assert!(sync(&folder, &[]).exits(0).stderr.contains("unmounted"));
    fs::remove_dir(folder.path("kb")).unwrap();
    sync(&folder, &[]).fails(&["cannot read kb"]);
    assert_eq!(kelp(&folder), ["kb/a.md"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_that_cannot_be_listed_keeps_its_documents() {
    // Permissions do not stop root, but a path that is too long stops everyone.
    let folder = with_files(&["kb/gone.md", "kb/kept.md"]);
    let deep = format!("{}/", "d".repeat(200)).repeat(15);
    folder.write(&format!("kb/{deep}deep.md"), "Kelp");
    assert_eq!(synced(&folder, &[]), [3, 0, 0, 0]);
    fs::remove_file(folder.path("kb/gone.md")).unwrap();
    let long_way = format!("{}kb", "kb/../".repeat(200));
    let report = folder.run(&["index", &long_way, "--json"]).exits(2).json();
    assert_eq!(counts(&report), [0, 0, 1, 1]);
    assert_eq!(kelp(&folder).len(), 2);
}

#[test]
fn a_table_that_gains_an_access_column_is_closed() {
    let folder = Folder::new();
    folder.write("kb/a.csv", "plant,depth\nkelp,3");
    synced(&folder, &[]);
    assert_eq!(kelp(&folder), ["kb/a.csv"]);
    folder.write("kb/a.csv", "plant,depth,allow\nkelp,3,ana");
    sync(&folder, &[]).fails(&["\"allow\"", "closed"]);
    assert!(kelp(&folder).is_empty());
}

#[test]
fn standard_input_is_read_like_a_file() {
    let pipe = |folder: &Folder, input: &str, flags: &[&str]| {
        folder.write("input", input);
        let mut command = folder.command(PLAIT);
        command.args(["index", "-", "--model", "none"]).args(flags);
        Finished::of(command.stdin(File::open(folder.path("input")).unwrap()))
    };
    let folder = Folder::new();
    pipe(&folder, "Kelp", &[]).fails(&["--stdin-name"]);
    pipe(&folder, "Kelp", &["--stdin-name", "note.md"]).exits(0);
    assert_eq!(kelp(&folder), ["note.md"]);

    // The last record restricts the index, so the first is refused.
    let folder = Folder::new();
    let lines = "{\"id\":1,\"text\":\"kelp\"}\n{\"id\":2,\"text\":\"kelp\",\"allow\":[\"ana\"]}";
    pipe(&folder, lines, &[]).fails(&["error: stdin.jsonl, line 1", "restricted"]);
    assert_eq!(folder.found(&["kelp", "--as", "ana"]), ["2"]);
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn a_watch_syncs_after_each_change() {
    let folder = with_files(&["kb/a.md"]);
    let mut command = folder.command(PLAIT);
    command.args(["index", "kb", "--model", "none", "--watch", "--json"]).stdout(Stdio::piped());
    let mut watch = Running(command.spawn().unwrap());
    let (sender, reports) = std::sync::mpsc::channel();
    let mut lines = BufReader::new(watch.0.stdout.take().unwrap()).lines().map_while(Result::ok);
    std::thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
    let next = || counts(&reports.recv_timeout(Duration::from_secs(60)).unwrap().parse().unwrap());

    assert_eq!(next(), [1, 0, 0, 0]);
    folder.write("kb/b.md", "More kelp.");
    assert_eq!(next(), [1, 0, 1, 0]);
    fs::remove_file(folder.path("kb/a.md")).unwrap();
    assert_eq!(next(), [0, 0, 1, 1]);
    assert_eq!(kelp(&folder), ["kb/b.md"]);
}
