//! Codes, versions and names.

use plait_core::analysis::Analyzer;
use plait_text::TextAnalyzer;

use crate::support::{frequency, ranked, terms};

const COMMIT: &str = "9fceb02d0ae598e95dc970b74767f19372d61af8";
const CHECKSUM: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

#[derive(Debug, PartialEq)]
enum Match {
    Verbatim,
    Loose,
    None,
}

/// How the longest identifier of `query` matches `passage`.
fn exact(query: &str, passage: &str) -> Match {
    let identifiers = TextAnalyzer.query(query).identifiers;
    let identifier = identifiers.iter().max_by_key(|found| found.text.len()).expect(query);
    let holds = |term| frequency(&terms(passage), &[term]) > 0.0;
    match (holds(identifier.verbatim), holds(identifier.loose)) {
        (true, true) => Match::Verbatim,
        (false, true) => Match::Loose,
        (false, false) => Match::None,
        (true, false) => panic!("{query} matches {passage} verbatim but not loosely"),
    }
}

#[test]
fn case_and_surrounding_punctuation_do_not_matter() {
    for (query, passage) in [
        ("3.1.12", "Fixed in 3.1.12."),
        ("auth-417?", "AUTH-417: the clock is wrong"),
        ("AUTH-417", "see errors/AUTH-417.md"),
        ("AUTH-417", "错误AUTH-417出现"),
        ("AUTH-417", "AUTH‑417's cause"),
        ("AUTH-417", "ＡＵＴＨ－４１７"),
        ("getUserById()", "call getuserbyid now"),
        ("getUserById", "`api.GETUSERBYID(7)`"),
        ("MAX_RETRY", "max_retry=3"),
        ("join_all", "os.path.join_all()"),
        ("path.join_all", "os.path.join_all()"),
        ("fs::read", "std::fs::read"),
        ("__init__", "Parser.__init__"),
        ("--no-chunk", "pass `--no-chunk` to it"),
        ("C++", "in C/C++."),
        ("c#", "C#/.NET"),
        (".NET", "C#/.NET"),
        (".NET", "ASP.NET"),
        ("1163641", "Kodak #1163641"),
        (COMMIT, &format!("commit {}.", COMMIT.to_uppercase())),
        (CHECKSUM, &format!("sha256:{CHECKSUM}")),
    ] {
        assert_eq!(exact(query, passage), Match::Verbatim, "{query} in {passage}");
    }
}

#[test]
fn other_separators_match_loosely_in_both_directions() {
    for spellings in [
        &["AUTH-417", "auth417", "AUTH 417", "auth_417"][..],
        &["get_user_by_id", "getUserById"],
        &["KX-TG6512B", "KXTG6512B", "KX TG6512 B"],
        &["v3.1.12", "3.1.12"],
    ] {
        for query in spellings {
            for passage in spellings {
                let expected = if query == passage { Match::Verbatim } else { Match::Loose };
                assert_eq!(
                    exact(query, &format!("It is {passage} now")),
                    expected,
                    "{query} in {passage}"
                );
            }
        }
    }
}

#[test]
fn look_alikes_do_not_match() {
    for (query, passage) in [
        ("3.1.12", "3.12.1 3.1.120 3.11.2 13.1.12 3.1.12.4 3112 3-1-12"),
        ("AUTH-417", "AUTH-471 AUTH-4170 OAUTH-417 AUTH-417-B AUTH, 417"),
        ("max_retry_count", "the max retry count, max_retry_counts"),
        ("C++", "C and C#"),
        ("C#", "C and C++"),
        (".NET", "the net"),
        (COMMIT, &COMMIT[..39]),
    ] {
        assert_eq!(exact(query, passage), Match::None, "{query} in {passage}");
    }
}

#[test]
fn codes_are_certain_and_make_a_lookup() {
    let codes = "AUTH-417 auth417 max_retry_count 3.1.12 KX-TG6512B 0x80070005 getUserById C++ C# \
        .NET 1163641 os.path.join std::fs --force NullPointerException ERR-42 192.168.0.1";
    for code in codes.split(' ').chain([COMMIT, CHECKSUM, codes]) {
        let query = TextAnalyzer.query(code);
        assert!(query.only_identifiers && query.identifiers.iter().all(|i| i.certain), "{code}");
    }
    for query in ["what is AUTH-417", "Explain AUTH-417"] {
        assert!(!TextAnalyzer.query(query).only_identifiers, "{query}");
    }
}

#[test]
fn ordinary_language_is_never_certain() {
    let prose = "iPhone well-known 2024 e.g. 3.5 10th and/or 5-time McDonald 1990s 100,000 100000 \
        mid-1990s 24-year-old U.S.A. PlayStation COVID-19 mp3 H2O 10:30 24/7 1990-1995 2024-01-02 \
        31.12.2024 64GB Node.js _really_ UNESCO state-of-the-art wait...what done.Next AUTH 417";
    let query = TextAnalyzer.query(prose);
    let certain: Vec<_> = query.identifiers.iter().filter(|found| found.certain).collect();
    assert!(certain.is_empty(), "{certain:?}");
}

#[test]
fn the_whole_identifier_outranks_its_parts() {
    let passages = ["Set max_retry_count here.", "Max retry count: max, retry and count.", "Other"];
    assert_eq!(ranked("max_retry_count", &passages), passages[..2]);
    for language in ["C++", "C#"] {
        assert_eq!(ranked(language, &["C++", "C#", "C"])[0], language);
    }
}

#[test]
fn a_passage_names_its_certain_identifiers_once() {
    let text = "The well-known AUTH-417 (auth-417) of 2024 is in errors/AUTH-471, not 3.1.12.";
    let named: Vec<String> = TextAnalyzer.identifiers(text).into_iter().map(|i| i.text).collect();
    assert_eq!(named, ["AUTH-417", "errors/AUTH-471", "AUTH-471", "3.1.12"]);
}
