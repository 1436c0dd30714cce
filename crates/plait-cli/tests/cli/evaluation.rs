//! `plait eval`, `plait tune` and `plait fuse`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

/// A working folder with a cache of its own.
struct Desk(TempDir);

/// The exit status, standard output and standard error.
type Ended = (i32, String, String);

impl Desk {
    fn with(files: &[(&str, &str)]) -> Self {
        let desk = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| desk.write(name, text));
        desk
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }

    fn plait(&self, arguments: &str) -> Ended {
        let mut command = Command::new(env!("CARGO_BIN_EXE_plait"));
        command.args(arguments.split(' ')).current_dir(&self.0).env_remove("PLAIT_INDEX");
        let output = command.env("PLAIT_CACHE", self.0.path().join("cache")).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        (output.status.code().unwrap(), out, err)
    }

    fn json(&self, arguments: &str) -> Value {
        let (status, out, err) = self.plait(&format!("{arguments} --json"));
        assert_eq!(status, 0, "{err}");
        serde_json::from_str(&out).unwrap()
    }
}

#[track_caller]
fn assert_fails((status, _, err): Ended, expected: i32, message: &str) {
    assert!(status == expected && err.contains(message), "status {status}: {err}");
}

const KELP: &str = "{\"_id\": \"a b\", \"text\": \"kelp farm\"}\n";
const RYE: &str = "{\"_id\": \"c\", \"text\": \"rye bread\"}\n";

fn beir() -> Desk {
    Desk::with(&[
        ("set/corpus.jsonl", &[KELP, RYE].concat()),
        (
            "set/queries.jsonl",
            "{\"_id\": \"1\", \"text\": \"kelp\"}\n{\"_id\": \"2\", \"text\": \"rye\"}",
        ),
        ("set/qrels/test.tsv", "query-id\tcorpus-id\tscore\n1\ta b\t1\n2\tc\t1\n"),
    ])
}

#[test]
fn a_beir_folder_is_indexed_once_and_follows_its_corpus() {
    let desk = beir();
    let first = desk.json("eval set --model none");
    assert_eq!(first["variants"][0]["funnel"], json!({"delivered": 2}));
    let again = desk.json("eval set --model none");
    assert_eq!(again["index"]["generation"], first["index"]["generation"]);

    desk.write("set/corpus.jsonl", KELP);
    let changed = desk.json("eval set --model none");
    assert_eq!(changed["variants"][0]["funnel"], json!({"delivered": 1, "not_indexed": 1}));
    assert_ne!(changed["data"]["files"], first["data"]["files"]);
    let (_, table, warnings) = desk.plait("eval set --model none");
    assert!(table.contains("not indexed") && table.contains("Too few questions"), "{table}");
    assert!(warnings.contains("test.tsv:3: \"c\" is not in the index"), "{warnings}");
}

#[test]
fn an_exported_run_scores_as_its_variant_does() {
    let desk = beir();
    desk.json("eval set --model none --runs out");
    assert!(desk.read("out/auto.trec").starts_with("1 Q0 a%20b 1 "));
    let report = desk.json("eval set --model none --variants lexical --run out/lexical.trec");
    let [variant, run] = [0, 1].map(|at| &report["variants"][at]);
    assert_eq!(run["name"], "out/lexical.trec");
    assert_eq!(run["overall"]["metrics"], variant["overall"]["metrics"]);
    assert_fails(desk.plait("eval set/qrels/test.tsv"), 2, "--run");
}

#[test]
fn a_baseline_fails_on_a_regression() {
    let desk = beir();
    desk.write("baseline.json", &desk.json("eval set --model none").to_string());
    let check = "eval set --model none --baseline baseline.json";
    assert_eq!(desk.plait(check).0, 0);
    desk.write("set/corpus.jsonl", KELP);
    assert_fails(desk.plait(check), 1, "auto: ndcg@10 went from 1.0000 to 0.5000");
    assert_fails(desk.plait(&format!("{check} --sample 1")), 2, "other questions");
}

#[test]
fn a_baseline_fails_when_a_caller_comes_to_see_a_forbidden_document() {
    let questions = "[[question]]\ntext = 'kelp'\nas = 'user:ana'\nforbidden = 'a b'";
    let desk = Desk::with(&[("docs.jsonl", KELP), ("q.toml", questions)]);
    desk.json("index docs.jsonl --model none --allow group:hr");
    desk.write("baseline.json", &desk.json("eval q.toml").to_string());
    assert_eq!(desk.plait("eval q.toml --baseline baseline.json").0, 0);
    desk.json("index docs.jsonl --allow *");
    assert_fails(desk.plait("eval q.toml --baseline baseline.json"), 1, "q.toml:1: auto showed");
}

#[test]
fn a_baseline_fails_when_the_settings_choose_a_worse_mode() {
    // Only `auto` knows that a look-alike is no answer.
    let documents = json!({"id": "code", "text": "AUTH-417"}).to_string();
    let questions = "[[question]]\ntext = 'AUTH-999'\nunanswerable = true";
    let desk = Desk::with(&[("docs.jsonl", &documents), ("q.toml", questions)]);
    desk.json("index docs.jsonl --model none");
    desk.write("baseline.json", &desk.json("eval q.toml").to_string());
    desk.write(".plait/plait.toml", "[search]\nmode = 'lexical'");
    assert_fails(desk.plait("eval q.toml --baseline baseline.json"), 1, "in place of auto");
}

#[test]
fn judgments_fit_the_index_as_trec_spells_them_and_some_must_fit() {
    let desk = beir();
    desk.write("qrels.txt", "1 0 a%20b 1\n");
    let report = desk.json("eval set --model none --qrels qrels.txt");
    assert_eq!(report["variants"][0]["funnel"], json!({"delivered": 1}));
    desk.write("qrels.txt", "1 0 kb/a 1\n2 0 kb/c 1\n");
    assert_fails(desk.plait("eval set --model none --qrels qrels.txt"), 2, "none of the 2");
}

#[test]
fn tune_writes_only_when_asked() {
    // The first lexical candidate is never the evidence, so a depth of 1 has to go.
    let documents = format!("{KELP}{}", json!({"id": "c", "text": "kelp rye bread loaf"}));
    let questions = "[[question]]\ntext = 'kelp'\nrelevant = 'c'\n".repeat(20);
    let desk = Desk::with(&[("docs.jsonl", &documents), ("q.toml", &questions)]);
    desk.json("index docs.jsonl --model none");
    let before = desk.read(".plait/plait.toml");
    let (status, text, _) = desk.plait("tune q.toml --depth 1");
    assert!(status == 0 && text.contains("lexical_depth = 20"), "{text}");
    assert_eq!(desk.read(".plait/plait.toml"), before);
    desk.json("tune q.toml --depth 1 --write");
    assert_eq!(desk.json("search kelp")["settings"]["depth"], json!({"lexical": 20, "dense": 1}));
}

#[test]
fn fuse_prints_a_run_and_names_a_repeated_line() {
    let first = "q Q0 A 1 3 t\nq Q0 A 2 2 t\nq Q0 B 3 1 t\n";
    let desk = Desk::with(&[("a", first), ("b", "q Q0 B 1 1 t\nr Q0 C 1 1 t\n")]);
    let (status, run, warning) = desk.plait("fuse a b --fusion rrf --rrf-constant 0");
    assert_eq!((status, &*run), (0, "q Q0 B 1 1.5 plait\nq Q0 A 2 1 plait\nr Q0 C 1 1 plait\n"));
    assert!(warning.contains("a:2:"), "{warning}");
    assert_eq!(desk.json("fuse a")["hits"][1], json!({"document": "B", "score": 0.0}));
    assert_fails(desk.plait("fuse a b --weights 1"), 2, "one weight a run");
}
