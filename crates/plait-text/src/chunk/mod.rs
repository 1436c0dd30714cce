//! Cuts documents into passages.
//!
//! Every page and every heading starts a passage. A section that is too long is cut in two at its strongest
//! boundary, again and again, until the pieces fit.

mod boundary;
mod budget;
mod split;

use std::borrow::Cow;
use std::ops::Range;

use plait_core::document::{Chunk, Document, Format};
use plait_core::model::TokenCounter;
use serde::{Deserialize, Serialize};

use crate::front_matter::FrontMatter;
use crate::outline::{Heading, Listing, Outline};
use boundary::Strength;
use budget::{Budget, Room};

/// A heading, or a table's column names, is cut to this many bytes.
const LONGEST_LABEL: usize = 1000;
/// In bytes.
const LONGEST_RUNNING_HEAD: usize = 100;

/// How large passages are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChunkOptions {
    /// The most tokens in a passage. The model's limit applies as well.
    pub tokens: usize,
    /// Up to how many tokens of whole sentences or lines a passage repeats from the one before it
    /// in its section. At most half of a passage is repeated.
    pub overlap: usize,
}

impl Default for ChunkOptions {
    fn default() -> Self {
        Self { tokens: 480, overlap: 0 }
    }
}

/// All of a document as one chunk, without front matter and outer white space. `None` if that
/// leaves nothing.
pub fn whole(document: &Document) -> Option<Chunk> {
    let text = &document.text;
    let start = match document.format {
        Format::Markdown => FrontMatter::find(text).and_then(|found| found.end).unwrap_or(0),
        Format::Plain | Format::Code => 0,
    };
    trimmed(text, start..text.len()).map(|bytes| Chunk { bytes, heading: String::new() })
}

/// The sentences and list items of a text, in order and without the white space around them.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let boundaries = boundary::boundaries(text, 0..text.len(), &[]).into_iter();
    let ends = boundaries.filter(|&(_, strength)| strength >= Strength::Sentences);
    let mut start = 0;
    let sentence = |end| trimmed(text, std::mem::replace(&mut start, end)..end);
    ends.map(|(end, _)| end).chain([text.len()]).filter_map(sentence).collect()
}

/// Cuts a document into chunks, in order, that together hold all of [`whole`] but white space.
///
/// Each fits the model of `counter` together with its heading and the document's title and
/// context, unless those two leave next to no room. With no `counter`, tokens are estimated.
pub fn chunk(
    document: &Document,
    counter: Option<&dyn TokenCounter>,
    options: ChunkOptions,
) -> Vec<Chunk> {
    let budget = Budget::new(document, counter, options);

    let (mut chunks, mut open) = (Vec::new(), Vec::new());
    for page in pages(document) {
        let Some(lines) = UnixLines::of(&document.text, page) else { continue };
        let outline = Outline::of(&lines.text, document.format);
        for section in sections(&lines.text, &outline.headings, document, &mut open) {
            for (bytes, room) in regions(&lines.text, section, &outline.listings, &budget) {
                for piece in split::split(&lines.text, bytes, &outline.listings, &room) {
                    room.confine(&document.text, lines.original(piece), &mut chunks);
                }
            }
        }
    }
    // A piece may add only white space to its overlap.
    chunks.dedup_by(|next, kept| next.bytes.end <= kept.bytes.end);
    chunks
}

/// The first top-level heading of a document.
pub(crate) fn first_heading(document: &Document) -> Option<String> {
    let lines = UnixLines::of(&document.text, whole(document)?.bytes)?;
    Outline::of(&lines.text, document.format).title()
}

/// [`whole`], cut where pages start. A passage that ran on would be cited with the wrong page.
fn pages(document: &Document) -> Vec<Range<usize>> {
    let Some(Chunk { bytes: mut rest, .. }) = whole(document) else { return Vec::new() };
    let mut pages = Vec::new();
    for &start in &document.pages {
        if rest.contains(&start) && document.text.is_char_boundary(start) {
            pages.push(rest.start..start);
            rest.start = start;
        }
    }
    pages.push(rest);
    pages
}

/// A heading with the text under it.
struct Section {
    bytes: Range<usize>,
    /// The headings above the text, outermost first.
    path: String,
}

/// `open` are the headings that reach over from the page before.
fn sections(
    text: &str,
    headings: &[Heading],
    document: &Document,
    open: &mut Vec<Heading>,
) -> Vec<Section> {
    let (mut sections, title) = (Vec::new(), document.title.as_deref());
    let mut close = |bytes, open: &[Heading]| {
        let labels = open.iter().map(|heading| heading.text.as_str());
        let labels = labels.filter(|&label| !label.is_empty() && Some(label) != title);
        sections.push(Section { bytes, path: labels.map(label).collect::<Vec<_>>().join(" > ") });
    };
    let (mut start, mut text_start) = (0, 0);
    for heading in headings {
        // A heading with no text of its own stays with the section that follows, as does the line
        // at the top of a page.
        let is_running_head = !document.pages.is_empty()
            && text_start == 0
            && heading.bytes.start <= LONGEST_RUNNING_HEAD;
        if !is_running_head && trimmed(text, text_start..heading.bytes.start).is_some() {
            close(start..heading.bytes.start, open);
            start = heading.bytes.start;
        }
        open.retain(|outer| outer.level < heading.level);
        open.push(heading.clone());
        text_start = heading.bytes.end;
    }
    close(start..text.len(), open);
    sections
}

/// Sets apart the tables of a section that may have to be cut, for their pieces need the column
/// names. A table of under half a passage is never cut, since a stronger boundary lies beside it.
fn regions<'a>(
    text: &str,
    section: Section,
    listings: &[Listing],
    budget: &'a Budget<'a>,
) -> Vec<(Range<usize>, Room<'a>)> {
    let Section { bytes: mut rest, path } = section;
    let room = budget.room(path.clone());
    let mut tables = starting_in(listings, &rest)
        .iter()
        .filter_map(|listing| Some((listing.bytes.clone(), listing.columns.as_deref()?)))
        .peekable();
    let mut regions = Vec::new();
    if tables.peek().is_some() && room.size(&text[rest.clone()]) > room.tokens {
        for (mut table, columns) in tables {
            // In plain text, a heading may stand in what was taken for a table.
            table.end = table.end.min(rest.end);
            if room.size(&text[table.clone()]) <= room.step() / 2 {
                continue;
            }
            if room.size(&text[rest.start..table.start]) >= room.least() {
                regions.push((rest.start..table.start, room.clone()));
                rest.start = table.start;
            }
            let heading = format!("{path}\n{}", label(columns)).trim().to_owned();
            regions.push((rest.start..table.end, budget.room(heading)));
            rest.start = table.end;
        }
    }
    regions.push((rest, room));
    regions
}

fn starting_in<'a>(listings: &'a [Listing], bytes: &Range<usize>) -> &'a [Listing] {
    let before = |at| listings.partition_point(|listing| listing.bytes.start < at);
    &listings[before(bytes.start)..before(bytes.end)]
}

fn label(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_LABEL)]
}

/// `bytes` without the white space at its ends, if anything remains.
fn trimmed(text: &str, bytes: Range<usize>) -> Option<Range<usize>> {
    let rest = text[bytes.clone()].trim_start();
    let start = bytes.end - rest.len();
    (!rest.is_empty()).then(|| start..start + rest.trim_end().len())
}

/// Part of a text with CRLF and CR read as LF, so that line ends cannot move a cut.
struct UnixLines<'a> {
    text: Cow<'a, str>,
    offset: usize,
    /// The line feeds in `text` that lost a carriage return.
    shortened: Vec<usize>,
}

impl<'a> UnixLines<'a> {
    /// `None` if `bytes` are blank.
    fn of(text: &'a str, bytes: Range<usize>) -> Option<Self> {
        let body = trimmed(text, bytes)?;
        // The first line's indentation is part of the structure.
        let offset = text[..body.start].trim_end_matches([' ', '\t']).len();
        let part = &text[offset..body.end];
        if !part.contains('\r') {
            return Some(Self { text: part.into(), offset, shortened: Vec::new() });
        }
        let shortened = part.match_indices("\r\n").enumerate().map(|(n, (at, _))| at - n).collect();
        let text = part.replace("\r\n", "\n").replace('\r', "\n").into();
        Some(Self { text, offset, shortened })
    }

    fn original(&self, bytes: Range<usize>) -> Range<usize> {
        let place = |at| self.offset + at + self.shortened.partition_point(|&feed| feed < at);
        place(bytes.start)..place(bytes.end)
    }
}
