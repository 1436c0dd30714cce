//! Files as people save them.

use std::path::Path;

use plait_core::document::Document;
use plait_text::{
    Interest, MAX_DOCUMENT_BYTES, ReadError, ReadOptions, Record, RejectedDocument, read,
    read_queries,
};
use proptest::prelude::*;
use serde_json::json;

use crate::support::{awkward_text, seeded};

pub fn with_file<T>(name: &str, bytes: impl AsRef<[u8]>, work: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    work(&path)
}

pub fn records(name: &str, bytes: impl AsRef<[u8]>) -> Vec<Result<Record, ReadError>> {
    with_file(name, bytes, |path| match read(path, "kb/file", &ReadOptions::default()) {
        Ok(records) => records.collect(),
        Err(error) => vec![Err(error)],
    })
}

pub fn document(name: &str, bytes: impl AsRef<[u8]>) -> Result<Document, ReadError> {
    records(name, bytes).remove(0).map(|record| record.document)
}

pub fn assert_says(error: &ReadError, words: &[&str]) {
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}");
}

#[test]
fn a_byte_order_mark_changes_nothing() {
    for (name, text) in [
        ("a.md", "---\r\nallow: [x]\r\n---\r\n# Café\r\n"),
        ("a.jsonl", "{\"id\": 1, \"text\": \"Café\"}\r\n"),
    ] {
        let marked = format!("\u{feff}{text}");
        let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
        for bytes in [marked.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
        {
            assert_eq!(document(name, bytes).unwrap(), document(name, text).unwrap());
        }
    }
}

#[test]
fn other_encodings_need_to_be_named() {
    for bytes in [&b"caf\xe9"[..], b"c\0a\0f\0e\0"] {
        assert_says(&document("a.txt", bytes).unwrap_err(), &["a.txt", "--encoding"]);
    }
    with_file("a.txt", b"caf\xe9", |path| {
        let open = |name: &str| {
            read(path, "a", &ReadOptions { encoding: Some(name.into()), ..ReadOptions::default() })
        };
        assert_eq!(open("latin-1").unwrap().next().unwrap().unwrap().document.text, "café");
        assert_says(&open("klingon").err().unwrap(), &["klingon"]);
        assert_says(&open("shift_jis").err().unwrap(), &["Shift_JIS"]);
    });
}

#[test]
fn front_matter_carries_fields_and_stays_in_the_text() {
    for text in [
        "---\nTitle: Leave\nallow:\n  - group:hr\nversion: 1.10\neffective_from: 2025-03-31\n---\n# H",
        "+++\ntitle = 'Leave'\nallow = ['group:hr']\nversion = '1.10'\neffective_from = 2025-03-31\n+++",
    ] {
        let document = document("a.md", text).unwrap();
        assert_eq!((document.id.as_str(), document.text.as_str()), ("kb/file", text));
        assert_eq!(document.title.unwrap(), "Leave");
        assert_eq!(document.allow.unwrap(), ["group:hr"]);
        assert_eq!(document.metadata["version"], "1.10");
        assert_eq!(document.effective_from.unwrap().to_string(), "2025-03-31T00:00:00Z");
    }
    assert_eq!(document("a.md", "---\nid: 007\n---\n").unwrap().id, "007");
}

#[test]
fn bare_carriage_returns_hide_no_field() {
    let note = document("a.md", "---\rallow: [x]\r---\r# Title\rText").unwrap();
    assert_eq!((note.allow.unwrap(), note.title.unwrap()), (vec!["x".into()], "Title".into()));
    assert_says(&document("a.jsonl", "{\"id\":1}\r{\"id\":2}").unwrap_err(), &["carriage return"]);
}

#[test]
fn the_first_top_heading_is_the_title() {
    let title = |name, text| document(name, text).unwrap().title;
    assert_eq!(title("a.md", "```\n# no\n```\n## Nor\n# The *one*\n# Late").unwrap(), "The one");
    assert_eq!(title("a.rst", "Guide\n=====\n\nText").unwrap(), "Guide");
    assert_eq!(title("a.md", "---\n\nText under a rule."), None);
}

#[test]
fn broken_front_matter_rejects_its_document() {
    let expected = RejectedDocument { id: "kb/file".into(), tenant: Some("acme".into()) };
    for rest in [
        "allow: [a\n---",
        "allow: *\n---",
        "allow:\n---",
        "allow:[a]\n---",
        "allow: [a]\nallow: [b]\n---",
        "alow: [a]\n---",
        "allow: [a]\n--",
    ] {
        let error = document("a.md", format!("---\ntenant: acme\n{rest}\nText")).unwrap_err();
        assert_eq!(error.document(), Some(&expected), "{rest}");
    }
}

#[test]
fn a_broken_line_costs_one_record() {
    let lines =
        b"{\"id\":1,\"text\":\"a\"}\n\n{\"id\":2,\n[3]\n\"\xe9\"\n{\"id\":4,\"text\":\"b\"}";
    let records = records("a.jsonl", lines);
    let [Ok(first), Err(json), Err(list), Err(latin), Ok(last)] = &records[..] else {
        panic!("{records:?}");
    };
    assert_eq!((first.line, last.line), (Some(1), Some(6)));
    assert_says(json, &["a.jsonl, line 3", "not valid JSON"]);
    assert_says(list, &["line 4", "not a JSON object"]);
    assert_says(latin, &["line 5", "--encoding"]);
}

#[test]
fn only_a_top_level_list_of_finite_numbers_is_the_vector() {
    let read = |field: &str| document("a.jsonl", format!(r#"{{"id":1,"text":"",{field}}}"#));
    assert_eq!(read(r#""vector" : [ 1 , 2e0 ]"#).unwrap().vector.unwrap(), [1.0, 2.0]);
    let nested = read(r#""old":{"vector":[1]},"vector":[2]"#).unwrap();
    assert_eq!((&nested.metadata["old.vector"], nested.vector), (&json!([1]), Some(vec![2.0])));
    for bad in ["[]", "[1,NaN]", "[1e99]", "[1,]", "[1 2]", r#"[1],"vector":[2]"#] {
        assert!(read(&format!(r#""vector":{bad}"#)).is_err(), "{bad}");
    }
}

#[test]
fn files_that_cannot_be_read_say_why() {
    let open = |path: &Path| read(path, "a", &ReadOptions::default()).err().unwrap();
    assert_says(&open(Path::new("missing.md")), &["missing.md", "check the path"]);
    assert_says(&document("a.doc", "Text").unwrap_err(), &["a.doc", "DOCX"]);
    with_file("big.txt", "", |path| {
        std::fs::File::create(path).unwrap().set_len(MAX_DOCUMENT_BYTES + 1).unwrap();
        assert_says(&open(path), &["256 MiB"]);
    });
}

#[test]
fn a_folder_walk_goes_by_extension() {
    let readable = |name: &&str| Interest::of(Path::new(name)) == Interest::Readable;
    assert!(
        ["a.md", "A.MD", "a.rst.txt", "a.rst", "a.jsonl", "a.pdf.gz", "Makefile"]
            .iter()
            .all(readable)
    );
    assert!(
        !["a.png", "a.tar.gz", "~$a.docx", "a.min.js", "package-lock.json"].iter().any(readable)
    );
}

#[test]
fn queries_may_be_blank_but_need_an_id() {
    let lines = "{\"_id\": 1, \"text\": \"\", \"vector\": [0.5], \"tenant_id\": 3}\n";
    let query = with_file("q.jsonl", lines, read_queries).unwrap().remove(0);
    assert_eq!((query.id.as_str(), query.text.as_str(), query.vector), ("1", "", Some(vec![0.5])));
    let error = with_file("q.jsonl", "{\"text\": \"a\"}", read_queries).unwrap_err();
    assert_says(&error, &["line 1", "\"id\""]);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn text_and_vectors_survive_json_lines(
        text in awkward_text(),
        vector in prop::collection::vec(prop::num::f32::NORMAL, 1..20),
    ) {
        let line = json!({"id": "a", "text": text, "vector": vector}).to_string();
        let expected = Document { vector: Some(vector), ..Document::new("a", text) };
        prop_assert_eq!(document("a.jsonl", line).unwrap(), expected);
    }

    #[test]
    fn any_front_matter_is_read_or_rejects_its_document(fields in awkward_text()) {
        let text = format!("---\n{}\n---\nText", fields.replace('\0', ""));
        match document("a.md", &text) {
            Ok(document) => prop_assert_eq!(document.text, text),
            Err(error) => prop_assert!(error.document().is_some()),
        }
    }
}
