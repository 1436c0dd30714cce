//! Series and effective dates.

use plait::{Caller, Document, Query, parse_time};
use serde_json::json;

use crate::support::{Scratch, hit_documents, readable_by};

fn version(id: &str, from: &str, until: Option<&str>) -> Document {
    Document {
        series: Some("leave".into()),
        effective_from: Some(parse_time(from).unwrap()),
        effective_until: until.map(|until| parse_time(until).unwrap()),
        metadata: [("name".into(), json!(id))].into(),
        ..readable_by(&["*"], Document::new(id, "The rules for leave."))
    }
}

fn in_force(index: &Scratch, as_of: &str) -> String {
    let query = Query { as_of: Some(parse_time(as_of).unwrap()), ..Query::new("leave") };
    hit_documents(&index.search(&query, &Caller::new(["ana"])).unwrap()).join(" ")
}

#[test]
fn the_latest_version_that_has_begun_is_in_force_until_it_ends() {
    let index = Scratch::without_model().holding([
        version("v1", "2020-01-01", None),
        version("v2a", "2022-01-01", Some("2024-01-01")),
        version("v2b", "2022-01-01", Some("2023-01-01")),
    ]);
    for (as_of, expected) in [
        ("2019-12-31T23:59:59Z", ""),
        ("2020-01-01", "v1"),
        ("2022-01-01T00:59:59+01:00", "v1"),
        ("2022-01-01", "v2a v2b"),
        ("2023-01-01", "v2a"),
        ("2024-01-01", ""),
    ] {
        assert_eq!(in_force(&index, as_of), expected, "at {as_of}");
    }
}

#[test]
fn hiding_or_deleting_the_latest_revives_the_one_before_unless_that_has_ended() {
    let index = Scratch::without_model().holding([
        version("v1", "2020-01-01", Some("2021-01-01")),
        version("v2", "2021-01-01", None),
        version("v3", "2022-01-01", None),
    ]);
    index.set_access(&["v3"], None, &[]).unwrap();
    assert_eq!(in_force(&index, "2025-01-01"), "v2");
    index.delete(&["v2"], None).unwrap();
    assert_eq!(in_force(&index, "2025-01-01"), "");
}

#[test]
fn a_superseded_version_can_be_fetched_but_no_filter_brings_it_back() {
    let index = Scratch::without_model().holding([
        version("old", "2020-01-01", None),
        version("new", "2021-01-01", None),
        version("future", "2999-01-01", None),
    ]);
    let ana = Caller::new(["ana"]);
    let query = Query { filters: vec!["name=old".parse().unwrap()], ..Query::new("leave") };
    assert!(index.search(&query, &ana).unwrap().ranking.is_empty());
    let marks = ["old", "new", "future"].map(|id| index.get(id, &ana).unwrap().unwrap().in_force);
    assert_eq!(marks, [false, true, false]);
}
