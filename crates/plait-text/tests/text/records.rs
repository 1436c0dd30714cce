//! The rules for a record's fields.

use plait_core::document::Document;
use plait_core::time::parse_time;
use plait_text::{ReadError, RejectedDocument, document_from_json};
use serde_json::{Value, json};

fn with_field(name: &str, value: Value) -> Result<Document, ReadError> {
    document_from_json(json!({"id": "a", "text": "Hello", name: value}))
}

#[test]
fn every_field_is_read_whatever_its_case() {
    let document = document_from_json(json!({
        "_ID": 7, "Text": "Hello", "TITLE": "Greeting", "context": "Letters", "Tenant": "acme",
        "Allow": ["group:hr", 12], "series": "greetings", "Effective From": "2025-03-31",
        "effectiveUntil": "2026-01-01T01:00:00+01:00", "requires": "b", "Vector": [1, 0.5],
        "Region": "eu", "gone": null,
        "metadata": {"tags": ["x", "y"], "size": {"kg": 2}, "parts": [{"n": 1}, {"n": 2}]},
    }));
    let metadata = json!({"Region": "eu", "tags": ["x", "y"], "size.kg": 2, "parts.n": [1, 2]});
    let expected = Document {
        title: Some("Greeting".into()),
        context: Some("Letters".into()),
        tenant: Some("acme".into()),
        allow: Some(vec!["group:hr".into(), "12".into()]),
        metadata: serde_json::from_value(metadata).unwrap(),
        series: Some("greetings".into()),
        effective_from: parse_time("2025-03-31").ok(),
        effective_until: parse_time("2026-01-01").ok(),
        requires: vec!["b".into()],
        vector: Some(vec![1.0, 0.5]),
        ..Document::new("7", "Hello")
    };
    assert_eq!(document.unwrap(), expected);
}

#[test]
fn an_empty_allow_list_is_nobody_and_blank_text_is_kept() {
    assert_eq!(with_field("allow", json!([])).unwrap().allow, Some(vec![]));
    assert_eq!(with_field("text", json!(" ")).unwrap().text, " ");
}

#[test]
fn a_bad_value_is_an_error_that_names_its_field_and_document() {
    for (name, value) in [
        ("allow", json!(null)),
        ("allow", json!(" ")),
        ("allow", json!(["user:a", ""])),
        ("allow", json!(true)),
        ("tenant", json!("")),
        ("tenant", json!(["a", "b"])),
        ("text", json!(["a"])),
        ("Text", json!("twice")),
        ("metadata", json!(3)),
        ("vector", json!([])),
        ("vector", json!([1, null])),
        ("vector", json!([1e39])),
        ("effective_from", json!("soon")),
        ("effective_from", json!("2025-02-30")),
        ("effective_from", json!("31/03/25")),
        ("effective_from", json!("01/02/2025")),
    ] {
        let error = with_field(name, value.clone()).expect_err(&format!("{name}: {value}"));
        assert!(error.to_string().to_lowercase().contains(&name.to_lowercase()), "{error}");
        assert_eq!(error.document().unwrap().id, "a");
    }
}

#[test]
fn near_misses_of_access_fields_are_refused_and_ordinary_names_are_not() {
    let slips =
        "alow allowed Allows alolw allow_list allowedUsers _allow Tennant tenant_id tenants";
    for name in slips.split(' ') {
        assert!(with_field(name, json!("x")).is_err(), "{name}");
    }
    for name in
        "allowance yellow alloy alloys flow allow_comments tenure tenancy pennant".split(' ')
    {
        assert_eq!(with_field(name, json!("x")).unwrap().metadata[name], "x");
    }
}

#[test]
fn access_fields_cannot_hide_in_metadata() {
    for hidden in [json!({"allow": ["x"]}), json!({"Tenant": "x"}), json!({"acl": {"allow": []}})] {
        let message = with_field("metadata", hidden).unwrap_err().to_string();
        assert!(message.contains("top-level"), "{message}");
    }
}

#[test]
fn a_refusal_tells_which_tenant_the_document_is_in() {
    let expected = RejectedDocument { id: "a".into(), tenant: Some("acme".into()) };
    for record in [
        json!({"id": "a", "text": "", "tenant": "acme", "allow": null}),
        json!({"id": "a", "text": "", "tennant": "acme"}),
    ] {
        assert_eq!(document_from_json(record).unwrap_err().document(), Some(&expected));
    }
    assert_eq!(document_from_json(json!({"text": "no id"})).unwrap_err().document(), None);
}

#[test]
fn dates_are_read_in_every_clear_spelling() {
    let spellings = "2025-03-31|20250331|2025/3/31|31.03.2025|31/03/2025|3/31/2025|31 March 2025|\
        Mar 31, 2025|31-Mar-2025|2025-03-31 00:00:00 UTC|2025/03/31 00:00|3/31/2025 0:00|\
        3/31/2025 12:00:00 AM|31.03.2025 02:00+02:00";
    for spelling in spellings.split('|') {
        let document = with_field("effective_from", json!(spelling)).unwrap();
        assert_eq!(document.effective_from, parse_time("2025-03-31").ok(), "{spelling}");
    }
}

#[test]
fn a_spreadsheet_s_number_for_a_day_is_named_as_one() {
    for number in [json!(45747), json!("45747.5")] {
        let error = with_field("effective_from", number).unwrap_err();
        assert!(error.to_string().contains("format the column as dates"), "{error}");
    }
}
