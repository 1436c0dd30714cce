//! CSV, TSV, workbooks and JSON files, as records or as one document.

use plait_core::document::Document;
use plait_text::{Columns, ReadOptions, read, restricts};
use serde_json::json;

use crate::files::{assert_says, document, records, with_file};
use crate::samples::xlsx;

fn documents(name: &str, bytes: impl AsRef<[u8]>) -> Vec<Document> {
    records(name, bytes).into_iter().map(|record| record.unwrap().document).collect()
}

fn is_restricting(name: &str, text: &str) -> bool {
    with_file(name, text, |path| restricts(path, &ReadOptions::default()))
}

#[test]
fn every_way_to_save_records_gives_the_same_documents() {
    let first = json!({"id": "007", "text": "One, \"two\"", "allow": ["a", "b"], "year": 2024});
    let second = json!({"id": "8", "text": "Three", "allow": []});
    let expected = documents("a.jsonl", format!("{first}\n{second}"));
    assert_eq!(expected.len(), 2);
    let clean = "id,text,allow,year\n007,\"One, \"\"two\"\"\",a|b,2024\n8,Three,[],\n";
    let with =
        |separator| clean.replace(',', separator).replace(&format!("One{separator}"), "One,");
    for (name, text) in [
        ("a.csv", clean.to_owned()),
        ("a.csv", format!("\u{feff}{}", clean.replace('\n', "\r\n"))),
        ("a.csv", clean.replace('\n', "\r")),
        ("a.csv", with(", ")),
        ("a.csv", format!("sep=;\n{}", with(";"))),
        (
            "a.csv",
            format!(
                "Export of May\n\n{};;;\n",
                with(";").replace("id;text;allow", "ID;Text ;Allow")
            ),
        ),
        ("a.tsv", with("\t")),
        ("a.json", format!("\u{feff}{:#}", json!([first, second]))),
        ("a.json", format!("{first}\n{second}")),
        ("a.jsonl", format!("[{first},{second}]")),
        ("a.jsonl", format!("{first:#}\n{second:#}")),
    ] {
        assert_eq!(documents(name, &text), expected, "{text}");
        assert!(is_restricting(name, &text), "{text}");
    }
    let cells = [
        ("B1", "Export of May"),
        ("B3", "id"),
        ("C3", "text"),
        ("D3", "allow"),
        ("XFD3", "year"),
        ("B4", "007 "),
        ("C4", "One, \"two\""),
        ("D4", "a | b"),
        ("XFD4", "2024"),
        ("B1000000", "8"),
        ("C1000000", "Three"),
        ("D1000000", "[]"),
    ];
    assert_eq!(
        documents("a.xlsx", xlsx(&[("Notes", &[("A1", "Hello")]), ("Data", &cells)])),
        expected
    );
}

#[test]
fn a_formatted_number_is_kept_as_text_with_one_warning() {
    let rows = records("a.csv", "id;text;price\n1;One;7\n2;Two;1.234,5 €\n3;Three;2,5");
    let warnings: Vec<_> = rows.into_iter().map(|row| row.unwrap().warning).collect();
    assert!(matches!(&warnings[..], [None, Some(it), None] if it.contains("\"price\"")));
}

#[test]
fn flags_name_the_columns() {
    let columns = Columns {
        id: Some("sku".into()),
        text: vec!["Question".into(), "long answer".into()],
        title: Some("question".into()),
    };
    let options = ReadOptions { columns, ..ReadOptions::default() };
    let open = |text| with_file("a.csv", text, |path| read(path, "a", &options));
    let record = open("SKU,question,Long_Answer,id\nx1,Why?,Because.,7").unwrap().next().unwrap();
    let Document { id, text, title, metadata, .. } = record.unwrap().document;
    assert_eq!((&*id, &*text, &*title.unwrap()), ("x1", "Why?\n\nBecause.", "Why?"));
    assert_eq!(json!(metadata), json!({"id": "7"}));
    let usual = open("id,text\n1,One").unwrap().next().unwrap().unwrap();
    assert!(usual.warning.unwrap().contains("\"sku\""));
    assert_says(&open("code,body\n1,2").err().unwrap(), &["code, body", "--text-column"]);
}

#[test]
fn what_holds_no_records_is_one_document() {
    let table = document("a.csv", "Prices\n\nPart;Price\nBolt;1,50\nNut;0,20").unwrap();
    assert_eq!(table.id, "kb/file");
    assert!(
        table.text.ends_with("| Part | Price |\n| --- | --- |\n| Bolt | 1,50 |\n| Nut | 0,20 |\n")
    );
    let sheet =
        xlsx(&[("Sums", &[("A1", "a"), ("B1", "b"), ("A2", "x"), ("B2", "0.30000000000000004")])]);
    assert_eq!(
        document("a.xlsx", sheet).unwrap().text,
        "## Sums\n\n| a | b |\n| --- | --- |\n| x | 0.3 |\n"
    );
    for text in [
        r#"{"name": "app", "rules": {"allow": ["x"]}}"#,
        "// Settings\n{\"allowJs\": true,}",
        r#"{"no-console": ["error", {"allow": ["warn"]}]}"#,
        "[1, 2]",
    ] {
        assert_eq!(document("package.json", text).unwrap().text, text);
        assert!(!is_restricting("package.json", text));
    }
    let near = records("a.csv", "id,body\n1,One").remove(0).unwrap();
    assert!(near.warning.unwrap().contains("--text-column"));
}

#[test]
fn access_fields_are_never_read_as_plain_text() {
    for (name, text) in [
        ("a.csv", "Export\nkey,body,allow\n1,Secret,ana"),
        ("a.csv", "id,text,allow\n1,Secret,bob,ana"),
        ("a.csv", "id,text,allow\n1,Secret"),
        ("a.csv", "id,text,allow\n1,Secret,[ana"),
        ("a.json", r#"[{"key": 1, "body": "Secret", "Allow": ["ana"]}]"#),
        ("a.json", r#"{"data": {"items": [{"id": 1, "text": "Secret", "tenant_id": "a"}]}}"#),
        ("a.json", r#"{"body": "Secret", "allow": ["ana"],}"#),
        ("a.dat", r#"{"id": 1, "text": "Secret", "allow": ["ana"]}"#),
        ("a.dat", "id;text;allow\n1;Secret;ana"),
    ] {
        assert!(document(name, text).unwrap_err().puts_access_in_doubt(), "{text}");
    }
}

#[test]
fn a_stray_quote_swallows_no_other_row() {
    let found =
        records("a.csv", "id,allow,text\n1,*,\"Hi\" she said\n\n2,*,\"Open\n3,ana,\"Secret\"\n");
    let [Ok(first), Err(error)] = &found[..] else { panic!("{found:?}") };
    assert_eq!(first.document.text, "\"Hi\" she said");
    assert_says(error, &["line 4", "quote"]);
}

#[test]
fn a_bad_item_costs_one_record_and_a_cut_array_is_noticed() {
    let found = records("a.json", "[{\"id\": 1},\n7,\n{\"id\": 2, \"text\": \"a]}\\\"\"},\n");
    let [Err(first), Err(second), Ok(third), Err(end)] = &found[..] else { panic!("{found:?}") };
    assert_says(first, &["line 1", "\"text\""]);
    assert_says(second, &["line 2", "not a JSON object"]);
    assert_eq!((third.line, &*third.document.text), (Some(3), "a]}\""));
    assert_says(end, &["never closed"]);
}

#[test]
fn the_first_look_finds_an_access_field_however_it_is_written() {
    let file = |field| format!("{{\"id\":1,\"text\":\"a\"}}\n{{\"id\":2,\"text\":\"b\",{field}}}");
    for field in [r#""ALLOW" : []"#, r#""\u0061llow":[]"#, r#""tenant":"a""#, r#""m":{"alow":1}"#] {
        assert!(is_restricting("a.jsonl", &file(field)), "{field}");
    }
    for field in [r#""tenant":null"#, r#""note":"\"allow\": []""#, r#""allowance":1"#] {
        assert!(!is_restricting("a.jsonl", &file(field)), "{field}");
    }
}

#[test]
fn a_log_gets_one_message() {
    let found = records("log.jsonl", "{\"level\": 1}\n".repeat(500));
    let [Err(error)] = &found[..] else { panic!("{} results", found.len()) };
    assert_says(error, &["--id-column"]);
}
