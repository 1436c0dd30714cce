//! Where documents are cut.

use std::sync::atomic::{AtomicUsize, Ordering};

use plait_core::document::{Chunk, Document, Format, PassageText};
use plait_core::model::TokenCounter;
use plait_text::{ChunkOptions, chunk, whole};
use proptest::prelude::*;

use crate::support::{awkward_text, seeded};

/// Counts a token for every four bytes of a word, and remembers how much it has read.
struct Counter {
    limit: usize,
    bytes_read: AtomicUsize,
}

impl Counter {
    fn new(limit: usize) -> Self {
        Self { limit, bytes_read: AtomicUsize::new(0) }
    }
}

impl TokenCounter for Counter {
    fn count_tokens(&self, text: &str) -> usize {
        self.bytes_read.fetch_add(text.len(), Ordering::Relaxed);
        text.split(' ').map(|word| word.len().div_ceil(4)).sum()
    }

    fn max_tokens(&self) -> usize {
        self.limit
    }
}

fn markdown(text: &str) -> Document {
    Document { format: Format::Markdown, ..Document::new("doc", text) }
}

/// The heading and text of each chunk.
fn pieces(document: &Document, tokens: usize) -> Vec<(String, String)> {
    let chunks = chunk(document, None, ChunkOptions { tokens, overlap: 0 });
    chunks.into_iter().map(|c| (c.heading, document.text[c.bytes].to_owned())).collect()
}

fn assert_pieces(document: &Document, expected: &[(&str, &str)]) {
    let expected: Vec<_> = expected.iter().map(|&(a, b)| (a.to_owned(), b.to_owned())).collect();
    assert_eq!(pieces(document, 100), expected);
}

fn sentences(count: usize) -> Vec<String> {
    (0..count).map(|n| format!("Sentence {n} says what number {} means.", n * n)).collect()
}

#[test]
fn headings_start_chunks_and_front_matter_is_left_out() {
    let text = "---\nlang: en\n---\n# Guide\n## Setup\nOne.\n\n```sh\n# install\n```\n\
        ### On `Linux`\nTwo.\n\nUse\n---\nThree.\n";
    let document = Document { title: Some("Guide".into()), ..markdown(text) };
    assert_pieces(
        &document,
        &[
            ("Setup", "# Guide\n## Setup\nOne.\n\n```sh\n# install\n```"),
            ("Setup > On Linux", "### On `Linux`\nTwo."),
            ("Use", "Use\n---\nThree."),
        ],
    );
    assert_eq!(whole(&document).unwrap().bytes, 17..text.len() - 1);
}

#[test]
fn plain_text_has_underlined_headings() {
    let text = "=====\nGuide\n=====\n\nOne.\n\n.. _setup:\n\nSetup\n=====\n\nTwo.\n\n-----\n\n\
        Linux\n-----\nThree.\n\nUse\n===\n# Four.";
    assert_pieces(
        &Document::new("doc", text),
        &[
            ("Guide", "=====\nGuide\n=====\n\nOne."),
            ("Guide > Setup", ".. _setup:\n\nSetup\n=====\n\nTwo.\n\n-----"),
            ("Guide > Setup > Linux", "Linux\n-----\nThree."),
            ("Guide > Use", "Use\n===\n# Four."),
        ],
    );
}

#[test]
fn a_heading_loses_its_restructuredtext_roles() {
    let text = ":mod:`csv` and :py:func:`~open`\n===============================\n\nRows.";
    assert_pieces(&Document::new("doc", text), &[("csv and open", text)]);
}

#[test]
fn a_heading_may_follow_a_long_table_without_a_blank_line() {
    let text = format!("+--+\n{}=====\nNext\n=====\nEnd.", "| one row |\n".repeat(400));
    let chunks = chunk(&Document::new("doc", &text), None, ChunkOptions::default());
    assert_eq!(&text[chunks.last().unwrap().bytes.clone()], "=====\nNext\n=====\nEnd.");
}

#[test]
fn a_blank_document_has_no_chunks() {
    for text in ["", " \r\n\t", "---\ntitle: Empty\n---\n\n"] {
        assert_eq!(whole(&markdown(text)), None);
        assert_pieces(&markdown(text), &[]);
    }
}

#[test]
fn cuts_fall_between_paragraphs_or_else_between_sentences() {
    let paragraphs: Vec<String> = sentences(60).chunks(3).map(|three| three.join(" ")).collect();
    let cut = pieces(&markdown(&paragraphs.join("\n\n")), 100);
    assert!(cut.len() > 1);
    assert_eq!(cut.iter().flat_map(|(_, text)| text.split("\n\n")).collect::<Vec<_>>(), paragraphs);

    for (text, stop) in [(sentences(60).join(" "), '.'), ("请重置您的密码。".repeat(99), '。')]
    {
        let cut = pieces(&markdown(&text), 100);
        assert!(cut.len() > 1 && cut.iter().all(|(_, text)| text.ends_with(stop)), "{cut:?}");
    }
}

#[test]
fn a_table_is_cut_between_rows_and_keeps_its_column_names() {
    let rows: String = (0..200).map(|n| format!("| P-{n} | Costs {n}. Ships soon. |\n")).collect();
    let text = format!("# Parts\n\n| Part | Price |\n|---|---|\n{rows}\nPrices include tax.");
    let mut cut = pieces(&markdown(&text), 100);
    assert_eq!(cut.pop(), Some(("Parts".into(), "Prices include tax.".into())));
    assert!(cut.len() > 10);
    for (heading, text) in cut {
        assert_eq!(heading, "Parts\nPart | Price");
        assert!(text.starts_with(['#', '|']) && text.ends_with("soon. |"), "{text}");
    }
}

#[test]
fn an_edit_leaves_most_chunks_as_they_were() {
    let original = sentences(1000);
    let before = pieces(&markdown(&original.join(" ")), 200);
    for place in (0..1000).step_by(97) {
        let mut edited = original.clone();
        edited.insert(place, "Here is a remark that somebody added later on.".into());
        let after = pieces(&markdown(&edited.join(" ")), 200);
        let changed = after.iter().filter(|piece| !before.contains(piece)).count();
        assert!(changed <= 3, "{changed} of {} chunks changed", after.len());
    }
}

#[test]
fn overlapping_chunks_of_a_repeated_sentence_keep_their_places() {
    let sentence = "The same thing happened again. ";
    let document = markdown(&sentence.repeat(50));
    let chunks =
        chunk(&document, Some(&Counter::new(512)), ChunkOptions { tokens: 60, overlap: 10 });
    assert_eq!(chunks[0].bytes.start, 0);
    assert_eq!(chunks.last().unwrap().bytes.end, document.text.len() - 1);
    for pair in chunks.windows(2) {
        assert_eq!(pair[1].bytes.start + sentence.len(), pair[0].bytes.end + 1);
    }
}

#[test]
fn a_huge_line_is_tokenised_only_a_few_times() {
    for text in ["a".repeat(1 << 20), "{\"key\":[1,2],\"b\":null},".repeat(50_000)] {
        let counter = Counter::new(256);
        let chunks = chunk(&Document::new("doc", &text), Some(&counter), ChunkOptions::default());
        assert!(chunks.iter().all(|chunk| chunk.bytes.len() <= 4 * 256));
        assert_eq!(chunks.iter().map(|chunk| chunk.bytes.len()).sum::<usize>(), text.len());
        assert!(counter.bytes_read.into_inner() <= 6 * text.len());
    }
}

#[test]
fn a_context_that_fills_the_model_leaves_passages_of_a_useful_size() {
    let context = Some("word ".repeat(300));
    let document = Document { context, ..markdown(&sentences(100).join(" ")) };
    let chunks = chunk(&document, Some(&Counter::new(256)), ChunkOptions::default());
    assert!(chunks.iter().all(|chunk| (100..=512).contains(&chunk.bytes.len())), "{chunks:?}");
}

fn documents() -> impl Strategy<Value = Document> {
    let formats = prop::sample::select(&[Format::Plain, Format::Markdown][..]);
    (awkward_text(), formats, prop::option::of(Just("A short title".to_owned())))
        .prop_map(|(text, format, title)| Document { format, title, ..Document::new("doc", text) })
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn chunks_fit_and_lose_nothing(
        document in documents(),
        limit in 16..80_usize,
        tokens in 0..100_usize,
        overlap in prop_oneof![Just(0), 0..100_usize],
    ) {
        let counter = Counter::new(limit);
        let all = whole(&document).unwrap_or_default().bytes;
        let mut covered = all.start;
        let options = ChunkOptions { tokens, overlap };
        for Chunk { bytes, heading } in chunk(&document, Some(&counter), options) {
            let (title, body) = (document.title.as_deref(), &document.text[bytes.clone()]);
            let passage =
                PassageText::new(title, None, &heading, body);
            prop_assert!(counter.count_tokens(&passage.joined()) <= limit);
            prop_assert!(!body.is_empty() && body == body.trim());
            prop_assert!(bytes.start >= covered || (overlap > 0 && bytes.start >= all.start));
            prop_assert!(bytes.end > covered);
            prop_assert_eq!(document.text[covered..bytes.start.max(covered)].trim(), "");
            covered = bytes.end;
        }
        prop_assert_eq!(covered, all.end);
    }

    #[test]
    fn crlf_gives_the_same_chunks(document in documents(), tokens in 1..60_usize) {
        let unix = Document { text: document.text.replace('\r', ""), ..document };
        let windows = Document { text: unix.text.replace('\n', "\r\n"), ..unix.clone() };
        let mut cut = pieces(&windows, tokens);
        cut.iter_mut().for_each(|(_, text)| text.retain(|c| c != '\r'));
        prop_assert_eq!(cut, pieces(&unix, tokens));
    }
}
