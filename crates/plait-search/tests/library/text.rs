//! Identifiers, scripts and odd queries, from documents to hits. There is no model here, as its
//! hits would hide a word that is not found.

use plait::{Document, Mode, Outcome, Query, Stage};

use crate::support::{MODES, Scratch, explained, hit_documents, passed_on};

/// Each text is its own id.
fn index_of(texts: &[&str]) -> Scratch {
    Scratch::without_model().holding(texts.iter().map(|&text| Document::new(text, text)))
}

#[track_caller]
fn assert_finds(index: &Scratch, query: &str, expected: &[&str]) {
    assert_eq!(hit_documents(&index.ask(&Query::new(query))), expected, "for {query:?}");
}

#[test]
fn an_identifier_is_found_whole_and_by_its_parts() {
    let (code, prose) =
        ("Set max_retry_count.", "Max count, retry count, max retry: count each retry.");
    let index = index_of(&[code, prose]);
    assert_finds(&index, "max_retry_count", &[code]);
    assert_finds(&index, "retry count", &[prose, code]);
    let baseline = index.ask(&Query::new("max_retry_count").mode(Mode::Lexical));
    assert_eq!(hit_documents(&baseline)[0], code);
}

#[test]
fn only_the_same_version_is_an_exact_match() {
    let index = index_of(&["Fixed in 3.1.12.", "3.12.1", "3.1.120", "3.11.2"]);
    assert_finds(&index, "3.1.12", &["Fixed in 3.1.12."]);
    let response = index.ask(&explained("what was fixed in 3.1.12?", Mode::Auto));
    assert_eq!(passed_on(&response, Stage::Exact).len(), 1);
}

#[test]
fn symbols_tell_languages_apart() {
    let index = index_of(&["C and more C", "Written in C#.", "Written in C++."]);
    assert_finds(&index, "C++", &["Written in C++."]);
    assert_finds(&index, "C#", &["Written in C#."]);
}

#[test]
fn long_tokens_are_found_by_their_whole_value() {
    let digits = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";
    let texts = [&digits[..40], digits, &format!("{}9", &digits[..63])];
    let index = index_of(&texts);
    texts.iter().for_each(|text| assert_finds(&index, text, &[text]));
}

#[test]
fn pasted_text_is_never_syntax() {
    let index = index_of(&["error: bad token on line 3, x y", "y", "kelp"]);
    let found = index.ask(&Query::new("error: \"bad token [line 3] AND (x -y").mode(Mode::Lexical));
    assert_eq!(hit_documents(&found), ["error: bad token on line 3, x y", "y"]);
}

#[test]
fn words_are_found_inside_unspaced_scripts() {
    let index = index_of(&["请重置您的密码", "パスワードを再設定する", "ฉันลืมรหัสผ่าน", "ป่า", "ปา"]);
    for (query, expected) in [
        ("密码", "请重置您的密码"),
        ("再設定", "パスワードを再設定する"),
        ("รหัสผ่าน", "ฉันลืมรหัสผ่าน"),
        ("ป่า", "ป่า"),
    ] {
        assert_eq!(hit_documents(&index.ask(&Query::new(query)))[0], expected);
    }
    assert!(!hit_documents(&index.ask(&Query::new("ป่า"))).contains(&"ปา"));
}

#[test]
fn accents_fold_and_the_spelling_as_typed_comes_first() {
    let index = index_of(&["caf\u{e9}", "cafe\u{301}", "œuvre", "bàn", "bán"]);
    assert_finds(&index, "cafe", &["cafe\u{301}", "caf\u{e9}"]);
    assert_finds(&index, "oeuvre", &["œuvre"]);
    assert_finds(&index, "bán", &["bán", "bàn"]);
}

#[test]
fn an_empty_visible_set_gives_the_usual_response() {
    let blank = Scratch::bag_of_words();
    let warnings = blank.add([Document::new("blank.md", " \n")]).unwrap().warnings;
    assert!(matches!(&warnings[..], [only] if only.contains("blank.md")));
    let filtered = Scratch::bag_of_words().holding([Document::new("a", "kelp")]);
    for index in [Scratch::bag_of_words(), blank, filtered] {
        for mode in MODES {
            let mut query = explained("kelp", mode);
            (query.options.rerank, query.options.max_tokens) = (Some(true), Some(9));
            query.filters.push("region=mars".parse().unwrap());
            let response = index.ask(&query);
            assert_eq!((response.outcome, response.confidence), (Outcome::NoEvidence, 0.0));
            assert!(response.hits.is_empty() && response.near_misses.is_empty());
        }
    }
}
