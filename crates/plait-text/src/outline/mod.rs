//! The structure of a text: its headings, and the blocks that are made of lines, not sentences.
//! Each format has one function here, and the chunker needs nothing else of it.

mod code;

use std::ops::Range;

use plait_core::document::Format;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
pub(crate) struct Outline {
    pub headings: Vec<Heading>,
    pub listings: Vec<Listing>,
}

#[derive(Clone)]
pub(crate) struct Heading {
    /// The heading with its markup.
    pub bytes: Range<usize>,
    /// 1 is the outermost.
    pub level: usize,
    pub text: String,
}

/// A code block or a table.
pub(crate) struct Listing {
    pub bytes: Range<usize>,
    /// A table's column names.
    pub columns: Option<String>,
}

impl Outline {
    /// `text` must be without front matter.
    pub fn of(text: &str, format: Format) -> Self {
        match format {
            // Should the parser panic, the text can still be cut between its paragraphs.
            Format::Markdown => std::panic::catch_unwind(|| markdown(text)).unwrap_or_default(),
            Format::Code => Self {
                headings: code::definitions(text),
                listings: vec![Listing { bytes: 0..text.len(), columns: None }],
            },
            Format::Plain => {
                Self { headings: underlined_headings(text), listings: ruled_tables(text) }
            }
        }
    }

    /// The first heading of the outermost level.
    pub fn title(self) -> Option<String> {
        self.headings.into_iter().find(|h| h.level == 1 && !h.text.is_empty()).map(|h| h.text)
    }
}

fn markdown(text: &str) -> Outline {
    let mut outline = Outline::default();
    let mut depth = 0;
    // The text of the heading or table header that is being read.
    let mut label: Option<String> = None;
    let options = Options::ENABLE_TABLES;
    for (event, bytes) in Parser::new_ext(text, options).into_offset_iter() {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        match (event, &mut label) {
            // A heading inside a quotation or a list does not divide the document.
            (Event::Start(Tag::Heading { .. }), _) if depth == 1 => label = Some(String::new()),
            (Event::Start(Tag::TableHead), _) => label = Some(String::new()),
            (Event::Start(Tag::CodeBlock(_) | Tag::Table(_)), _) => {
                outline.listings.push(Listing { bytes, columns: None });
            }
            (Event::Text(words) | Event::Code(words), Some(label)) => label.push_str(&words),
            (Event::SoftBreak | Event::HardBreak, Some(label)) => label.push(' '),
            (Event::End(TagEnd::TableCell), Some(label)) => label.push_str(" | "),
            (Event::End(TagEnd::Heading(level)), Some(words)) => {
                let text = words.trim().to_owned();
                outline.headings.push(Heading { bytes, level: level as usize, text });
                label = None;
            }
            (Event::End(TagEnd::TableHead), Some(names)) => {
                if let Some(table) = outline.listings.last_mut() {
                    table.columns = Some(names.trim_matches([' ', '|']).to_owned());
                }
                label = None;
            }
            _ => {}
        }
    }
    outline
}

/// Headings as reStructuredText and many plain files write them. As there, each new style of
/// underline opens the next level.
fn underlined_headings(text: &str) -> Vec<Heading> {
    let mut headings = Vec::new();
    let mut styles = Vec::new();
    // The two lines before the current one with their starts, nearest first.
    let mut before = [(0, ""); 2];
    // Where the link targets (`.. _name:`) start that lead up to the next heading.
    let mut targets = None;
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        let [(title_start, title), (above_start, above)] = before;
        let (start, content) = (at, line.trim_end());
        at += line.len();
        before = [(start, content), before[0]];
        let overlined = above == content;
        if let Some(mark) = rule_mark(content)
            && (overlined || (above.is_empty() && !title.starts_with([' ', '\t'])))
            && title.contains(char::is_alphanumeric)
            && title.trim().chars().count() <= content.len() + 2
        {
            let style = (mark, overlined);
            if !styles.contains(&style) {
                styles.push(style);
            }
            let level = 1 + styles.iter().take_while(|&&known| known != style).count();
            let start = targets.take().unwrap_or(if overlined { above_start } else { title_start });
            headings.push(Heading { bytes: start..at, level, text: without_roles(title) });
            before = [(at, ""); 2];
        } else if content.starts_with(".. _") && content.ends_with(':') {
            targets.get_or_insert(start);
        } else if title.contains(char::is_alphanumeric) && !title.starts_with(".. _") {
            targets = None;
        }
    }
    headings
}

/// ``:mod:`csv` files`` reads as `csv files`.
fn without_roles(title: &str) -> String {
    let mut rest = title.trim();
    let mut plain = String::new();
    while let Some((before, after)) = rest.split_once(":`")
        && let Some((content, after)) = after.split_once('`')
    {
        let kept = before.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == ':');
        plain.extend([kept, content.trim_start_matches(['~', '!'])]);
        rest = after;
    }
    plain + rest
}

/// The tables of reStructuredText: grids, and columns between rules of `=`.
fn ruled_tables(text: &str) -> Vec<Listing> {
    let is_rule = |line: &str| {
        let is_drawn_with = |marks: &[u8]| line.bytes().all(|byte| marks.contains(&byte));
        (line.starts_with('+') && line.contains(['-', '=']) && is_drawn_with(b"+-="))
            || (line.contains("= ") && is_drawn_with(b"= "))
    };
    let mut tables = Vec::new();
    let mut at = 0;
    for block in text.split_inclusive("\n\n") {
        let mut lines = block.trim_start().lines().map(str::trim);
        if lines.next().is_some_and(is_rule) {
            let columns =
                lines.next().map(|names| names.split_whitespace().collect::<Vec<_>>().join(" "));
            tables.push(Listing { bytes: at..at + block.len(), columns });
        }
        at += block.len();
    }
    tables
}

/// The character that `line` repeats, if it can underline a heading.
fn rule_mark(line: &str) -> Option<u8> {
    let mark = *line.as_bytes().first()?;
    let is_rule = b"=-~^*#+\"".contains(&mark) && line.bytes().all(|b| b == mark);
    (is_rule && line.len() >= 3 && line != "\"\"\"").then_some(mark)
}
