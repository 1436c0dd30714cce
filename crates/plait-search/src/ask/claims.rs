//! Cutting an answer into claims, each with the citations that stand by it.

use std::ops::Range;

/// Each opening mark with its closing ones. A longer mark comes before its prefix.
const QUOTES: [(&str, &[&str]); 11] = [
    ("```", &["```"]),
    ("`", &["`"]),
    ("\"", &["\""]),
    ("'", &["'"]),
    ("“", &["”"]),
    ("„", &["“", "”"]),
    ("‘", &["’"]),
    ("«", &["»"]),
    ("»", &["«"]),
    ("「", &["」"]),
    ("『", &["』"]),
];
/// A mark that is not closed within this many bytes opens nothing.
const LONGEST_QUOTATION: usize = 4000;
const LONGEST_MARKER: usize = 80;
/// `[1-3]` cites three passages, but `[1990-2020]` is not thirty.
const LONGEST_RANGE: usize = 20;

/// A sentence, or the part of one that a run of citations follows.
#[derive(Default)]
pub(super) struct Claim<'a> {
    /// Without citations, and without the bullet or number of a list item.
    pub text: String,
    pub quotations: Vec<&'a str>,
    pub cited: Vec<usize>,
}

enum Mark<'a> {
    Quotation(&'a str),
    Citation(Vec<usize>),
}

pub(super) fn claims(answer: &str) -> Vec<Claim<'_>> {
    let marks = marks(answer);
    let starts = sentence_starts(answer, &marks);
    let mut marks = marks.into_iter().peekable();
    let mut claims = Vec::new();
    for (&start, &end) in starts.iter().zip(starts.iter().skip(1).chain([&answer.len()])) {
        let mut sentence = vec![Claim::default()];
        let mut at = start + bullet(&answer[start..end]);
        while let Some((bytes, mark)) = marks.next_if(|(bytes, _)| bytes.start < end) {
            let (before, own) = (&answer[at..bytes.start], &answer[bytes.clone()]);
            at = bytes.end;
            match mark {
                Mark::Quotation(quotation) => {
                    push_text(&mut sentence, before);
                    push_text(&mut sentence, own).quotations.push(quotation);
                }
                Mark::Citation(numbers) => {
                    push_text(&mut sentence, before.trim_end()).cited.extend(numbers);
                }
            }
        }
        push_text(&mut sentence, &answer[at.min(end)..end]);
        // What follows the last citation is its claim too: "By [1], it is 16 weeks."
        if let Some(rest) = sentence.pop_if(|last| last.cited.is_empty()) {
            match sentence.last_mut() {
                Some(cited) => {
                    cited.text += &rest.text;
                    cited.quotations.extend(rest.quotations);
                }
                None => sentence.extend(has_words(&rest.text).then_some(rest)),
            }
        }
        claims.append(&mut sentence);
    }
    for claim in &mut claims {
        claim.text = claim.text.trim().trim_start_matches([',', ';', ' ']).to_owned();
        claim.cited.sort_unstable();
        claim.cited.dedup();
    }
    claims
}

/// Words after a citation start the next claim. Gives the claim that got the text.
fn push_text<'s, 'a>(sentence: &'s mut Vec<Claim<'a>>, text: &str) -> &'s mut Claim<'a> {
    if has_words(text) && sentence.last().is_some_and(|last| !last.cited.is_empty()) {
        sentence.push(Claim::default());
    }
    let last = sentence.last_mut().expect("a sentence starts with a claim");
    last.text += text;
    last
}

fn has_words(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
}

/// The length of the `- ` or `2. ` that a list item starts with.
fn bullet(sentence: &str) -> usize {
    let Some((first, _)) = sentence.split_once(' ') else { return 0 };
    let is_ordinal = first.strip_suffix(['.', ')']).is_some_and(|it| it.parse::<u8>().is_ok());
    if is_ordinal || matches!(first, "-" | "*") { first.len() } else { 0 }
}

/// No sentence ends inside a quotation, and a citation after a full stop belongs before it.
fn sentence_starts(answer: &str, marks: &[(Range<usize>, Mark<'_>)]) -> Vec<usize> {
    let mut masked = String::with_capacity(answer.len());
    for (bytes, mark) in marks {
        masked += &answer[masked.len()..bytes.start];
        let starts_line = masked.is_empty() || masked.ends_with('\n');
        let (filler, end) = match mark {
            Mark::Citation(_) if starts_line && precedes_words(&answer[bytes.end..]) => ("x", ""),
            Mark::Citation(_) => (" ", ""),
            Mark::Quotation(text) if text.ends_with(['.', '!', '?']) => ("x", "."),
            Mark::Quotation(_) => ("x", ""),
        };
        masked += &filler.repeat(bytes.len() - end.len());
        masked += end;
    }
    masked += &answer[masked.len()..];
    let sentences = plait_text::sentences(&masked).into_iter().map(|bytes| bytes.start);
    [0].into_iter().chain(sentences.skip(1)).collect()
}

fn precedes_words(rest: &str) -> bool {
    rest.chars().take_while(|&c| c != '\n').any(char::is_alphabetic)
}

/// The quotations and citations, in order. Brackets inside a quotation cite nothing.
fn marks(answer: &str) -> Vec<(Range<usize>, Mark<'_>)> {
    let (mut found, mut at, mut follows_word) = (Vec::new(), 0, false);
    while let Some(next) = answer[at..].chars().next() {
        let rest = &answer[at..];
        let mark = citation(rest).or_else(|| quotation(rest, follows_word));
        let length = mark.as_ref().map_or(next.len_utf8(), |(length, _)| *length);
        found.extend(mark.map(|(_, mark)| (at..at + length, mark)));
        (at, follows_word) = (at + length, is_spaced_script(next));
    }
    found
}

/// Whether a quotation mark that touches this character is an apostrophe or an inch mark.
fn is_spaced_script(c: char) -> bool {
    c.is_alphanumeric() && !plait_text::is_unspaced(c)
}

fn quotation(text: &str, follows_word: bool) -> Option<(usize, Mark<'_>)> {
    let (open, closers) =
        QUOTES.iter().find(|(open, _)| !follows_word && text.starts_with(open))?;
    let rest = &text[open.len()..text.floor_char_boundary(LONGEST_QUOTATION)];
    let is_fence = *open == "```";
    let rest = if is_fence { rest } else { rest.split("\n\n").next()? };
    let ends = closers.iter().filter_map(|close| {
        let is_apostrophe = |at: usize| {
            matches!(*close, "'" | "’") && rest[at + close.len()..].starts_with(is_spaced_script)
        };
        rest.match_indices(close).find(|&(at, _)| !is_apostrophe(at))
    });
    let (end, close) = ends.min()?;
    // A fence's first line names the language.
    let fenced = rest[..end].split_once('\n').filter(|_| is_fence);
    let quoted = fenced.map_or(&rest[..end], |(_, code)| code);
    Some((open.len() + end + close.len(), Mark::Quotation(quoted)))
}

/// `[1]`, `[1, 2]`, `[1-3]`, `[^1]`, `[Passage 1]` or `【1】`.
fn citation(text: &str) -> Option<(usize, Mark<'_>)> {
    let rest = text.strip_prefix(['[', '【'])?;
    let (list, _) = rest[..rest.floor_char_boundary(LONGEST_MARKER)].split_once([']', '】'])?;
    let number = |item: &str| {
        let item = item.to_lowercase();
        let labels = ["passage", "source", "^"];
        let label = labels.iter().find_map(|label| item.trim().strip_prefix(label));
        let digits = label.unwrap_or(&item).trim();
        let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        is_number.then(|| digits.parse().unwrap_or(usize::MAX))
    };
    let mut numbers = Vec::new();
    for item in list.split([',', ';', '，']) {
        let (first, last) = item.split_once(['-', '–']).unwrap_or((item, item));
        let (first, last): (usize, usize) = (number(first)?, number(last)?);
        match last.checked_sub(first) {
            Some(..=LONGEST_RANGE) => numbers.extend(first..=last),
            _ => numbers.extend([first, last]),
        }
    }
    let end = text.len() - rest.len() + list.len();
    Some((text.ceil_char_boundary(end + 1), Mark::Citation(numbers)))
}
