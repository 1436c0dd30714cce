//! The part of a passage that is shown, with the query's words marked.

use std::ops::Range;

use anstyle::{AnsiColor, Style};
use plait::TextAnalyzer;

const MATCH: Style = AnsiColor::Yellow.on_default().bold();
/// In bytes: about five lines.
const SNIPPET: usize = 440;
/// How much comes before the snippet's first match.
const LEAD_IN: usize = 80;

/// A Markdown heading at the start is shown beside the source already.
pub fn without_heading(text: &str) -> &str {
    match text.split_once('\n') {
        Some((first, rest))
            if first.starts_with('#')
                && first.trim_start_matches('#').starts_with(' ')
                && !rest.trim().is_empty() =>
        {
            rest
        }
        _ => text,
    }
}

/// The stretch of `text` that holds the most matches. Only the rows of a table keep their lines.
pub fn snippet(text: &str, query: &str) -> String {
    let text = flowed(text);
    let matches = TextAnalyzer.highlights(query, &text);
    let latest_start = text.len().saturating_sub(SNIPPET);
    let starts = matches.iter().map(|found| found.start.saturating_sub(LEAD_IN).min(latest_start));
    let held = |start: usize| {
        matches.partition_point(|found| found.end <= start + SNIPPET)
            - matches.partition_point(|found| found.start < start)
    };
    // Of equally good starts, `max_by_key` takes the last, so the earliest goes there.
    let start = starts.rev().chain([0]).max_by_key(|&start| held(start)).unwrap_or(0);
    let mut range = text.floor_char_boundary(start)..text.floor_char_boundary(start + SNIPPET);
    if range.start > 0 {
        range.start +=
            text[range.clone()].find(' ').filter(|&at| at < LEAD_IN).map_or(0, |at| at + 1);
    }
    if range.end < text.len() {
        let last_space = text[range.clone()].rfind(' ').filter(|&at| at > SNIPPET / 2);
        range.end = last_space.map_or(range.end, |at| range.start + at);
    }
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    let (before, after) = (ellipsis(range.start > 0), ellipsis(range.end < text.len()));
    format!("{before}{}{after}", highlight(&text, &matches, range))
}

/// All of `text`, with its matches marked.
pub fn whole(text: &str, query: &str) -> String {
    highlight(text, &TextAnalyzer.highlights(query, text), 0..text.len())
}

fn flowed(text: &str) -> String {
    let is_row = |line: &str| line.starts_with('|');
    let is_rule = |line: &str| is_row(line) && line.chars().all(|c| "|-: ".contains(c));
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_rule(line));
    let lines: Vec<_> = lines.collect();
    let runs = lines.chunk_by(|a, b| !is_row(a) && !is_row(b)).map(|run| {
        run.iter().flat_map(|line| line.split_whitespace()).collect::<Vec<_>>().join(" ")
    });
    runs.collect::<Vec<_>>().join("\n")
}

fn highlight(text: &str, matches: &[Range<usize>], shown: Range<usize>) -> String {
    let (mut marked, mut at) = (String::new(), shown.start);
    for found in matches.iter().filter(|found| shown.start <= found.start && found.end <= shown.end)
    {
        marked += &format!("{}{MATCH}{}{MATCH:#}", &text[at..found.start], &text[found.clone()]);
        at = found.end;
    }
    marked + &text[at..shown.end]
}
