//! The places where a text can be cut, and how good each one is.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use crate::outline::Listing;

/// How far from the middle of a text a space is looked for, in bytes.
const REACH: usize = 128;

/// What a cut would separate, from the worst place to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    Characters,
    Words,
    /// Two lines of one sentence.
    WrappedLines,
    Sentences,
    /// Rows, list items or lines of code.
    Lines,
    /// Paragraphs inside a larger block: in a fence, or indented.
    InnerParagraphs,
    Paragraphs,
}

/// The start of every sentence and line in `bytes` but the first.
pub(super) fn boundaries(
    text: &str,
    bytes: Range<usize>,
    listings: &[Listing],
) -> Vec<(usize, Strength)> {
    let mut found = Vec::new();
    let mut previous: Option<&str> = None;
    let mut after_blank = false;
    let mut next = bytes.start;
    for line in text[bytes].split_inclusive('\n') {
        let start = next;
        next += line.len();
        let content = line.trim();
        if content.is_empty() {
            after_blank = true;
            continue;
        }
        let content_start = next - line.trim_start().len();
        let listing = listings
            .get(listings.partition_point(|listing| listing.bytes.end <= content_start))
            .map(|listing| &listing.bytes);
        let continues_listing = listing.is_some_and(|listing| listing.start < start);
        let in_listing = listing.is_some_and(|listing| listing.start < next);
        if let Some(previous) = previous.replace(content) {
            let strength = match (after_blank, continues_listing) {
                (true, false) if content_start == start => Strength::Paragraphs,
                (true, _) => Strength::InnerParagraphs,
                (false, true) => Strength::Lines,
                (false, false) if in_listing => Strength::Paragraphs,
                _ if starts_list_item(content) => Strength::Lines,
                _ if previous.trim_end_matches(is_closer).ends_with(is_stop) => Strength::Sentences,
                _ => Strength::WrappedLines,
            };
            found.push((start, strength));
        }
        if !in_listing {
            let sentences = sentence_starts(content);
            found.extend(sentences.map(|at| (content_start + at, Strength::Sentences)));
        }
        after_blank = false;
    }
    found
}

fn starts_list_item(line: &str) -> bool {
    let marker = line.split(' ').next().unwrap_or_default();
    matches!(marker, "-" | "*" | "+" | "•")
        || marker.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u16>().is_ok())
}

fn is_stop(c: char) -> bool {
    matches!(c, '.' | '!' | '?' | '。' | '！' | '？' | '؟' | '।' | '။' | '។')
}

fn is_closer(c: char) -> bool {
    matches!(c, '"' | '\'' | ')' | ']' | '*' | '”' | '’' | '»' | '」' | '』' | '）')
}

/// Where the second and later sentences of a line start.
fn sentence_starts(line: &str) -> impl Iterator<Item = usize> {
    line.match_indices(is_stop).filter_map(|(at, stop)| {
        let rest = line[at + stop.len()..].trim_start_matches(is_closer);
        let next = rest.trim_start().chars().next()?;
        // Initials, titles and list numbers: `J.`, `e.g.`, `Dr.`, `12.`
        let word = line[..at].chars().rev().take(3).take_while(|c| c.is_alphanumeric());
        let is_abbreviation = stop == "." && (1..=2).contains(&word.count());
        let is_spaced = rest.starts_with(char::is_whitespace) || !stop.is_ascii();
        (is_spaced && !is_abbreviation && !is_stop(next)).then_some(line.len() - rest.len())
    })
}

/// The least harmful place near the middle of a text that has no better boundary. `None` for a
/// single character.
pub(super) fn near_middle(text: &str) -> Option<(usize, Strength)> {
    let middle = text.len() / 2;
    let reach = REACH.min(text.len() / 4);
    let start = text.floor_char_boundary(middle - reach);
    let window = &text[start..text.ceil_char_boundary(middle + reach + 2)];
    let places = window.char_indices().map(|(at, c)| (start + at, c)).filter(|&(at, _)| at > 0);
    let merit = |c: char| (c.is_whitespace(), ",;{[(<，、".contains(c), !is_combining_mark(c));
    let (at, c) =
        places.max_by_key(|&(at, c)| (merit(c), std::cmp::Reverse(at.abs_diff(middle))))?;
    Some((at, if c.is_whitespace() { Strength::Words } else { Strength::Characters }))
}
