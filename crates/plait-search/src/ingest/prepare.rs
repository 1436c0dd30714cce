//! From a document to its passages, with their ranges and ids.

use plait_core::document::{Chunk, Document};
use plait_core::model::TokenCounter;
use plait_core::passage::Tag;
use plait_core::store::{Digest, NewPassage, digest};
use plait_core::vector::UnitVector;
use plait_core::{Error, Result};
use plait_text::{ChunkOptions, MAX_DOCUMENT_BYTES};
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_128;

const MAX_ID_BYTES: usize = 4096;

/// Refuses what could not be stored or found again.
pub(super) fn validate(document: &Document) -> Result<()> {
    let problem = if document.id.trim().is_empty() {
        "the id is blank; give the document one".to_owned()
    } else if document.id.len() > MAX_ID_BYTES {
        format!("the id is longer than {MAX_ID_BYTES} bytes; shorten it")
    } else if document.text.len() as u64 > MAX_DOCUMENT_BYTES {
        format!("the text is larger than {} MiB; split it", MAX_DOCUMENT_BYTES >> 20)
    } else {
        return Ok(());
    };
    Err(Error::Invalid(problem))
}

/// Covers all that is stored of a document, except its key and readers.
pub(super) fn content_digest(document: &Document, chunking: Option<ChunkOptions>) -> Digest {
    let Document { text, format, title, context, metadata, series, requires, vector, .. } =
        document;
    let dates = (document.effective_from, document.effective_until);
    let fields =
        (format, &document.pages, title, context, metadata, series, dates, requires, chunking);
    // A vector is most of a short document. To forge its hash would only keep one's own old vector.
    let vector = vector.as_deref().map(|it| xxh3_128(bytemuck::cast_slice(it)).to_le_bytes());
    digest(&fields, &[text.as_bytes(), vector.as_ref().map_or(&[], |hash| hash)])
}

/// The document's passages. They have vectors only if it brought its own.
pub(super) fn passages(
    document: &Document,
    chunking: Option<ChunkOptions>,
    counter: Option<&dyn TokenCounter>,
) -> Result<Vec<NewPassage>> {
    let mut vector = document.vector.as_deref().map(UnitVector::new).transpose()?;
    let chunks = match chunking.filter(|_| vector.is_none()) {
        Some(options) => plait_text::chunk(document, counter, options),
        None => plait_text::whole(document).into_iter().collect(),
    };
    let text = document.text.as_str();
    // Chunks may overlap, so starts and ends each move forward on their own.
    let (mut starts, mut ends) = (Cursor::new(text), Cursor::new(text));
    let mut tags = Tags::default();
    let passage = |Chunk { bytes, heading }| {
        let ((start, first_line), (end, last_line)) = (starts.at(bytes.start), ends.at(bytes.end));
        let pages_begun = document.pages.partition_point(|&start| start <= bytes.start);
        NewPassage {
            tag: tags.next(&text[bytes.clone()]),
            page: Some(pages_begun as u32).filter(|&page| page > 0),
            bytes,
            characters: start..end,
            lines: [first_line, last_line],
            heading,
            situation: None,
            embedded: None,
            vector: vector.take(),
        }
    };
    Ok(chunks.into_iter().map(passage).collect())
}

/// What the model reads for a passage.
pub(super) fn model_text(document: &Document, passage: &NewPassage) -> String {
    // A file saved on Windows should mean the same to the model.
    passage.searched(document).joined().replace("\r\n", "\n")
}

/// Turns rising byte offsets into code points and lines.
struct Cursor<'a> {
    text: &'a str,
    byte: usize,
    character: u32,
    line: u32,
}

impl<'a> Cursor<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, byte: 0, character: 0, line: 1 }
    }

    fn at(&mut self, byte: usize) -> (u32, u32) {
        let passed = &self.text[self.byte..byte];
        self.byte = byte;
        self.character += passed.chars().count() as u32;
        self.line += passed.bytes().filter(|&byte| byte == b'\n').count() as u32;
        (self.character, self.line)
    }
}

/// Gives the passages of one document distinct tags.
#[derive(Default)]
struct Tags<'a> {
    occurrences: FxHashMap<&'a str, u64>,
    taken: FxHashSet<Tag>,
}

impl<'a> Tags<'a> {
    fn next(&mut self, text: &'a str) -> Tag {
        let occurrence = self.occurrences.entry(text).or_default();
        loop {
            let tag = Tag::new(text, *occurrence);
            *occurrence += 1;
            // In a long document, two texts may have the same hash.
            if self.taken.insert(tag) {
                return tag;
            }
        }
    }
}
