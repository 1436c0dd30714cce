//! Reading questions and judgments.

use plait_core::access::Caller;
use plait_eval::question::Part;
use plait_eval::{Dataset, Selection};
use serde_json::json;

use crate::fixture::{Folder, assert_says};

const QUERIES: &str = r#"{"_id": "1", "text": "a", "title": "", "metadata": {"class": "title"}}
{"_id": 2, "text": "b", "metadata": {"class": "unanswerable"}}
{"_id": "3", "text": "c"}
"#;

fn beir(qrels: &str, selection: &Selection) -> plait_eval::Result<Dataset> {
    let folder = Folder::new();
    folder.write("queries.jsonl", QUERIES);
    folder.write("qrels/test.tsv", qrels);
    folder.write("qrels/train.tsv", "query-id\tcorpus-id\tscore\n3\tz\t1\n");
    Dataset::read(&folder.path(""), selection)
}

fn ids(dataset: &Dataset) -> Vec<&str> {
    dataset.questions.iter().map(|question| question.id.as_str()).collect()
}

#[test]
fn a_beir_folder_gives_classes_splits_and_unanswerable_questions() {
    let qrels = "query-id\tcorpus-id\tscore\n1\tx\t2\n";
    let test = beir(qrels, &Selection::default()).unwrap();
    assert_eq!(ids(&test), ["1", "2"]);
    assert_eq!(test.questions[0].class.as_deref(), Some("title"));
    assert_eq!(test.questions[0].judgments[0].grade, 2);
    assert!(test.questions[1].unanswerable);
    assert_eq!(test.unjudged, 1);
    assert_says(&test.warnings[0], &["queries.jsonl:3", "no judgments"]);

    let split = |name: &str| Selection { split: Some(name.into()), ..Selection::default() };
    assert_eq!(ids(&beir(qrels, &split("train")).unwrap()), ["2", "3"]);
    assert_says(beir(qrels, &split("dev")).unwrap_err(), &["dev.tsv", r#"["test", "train"]"#]);
}

#[test]
fn judgments_read_the_same_however_they_were_saved() {
    let read = |qrels| beir(qrels, &Selection::default()).unwrap().fingerprint();
    let clean = read("query-id\tcorpus-id\tscore\n1\tx\t2\n3\ty\t0\n");
    for qrels in [
        "\u{feff}query-id\tcorpus-id\tscore\r\n1\tx\t2\r\n\r\n3\ty\t0",
        "My judgments;;\n\nQuery ID;Corpus-ID;Score\n1;x;2,0\n;;\n3;y;0\n",
        "score,\"corpus-id\",qid,note\n2.0,\"x\",1,\"good, this\"\n0,y,3,\n",
        "1 0 x 2\n3  0  y 0\n",
        "1 0\tx\t2\r3 0\ty\t0\r",
        "1\tQ0\tx\t2E+00\n3\tQ0\ty\t0\n",
    ] {
        assert_eq!(read(qrels), clean, "{qrels:?}");
    }
    assert_ne!(read("1 0 x 1\n3 0 y 0\n"), clean);
}

#[test]
fn bad_judgments_are_refused_with_file_and_line() {
    for (qrels, cause) in [
        ("1 0 x 1\n1 0 y high", "whole number"),
        ("1 0 x 1\n1 0 y 0.5", "whole number"),
        ("1 0 x 1\n1 y", "not a judgment"),
        ("1 0 x 1\n1 0 x 2", "already judged on line 1"),
        ("1 0 x 1\n9 0 x 1", "queries.jsonl"),
        ("1 0 x 1\n2 0 x 1", "unanswerable"),
        ("qid,docid,rel\n1,a,1,1", "more cells"),
    ] {
        assert_says(beir(qrels, &Selection::default()).unwrap_err(), &["test.tsv:2:", cause]);
    }
}

#[test]
fn a_question_file_holds_everything_about_a_question() {
    let text = r#"
        [[question]]
        text = "How long is leave?"
        class = "paraphrase"
        as = "group:hr"
        tenant = "acme"
        as_of = 2025-03-01
        filter = "region=eu"
        relevant = [{ document = "leave.md", quote = "25 days", grade = 2 }]
        necessary = [{ document = "leave.md", quote = "25 days" }, "exception.md"]
        forbidden = "salaries.md"
    "#;
    let dataset = Folder::new().dataset("q.toml", text).unwrap();
    let [question] = &dataset.questions[..] else { panic!("one question") };
    assert_eq!((question.id.as_str(), question.place.line), ("1", 2));
    assert_eq!(question.caller, Some(Caller::new(["group:hr"]).in_tenant("acme")));
    assert_eq!(question.as_of.unwrap().to_string(), "2025-03-01T00:00:00Z");
    assert_eq!(question.judgments[0].part, Some(Part::Quote("25 days".into())));
    assert_eq!(question.judgments.iter().map(|j| j.grade).collect::<Vec<_>>(), [2, 1]);
    assert_eq!(question.necessary, [[0, 1]]);
    assert_eq!((&*question.filter[0], &*question.forbidden[0]), ("region=eu", "salaries.md"));
}

#[test]
fn bad_questions_are_refused_with_file_and_line() {
    let first = "[[question]]\nid = 'a'\ntext = 'x'\nrelevant = 'd'\n[[question]]\ntext = 'y'\n";
    for (field, line, cause) in [
        ("id = 'a'", 5, "also on line 1"),
        ("forbiden = 'd'", 5, "`forbiden` is unknown"),
        ("as_of = 'March'", 5, "not a date"),
        ("filter = 'region'", 5, "the filter"),
        ("tenant = 'acme'", 5, "no caller"),
        ("unanswerable = 'no'", 5, "true or false"),
        ("relevant = { document = 'd', start = 5, end = 5 }", 5, "greater `end`"),
        ("necessary = ['d', ['e']]", 5, "mixes groups"),
        ("relevant = 'd'\nforbidden = 'd'", 5, "both relevant and forbidden"),
        ("class = title", 7, "[[question]]"),
    ] {
        let error = Folder::new().dataset("q.toml", format!("{first}{field}")).unwrap_err();
        assert_says(error, &[&format!("q.toml:{line}:"), cause]);
    }
    let lines = "{\"text\": \"x\", \"relevant\": \"d\"}\n\n{\"text\": \n";
    assert_says(Folder::new().dataset("q.jsonl", lines).unwrap_err(), &["q.jsonl:3:", "JSON"]);
    let latin = Folder::new().dataset("q.toml", b"[[question]]\ntext = 'caf\xe9'");
    assert_says(latin.unwrap_err(), &["q.toml:2:", "UTF-8"]);
}

#[test]
fn topics_take_their_judgments_from_another_file() {
    let folder = Folder::new();
    let qrels = Some(folder.write("qrels.txt", "301 0 d 1\n"));
    let topics = folder.write("topics.tsv", "301\torganised crime\n");
    let dataset = Dataset::read(&topics, &Selection { qrels, ..Selection::default() }).unwrap();
    assert_eq!(dataset.questions[0].text, "organised crime");
    assert_eq!(dataset.questions[0].judgments[0].document, "d");

    let read = |topics| Dataset::read(&folder.write("topics.tsv", topics), &dataset.selection);
    let quoted = read("\"301\"\t\"organised crime\"\t\r\n").unwrap();
    assert_eq!(quoted.fingerprint(), dataset.fingerprint());
    assert_says(read("301\torganised crime\ta remark").unwrap_err(), &["topics.tsv:1:"]);
}

#[test]
fn questions_may_be_a_json_array_but_not_a_table() {
    let folder = Folder::new();
    let array = "[\n {\"text\": \"x\",\n  \"relevant\": \"d\"},\n {\"text\": \"y\", \"relevant\": \"e\"}\n]";
    let questions = folder.dataset("q.json", array).unwrap().questions;
    assert_eq!(questions.iter().map(|it| it.place.line).collect::<Vec<_>>(), [2, 4]);
    assert_says(folder.dataset("q.csv", "question,document\nx,d").unwrap_err(), &[".toml"]);
}

#[test]
fn a_sample_depends_on_its_seed_and_not_on_the_files_order() {
    let folder = Folder::new();
    let sample = |order: Vec<usize>, seed| {
        folder.questions(order.iter().map(|id| json!({"id": id, "text": "x", "relevant": "d"})));
        let selection = Selection { sample: Some(10), seed, ..Selection::default() };
        let dataset = Dataset::read(&folder.path("questions.jsonl"), &selection).unwrap();
        assert_eq!(dataset.questions.len(), 10);
        dataset.fingerprint()
    };
    assert_eq!(sample((0..50).collect(), 1), sample((0..50).rev().collect(), 1));
    assert_ne!(sample((0..50).collect(), 1), sample((0..50).collect(), 2));
}
