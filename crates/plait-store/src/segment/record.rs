//! What a hit needs besides its name, as a segment keeps it: a record for each passage, and the
//! fields of each document once.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use compact_str::CompactString;
use plait_core::document::Metadata;
use plait_core::passage::Passage;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::records::StoredDocument;

/// A record is this, the passage's three strings, and a checksum. It is read by itself, so the
/// checksums of the blocks around it would cost more than the read.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Head {
    /// Where its document's [`Fields`] lie.
    fields: [u64; 2],
    lines: [u32; 2],
    /// 0 for none.
    page: u32,
    heading_bytes: u32,
    situation_bytes: u64,
}

/// A passage's own part of a [`Passage`].
pub(super) struct Record<'a> {
    pub fields: Range<usize>,
    pub lines: [u32; 2],
    pub page: Option<u32>,
    pub heading: &'a str,
    pub situation: &'a str,
    pub text: &'a str,
}

impl<'a> Record<'a> {
    pub fn append_to(&self, records: &mut Vec<u8>, row: u64) {
        let start = records.len();
        records.extend_from_slice(bytemuck::bytes_of(&Head {
            fields: [self.fields.start as u64, self.fields.end as u64],
            lines: self.lines,
            page: self.page.unwrap_or(0),
            heading_bytes: self.heading.len() as u32,
            situation_bytes: self.situation.len() as u64,
        }));
        for text in [self.heading, self.situation, self.text] {
            records.extend_from_slice(text.as_bytes());
        }
        records.extend(checksum(&records[start..], row));
    }

    /// `None` unless these are the bytes that were written for `row`.
    pub fn parse(bytes: &'a [u8], row: u64) -> Option<Self> {
        let (bytes, _) = bytes.split_last_chunk().filter(|(b, sum)| **sum == checksum(b, row))?;
        let (head, strings) = bytes.split_at_checked(size_of::<Head>())?;
        let head: Head = bytemuck::pod_read_unaligned(head);
        let strings = str::from_utf8(strings).ok()?;
        let (heading, rest) = strings.split_at_checked(head.heading_bytes as usize)?;
        let (situation, text) = rest.split_at_checked(head.situation_bytes as usize)?;
        let fields = head.fields[0] as usize..head.fields[1] as usize;
        let page = Some(head.page).filter(|&page| page > 0);
        Some(Self { fields, lines: head.lines, page, heading, situation, text })
    }

    pub fn with(self, fields: Fields<'_>) -> Passage {
        Passage {
            text: self.text.into(),
            heading: self.heading.into(),
            situation: self.situation.into(),
            lines: self.lines,
            page: self.page,
            title: fields.title.into_owned(),
            context: fields.context.into_owned(),
            metadata: fields.metadata.into_owned(),
            requires: fields.requires.into_owned(),
        }
    }
}

fn checksum(bytes: &[u8], row: u64) -> [u8; 8] {
    xxh3_64_with_seed(bytes, row).to_le_bytes()
}

/// What a document gives to each of its passages.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Fields<'a> {
    #[serde(skip_serializing_if = "is_default")]
    pub tenant: Cow<'a, Option<String>>,
    /// These are parsed for every hit, and short ones then need no memory of their own.
    pub allow: Vec<CompactString>,
    #[serde(skip_serializing_if = "is_default")]
    title: Cow<'a, Option<String>>,
    #[serde(skip_serializing_if = "is_default")]
    context: Cow<'a, Option<String>>,
    #[serde(skip_serializing_if = "is_default")]
    metadata: Cow<'a, Metadata>,
    #[serde(skip_serializing_if = "is_default")]
    requires: Cow<'a, [String]>,
}

impl<'a> Fields<'a> {
    pub fn of(document: &'a StoredDocument) -> Self {
        Self {
            tenant: Cow::Borrowed(&document.tenant),
            allow: document.allow.iter().map(Into::into).collect(),
            title: Cow::Borrowed(&document.title),
            context: Cow::Borrowed(&document.context),
            metadata: Cow::Borrowed(&document.metadata),
            requires: Cow::Borrowed(&document.requires),
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
