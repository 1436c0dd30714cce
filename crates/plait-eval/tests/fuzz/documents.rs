//! The readers of files, records and tables, and the chunker behind them.

use plait::{ChunkOptions, Document, ReadOptions};
use plait_text::{chunk, read, restricts, whole};
use proptest::prelude::*;

use crate::mutants::{bytes, config, with_file};

const JSON: &[&str] = &[
    r#"{"id": "a", "text": "One.", "vector": [0.5,1e-3], "allow": ["hr"], "metadata": {"k": [1, {"x": 2}]}}
{"_id": 7, "text": "Two \"\u00e9\".", "effective_from": "3/31/2025 0:00", "requires": ["a"]}"#,
    "[\n{\"id\": 1,\n \"text\": \"One ]\"},\n{\"id\": 2, \"text\": \"Two\", \"tenant\": \"t\"}]",
];
const TABLES: &[&str] = &[
    "Export\n\nid,text,allow,effective_until,vector\n1,\"One, \"\"1\"\"\nmore\",hr|it,31.03.2025,1|2\n2,Two,[],,\n",
    "sep=;\nname;price;note\r\nBolt;1,5;\"a;b\"\r\nNut;2;c|d\r\n",
];
const MARKDOWN: &[&str] = &[
    "---\ntitle: T\nallow: [a, b]\nk: {x: 1}\n---\n# One\n\nFirst. Second!\n\n```sh\n# no\n```\n\nTwo\n---\n- a\n- b",
    "+++\nid = 'x'\neffective_from = 2025-03-31\n+++\n## T\n> | a | b |\n> |-|-|\n\n| c | d |\n|-|-|\n| 1 | 2 |\n| 3 | 4 |\n",
];
const PLAIN: &[&str] = &[
    "=====\n:m:`a`\n=====\n\n.. _t:\n\nUse\n---\n\n+--+--+\n|a |b |\n+==+==+\n|1 |2 |\n\n密码。Dr. No. End",
];
const CODE: &[&str] = &[
    "/// Doc\nimpl<T> A {\n    pub(crate) fn b(x: u8) {\n    }\n}\n\nint c(void)\n{\n}\n\nclass D:\n\tdef e(): pass",
];
const HTML: &[&str] = &[
    "<meta charset=latin1><title>T</title><nav>x</nav><main><h1>A&amp;</h1><ul><li>b<li><pre>c\n`</pre></ul>\
     <table><tr><th>d<th>e<tr><td>1|<td><table><td>2</table></table><p hidden>f<br></main>",
];

fn files() -> impl Strategy<Value = (&'static str, Vec<u8>)> {
    prop_oneof![
        (Just("f.jsonl"), bytes(JSON)),
        (Just("f.json"), bytes(JSON)),
        (Just("f.csv"), bytes(TABLES)),
        (Just("f.md"), bytes(MARKDOWN)),
        (Just("f.rst"), bytes(PLAIN)),
        (Just("f.rs"), bytes(CODE)),
        (Just("f.html"), bytes(HTML)),
    ]
}

fn assert_chunks_lose_nothing(document: &Document, options: ChunkOptions) {
    let Some(all) = whole(document) else { return };
    let mut reached = all.bytes.start;
    for piece in chunk(document, None, options).into_iter().map(|piece| piece.bytes) {
        assert_eq!(document.text[reached..piece.start.max(reached)].trim(), "");
        assert!(piece.end > reached && !document.text[piece.clone()].trim().is_empty());
        reached = piece.end;
    }
    assert_eq!(reached, all.bytes.end);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_file_is_read_whole_or_named((name, bytes) in files(), tokens in 1..40_usize, overlap in 0..9_usize) {
        with_file(name, &bytes, |path| {
            let options = ReadOptions::default();
            let records = read(path, "f", &options).map_or_else(|error| vec![Err(error)], Vec::from_iter);
            for record in records {
                match record.map(|record| record.document) {
                    Ok(document) => {
                        // Otherwise a new index would be created open.
                        let has_readers = document.allow.is_some() || document.tenant.is_some();
                        assert!(!has_readers || restricts(path, &options));
                        assert_chunks_lose_nothing(&document, ChunkOptions { tokens, overlap });
                    }
                    Err(error) => {
                        let message = error.to_string();
                        assert!(message.contains(name) && !message.contains("crashed"), "{message}");
                    }
                }
            }
        });
    }
}
