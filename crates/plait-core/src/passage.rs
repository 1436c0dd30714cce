//! Passages: how they are named and ordered, and what a store returns for one.

use std::fmt;
use std::hash::{Hash, Hasher};

use compact_str::CompactString;
use serde::{Deserialize, Serialize, Serializer};

use crate::document::{Metadata, PassageText};
use crate::fusion::Scored;

/// A passage without its text. It displays as the passage's id, and orders by document id and then
/// start, which is how every tie is broken.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PassageRef {
    /// The document's id.
    pub document: CompactString,
    /// Where the passage starts in the document's text, in code points.
    pub start: u32,
    /// Where it ends, exclusive.
    pub end: u32,
    /// The part of its id after `#`.
    pub tag: Tag,
    /// A hash of its text alone, to spot copies without reading them.
    pub text_hash: u32,
    /// Where the store keeps it. This says nothing outside the view that gave it.
    pub address: Address,
}

/// A store's own name for a passage.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address(pub u64);

// An address would tell a log's reader how much else the index holds.
impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Hash for PassageRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.address.0);
    }
}

impl fmt::Display for PassageRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{:08x}", self.document, self.tag.0)
    }
}

impl Serialize for PassageRef {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Tells a passage from the others in its document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tag(pub u32);

impl Tag {
    /// The tag of `text` where it stands for the `occurrence`-th time in its document, from 0.
    pub fn new(text: &str, occurrence: u64) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64_with_seed(text.as_bytes(), occurrence) as u32)
    }

    /// Splits a passage's id into its document's id and its tag.
    pub fn split(id: &str) -> Option<(&str, Self)> {
        let (document, digits) = id.rsplit_once('#')?;
        let tag = u32::from_str_radix(digits, 16).ok()?;
        (format!("{tag:08x}") == digits).then_some((document, Self(tag)))
    }
}

/// A passage in a ranked list.
pub type Candidate = Scored<PassageRef>;

/// A passage's text, with what it inherits from its document.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Passage {
    /// The text between its start and end.
    pub text: String,
    /// The headings above it.
    pub heading: String,
    /// What a model wrote to place it in its document, or nothing.
    pub situation: String,
    /// Its first and last line, from 1.
    pub lines: [u32; 2],
    /// The page that it starts on, from 1.
    pub page: Option<u32>,
    /// The document's title.
    pub title: Option<String>,
    /// The document's context.
    pub context: Option<String>,
    /// The document's metadata.
    pub metadata: Metadata,
    /// The documents that must accompany it.
    pub requires: Vec<String>,
}

impl Passage {
    /// Everything that is searched for this passage.
    pub fn searched(&self) -> PassageText<'_> {
        let (title, context) = (self.title.as_deref(), self.context.as_deref());
        let text = PassageText::new(title, context, &self.heading, &self.text);
        PassageText { situation: &self.situation, ..text }
    }
}
