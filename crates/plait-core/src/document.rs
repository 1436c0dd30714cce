//! Documents as users hand them in, and the pieces they are cut into.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::time::Timestamp;

/// Flat values (strings, numbers, booleans) or lists of them, by key.
pub type Metadata = BTreeMap<String, serde_json::Value>;

/// One source of evidence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    /// Unique within the tenant.
    pub id: String,
    /// What passages are cut from, and what their ranges point into.
    pub text: String,
    /// How `text` is structured, which decides where it is cut.
    pub format: Format,
    /// Where each page or slide starts in `text`, in bytes. Empty if there are no pages.
    pub pages: Vec<usize>,
    /// Searched with every passage, never quoted as its text.
    pub title: Option<String>,
    /// Searched with every passage, like the title, but not shown.
    pub context: Option<String>,
    /// A hard partition. Having none is a tenant of its own.
    pub tenant: Option<String>,
    /// Principals, any of which may read. `["*"]` is the whole tenant and `[]` is nobody.
    pub allow: Option<Vec<String>>,
    /// Values to filter on.
    pub metadata: Metadata,
    /// Shared by the versions of one source.
    pub series: Option<String>,
    /// When this version takes effect. `None` is always.
    pub effective_from: Option<Timestamp>,
    /// When this version stops being in force (exclusive).
    pub effective_until: Option<Timestamp>,
    /// Ids of documents that must accompany this one.
    pub requires: Vec<String>,
    /// The caller's own embedding. The document is then one passage.
    pub vector: Option<Vec<f32>>,
}

impl Document {
    /// A plain-text document with no other field set.
    pub fn new(id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { id: id.into(), text: text.into(), ..Self::default() }
    }

    /// Roughly the bytes of memory behind it, by which queues and batches are bounded.
    pub fn weight(&self) -> usize {
        let texts =
            [&self.title, &self.context].into_iter().flatten().chain([&self.id, &self.text]);
        let names = self.allow.iter().flatten().chain(&self.requires).chain(self.metadata.keys());
        let value = |it: &serde_json::Value| size_of_val(it) + it.as_str().map_or(0, str::len);
        let items = self.metadata.values().filter_map(serde_json::Value::as_array).flatten();
        texts.chain(names).map(|text| size_of_val(text) + text.len()).sum::<usize>()
            + self.metadata.values().chain(items).map(value).sum::<usize>()
            + self.vector.as_deref().map_or(0, size_of_val)
    }

    /// Everything that is searched for the passage `body`, which stands under `heading`.
    pub fn searched<'a>(&'a self, heading: &'a str, body: &'a str) -> PassageText<'a> {
        PassageText::new(self.title.as_deref(), self.context.as_deref(), heading, body)
    }
}

/// The structure of a document's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// Paragraphs and sentences.
    #[default]
    Plain,
    /// CommonMark with tables, and perhaps front matter.
    Markdown,
    /// Source code, which is cut at definitions and between lines.
    Code,
}

/// A piece of a document that is searched and delivered as one passage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chunk {
    /// Where the piece lies in the document's text, in bytes.
    pub bytes: Range<usize>,
    /// What places it in the document (the headings above it, its table's header). Searched with
    /// the piece, never quoted.
    pub heading: String,
}

/// Everything that is searched for one passage.
#[derive(Clone, Copy, Debug, Default)]
pub struct PassageText<'a> {
    /// The document's title, or nothing.
    pub title: &'a str,
    /// The document's context, or nothing.
    pub context: &'a str,
    /// The chunk's heading, or nothing.
    pub heading: &'a str,
    /// What a model wrote to place the passage in its document, or nothing.
    pub situation: &'a str,
    /// The passage itself.
    pub body: &'a str,
}

impl<'a> PassageText<'a> {
    /// A passage of a document that may lack a title or a context.
    pub fn new(
        title: Option<&'a str>,
        context: Option<&'a str>,
        heading: &'a str,
        body: &'a str,
    ) -> Self {
        let (title, context) = (title.unwrap_or(""), context.unwrap_or(""));
        Self { title, context, heading, situation: "", body }
    }

    /// The parts that are not empty, in reading order.
    pub fn parts(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        [self.title, self.context, self.heading, self.situation, self.body]
            .into_iter()
            .filter(|p| !p.is_empty())
    }

    /// The one text that a model reads for this passage.
    pub fn joined(&self) -> String {
        self.parts().collect::<Vec<_>>().join("\n")
    }
}
