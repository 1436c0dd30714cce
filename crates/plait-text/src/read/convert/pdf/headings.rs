//! Tells headings from the size of their type, which is all that most PDFs say about them.

use std::collections::{BTreeMap, BTreeSet};

use super::lines::Paragraph;
use crate::read::convert::Block;

/// How much larger than the body's type a heading's is.
const LARGER: f64 = 1.15;
const LONGEST_BYTES: usize = 200;
/// In a document of more pages than this, a size that only one page uses belongs to a cover.
const LEAFLET_PAGES: usize = 4;

pub(super) struct Headings {
    /// The sizes of headings, largest first.
    sizes: Vec<u32>,
    /// The largest heading on the first page.
    pub title: Option<String>,
}

impl Headings {
    pub fn of(pages: &[Vec<Paragraph>]) -> Self {
        let mut bytes_by_size = BTreeMap::new();
        for paragraph in pages.iter().flatten() {
            *bytes_by_size.entry(paragraph.size).or_insert(0) += paragraph.text.len();
        }
        let body =
            bytes_by_size.iter().max_by_key(|(_, bytes)| **bytes).map_or(0, |(size, _)| *size);
        let stands_out =
            |it: &&Paragraph| f64::from(it.size) >= LARGER * f64::from(body) && is_label(it);
        let mut pages_by_size: BTreeMap<u32, BTreeSet<usize>> = BTreeMap::new();
        for (number, page) in pages.iter().enumerate() {
            for paragraph in page.iter().filter(stands_out) {
                pages_by_size.entry(paragraph.size).or_default().insert(number);
            }
        }
        pages_by_size.retain(|_, used| used.len() > 1 || pages.len() <= LEAFLET_PAGES);
        let first_page = pages.first().into_iter().flatten().filter(stands_out);
        let title = first_page.rev().max_by_key(|it| it.size).map(|it| it.text.replace('\n', " "));
        Self { sizes: pages_by_size.into_keys().rev().collect(), title }
    }

    /// Levels start at 2, so that none is taken for the title.
    pub fn block(&self, paragraph: &Paragraph) -> Block {
        match self.sizes.iter().position(|&size| size == paragraph.size) {
            Some(rank) if is_label(paragraph) => Block::Heading(rank + 2),
            _ => Block::Paragraph,
        }
    }
}

/// Whether it reads like a heading, and not like a sentence or a line of the table of contents.
fn is_label(Paragraph { text, .. }: &Paragraph) -> bool {
    text.len() <= LONGEST_BYTES
        && text.chars().filter(|c| c.is_alphabetic()).nth(1).is_some()
        && !text.ends_with(['.', ','])
        && !text.contains(". . .")
        && !text.contains("....")
}
