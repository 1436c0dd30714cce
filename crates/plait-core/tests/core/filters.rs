//! What filters mean.

use plait_core::document::Metadata;
use plait_core::filter::Filter;
use serde_json::json;

#[test]
fn filters_accept_what_they_say() {
    let metadata: Metadata = serde_json::from_value(json!({
        "Region": "eu", "tags": ["red", "a|b"], "year": 2024, "price": "9.5", "version": "3.10",
        "draft": false, "serial": 9_007_199_254_740_993_u64, "query": "a=b",
        "updated": "2025-03-31T14:00:00Z",
    }))
    .unwrap();
    let accepted = "region=eu, REGION = us|eu, region==eu, region!=us, colour!=red, tags=red, \
        tags=a\\|b, year=2024, year=2024.0, year>=2024, year<2025, price<10, version=3.10, \
        draft=false, serial=9007199254740993, query=a=b, updated>2025-03-31, \
        updated<=2025-03-31T16:00:00+02:00";
    let refused = "region=EU, region!=us|eu, colour=red, colour<1, tags!=red, tags=a, year>2024, \
        year<2025-01-01, price>10, version=3.1, serial=9007199254740992, region>0, \
        updated<=2025-03-31, updated>2024";
    for (filters, expected) in [(accepted, true), (refused, false)] {
        for filter in filters.split(", ") {
            assert_eq!(filter.parse::<Filter>().unwrap().accepts(&metadata), expected, "{filter}");
        }
    }
}

#[test]
fn a_filter_that_cannot_be_read_is_quoted_with_advice() {
    for (filter, advice) in [
        ("region", "KEY=VALUE"),
        ("region=", "KEY=VALUE"),
        ("=eu", "KEY=VALUE"),
        ("year>soon", "a number or a date"),
        ("year<inf", "a number or a date"),
    ] {
        let message = filter.parse::<Filter>().unwrap_err().to_string();
        assert!(message.contains(filter) && message.contains(advice), "{message}");
    }
}
