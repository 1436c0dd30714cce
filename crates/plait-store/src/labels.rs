//! Labels: the facts about a passage that decide whether it is visible.

use plait_core::filter::{self, Atom, Scale};

use crate::records::StoredDocument;

/// A fact that some passages share.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Label<'a> {
    Tenant(Option<&'a str>),
    Reader { tenant: Option<&'a str>, principal: &'a str },
    Series(&'a str),
    Value { key: &'a str, atom: &'a Atom },
    Position { key: &'a str, scale: Scale },
    HasVector,
}

impl Label<'_> {
    /// The hash is cryptographic, so that nobody can choose a name that passes for another.
    pub fn key(self) -> u64 {
        let (kind, first, second) = match self {
            Self::Tenant(tenant) => (0, tenant.unwrap_or_default(), ""),
            Self::Reader { tenant, principal } => (1, tenant.unwrap_or_default(), principal),
            Self::Series(series) => (2, series, ""),
            Self::Value { key, atom: Atom::Text(text) } => (3, key, text.as_str()),
            Self::Value { key, atom: Atom::Number(number) } => (4, key, number.as_str()),
            Self::Position { key, scale: Scale::Number } => (5, key, ""),
            Self::Position { key, scale: Scale::Time } => (6, key, ""),
            Self::HasVector => (7, "", ""),
        };
        let mut hasher = blake3::Hasher::new();
        hasher.update(&[kind]).update(&(first.len() as u64).to_le_bytes());
        hasher.update(first.as_bytes()).update(second.as_bytes());
        bytemuck::pod_read_unaligned(&hasher.finalize().as_bytes()[..8])
    }
}

/// The keys of a document's labels, each with its position on a scale, or else 0.
pub(crate) fn of_document(document: &StoredDocument) -> Vec<(u64, f64)> {
    let tenant = document.tenant.as_deref();
    let readers = document.allow.iter().map(|principal| Label::Reader { tenant, principal });
    let mut labels: Vec<_> =
        readers.chain([Label::Tenant(tenant)]).map(|label| (label.key(), 0.0)).collect();
    for (key, value) in filter::values(&document.metadata) {
        let key = &key;
        labels.extend(Atom::of(value).map(|atom| (Label::Value { key, atom: &atom }.key(), 0.0)));
        labels
            .extend(Scale::of(value).map(|(scale, at)| (Label::Position { key, scale }.key(), at)));
    }
    labels
}
