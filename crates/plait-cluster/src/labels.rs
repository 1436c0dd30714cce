//! Labels: the facts about a document that decide who finds it, and the queries that ask for them.
//!
//! Each is a cryptographic hash, so no name is too long, none can pass for another, and no user's
//! text is ever part of a query.

use std::ops::Bound;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use plait_core::access::{Caller, Scope};
use plait_core::document::Metadata;
use plait_core::filter::{self, Atom, Filter, Scale, Test};
use plait_core::store::{Digest, DocumentKey, FolderId, digest};
use serde::Serialize;
use serde_json::{Value, json};

/// The names are hashed, so they are part of the stored form.
#[derive(Clone, Copy, Serialize)]
pub(crate) enum Label<'a> {
    /// Tells documents from the index's state.
    Document,
    /// Written while the index was open, and not closed. Such a document has no reader's label, so
    /// one that a late writer adds during `restrict` is found by nobody.
    Open,
    Tenant(Option<&'a str>),
    Reader(Option<&'a str>, &'a str),
    Text(&'a str, &'a str),
    Number(&'a str, &'a str),
    /// What the positions of a key's values on one scale start with.
    Scale(&'a str, bool),
    HasVectors,
    Folder(FolderId),
    /// This content in this folder has readers that were set by hand.
    SetByHand(Option<&'a str>, FolderId, Digest),
}

impl<'a> Label<'a> {
    pub fn text(self) -> String {
        hashed(&self)
    }

    /// The query for the documents that have it.
    pub fn query(self) -> Value {
        json!({"term": {"labels": self.text()}})
    }

    fn of_atom(key: &'a str, atom: &'a Atom) -> Self {
        match atom {
            Atom::Text(text) => Self::Text(key, text),
            Atom::Number(number) => Self::Number(key, number),
        }
    }
}

/// A document's `_id`.
pub(crate) fn id_of(key: &DocumentKey) -> String {
    hashed(key)
}

/// A hash that fits a numeric field.
pub(crate) fn number_of(value: &impl Serialize) -> i64 {
    bytemuck::pod_read_unaligned(&digest(value, &[])[..8])
}

fn hashed(value: &impl Serialize) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(digest(value, &[]))
}

pub(crate) fn of_metadata(metadata: &Metadata) -> Vec<String> {
    let mut labels = Vec::new();
    for (key, value) in filter::values(metadata) {
        labels.extend(Atom::of(value).map(|atom| Label::of_atom(&key, &atom).text()));
        labels.extend(Scale::of(value).map(|(scale, at)| position(&key, scale, at)));
    }
    labels
}

/// Positions sort as text in the order of their numbers, so a range of labels is a range of values.
fn position(key: &str, scale: Scale, at: f64) -> String {
    // Adding zero turns -0 into 0.
    let bits = (at + 0.0).to_bits();
    let ordered = if at < 0.0 { !bits } else { bits | 1 << 63 };
    format!("{}{ordered:016x}", Label::Scale(key, scale == Scale::Time).text())
}

/// The documents that `caller` may read.
pub(crate) fn readable(caller: &Caller) -> Value {
    if caller.is_admin() {
        Label::Tenant(caller.tenant()).query()
    } else if *caller == Caller::anonymous() {
        Label::Open.query()
    } else {
        any_of(caller.grants().map(|principal| Label::Reader(caller.tenant(), principal)))
    }
}

/// The readable documents that have taken effect. Versions are settled among these.
pub(crate) fn begun(scope: Scope<'_>) -> Value {
    let later = json!({"range": {"from": {"gt": scope.as_of.as_microsecond()}}});
    json!({"bool": {"filter": readable(scope.caller), "must_not": later}})
}

/// The documents that may be in force at one time and not at another.
pub(crate) fn dated() -> Value {
    let has = ["series", "from", "until"].map(|field| json!({"exists": {"field": field}}));
    json!({"bool": {"should": has}})
}

/// The visible set, given the numbers of the versions that are superseded.
pub(crate) fn visible(scope: Scope<'_>, superseded: &[i64]) -> Value {
    let expired = json!({"range": {"until": {"lte": scope.as_of.as_microsecond()}}});
    filtered(scope, vec![begun(scope)], vec![expired, json!({"terms": {"number": superseded}})])
}

/// The part of the visible set that is not [`dated`]. The query is the same at any time.
pub(crate) fn timeless(scope: Scope<'_>) -> Value {
    filtered(scope, vec![readable(scope.caller)], vec![dated()])
}

fn filtered(scope: Scope<'_>, mut all: Vec<Value>, mut none: Vec<Value>) -> Value {
    for filter in scope.filters {
        if filter.negated { &mut none } else { &mut all }.push(matching(filter));
    }
    json!({"bool": {"filter": all, "must_not": none}})
}

fn matching(Filter { key, test, .. }: &Filter) -> Value {
    match *test {
        Test::AnyOf(ref atoms) => any_of(atoms.iter().map(|atom| Label::of_atom(key, atom))),
        Test::Within(scale, low, high) => {
            let end = |bound, [inclusive, exclusive]: [&'static str; 2], infinity| match bound {
                Bound::Included(at) => (inclusive, position(key, scale, at)),
                Bound::Excluded(at) => (exclusive, position(key, scale, at)),
                Bound::Unbounded => (inclusive, position(key, scale, infinity)),
            };
            let ends =
                [end(low, ["gte", "gt"], -f64::INFINITY), end(high, ["lte", "lt"], f64::INFINITY)];
            json!({"range": {"labels": Value::from_iter(ends)}})
        }
    }
}

pub(crate) fn any_of<'a>(labels: impl Iterator<Item = Label<'a>>) -> Value {
    json!({"terms": {"labels": Value::from_iter(labels.map(Label::text))}})
}
