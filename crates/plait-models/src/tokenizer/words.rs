//! The stages of a tokenizer that come before its vocabulary.

use std::borrow::Cow;

use serde_json::{Map, Value, json};
use tokenizers::piece_normalizers::{Metaspace, PrependScheme, WhitespaceMatch};
use tokenizers::pipeline::{
    PieceNormalizer, PostProcessor, PreTokenize, PreTokenizerScratch, Segment,
    SpecialSegmentIterator, normalize_all,
};

pub(super) enum Word<'a> {
    /// A token such as `[SEP]`, which is matched whole.
    Added(u32),
    Text(&'a str),
}

/// Finds added tokens, normalizes the text between them and cuts it into words.
pub(super) struct WordSplitter(tokenizers::Tokenizer);

impl WordSplitter {
    /// Gives a canonical `tokenizer.json` a vocabulary of its added tokens alone, under their ids.
    pub fn describe(mut tokenizer: Value) -> String {
        let added = tokenizer["added_tokens"].as_array().into_iter().flatten();
        let entry =
            |token: &Value| Some((token["content"].as_str()?.to_owned(), token["id"].clone()));
        let vocabulary: Map<String, Value> = added.filter_map(entry).collect();
        tokenizer["model"] = json!({"type": "WordLevel", "vocab": vocabulary, "unk_token": ""});
        for unused in ["decoder", "padding", "truncation"] {
            tokenizer[unused] = Value::Null;
        }
        tokenizer.to_string()
    }

    pub fn new(description: &str) -> tokenizers::Result<Self> {
        tokenizers::from_json(description).map(Self)
    }

    pub fn templates(&self) -> &PostProcessor {
        self.0.get_post_processor()
    }

    pub fn split(&self, text: &str, mut visit: impl FnMut(Word)) -> tokenizers::Result<()> {
        let added = self.0.get_added_vocabulary();
        let (mut scratch, mut spans) = (PreTokenizerScratch::default(), Vec::new());
        // Some added tokens are matched in the text as written, and some once it is normalized.
        for segment in SpecialSegmentIterator::new(text, added, false, false) {
            let (normalized, offset) = match segment {
                Segment::SpecialToken(id) => {
                    visit(Word::Added(id));
                    continue;
                }
                Segment::Text { text, input_offset } => {
                    (normalize_all(self.0.get_normalizers(), text)?, input_offset)
                }
            };
            for segment in SpecialSegmentIterator::new(&normalized, added, true, false) {
                match segment {
                    Segment::SpecialToken(id) => visit(Word::Added(id)),
                    Segment::Text { text, input_offset } => {
                        let piece = self.mark_spaces(text, offset + input_offset == 0)?;
                        spans.clear();
                        self.0.get_pre_tokenizer().pre_tokenize(
                            &piece,
                            &mut scratch,
                            &mut spans,
                        )?;
                        spans.iter().for_each(|span| visit(Word::Text(&piece[span.range()])));
                    }
                }
            }
        }
        Ok(())
    }

    /// The library reads this stage's settings, but does not let it be run alone.
    fn mark_spaces<'a>(&self, piece: &'a str, first: bool) -> tokenizers::Result<Cow<'a, str>> {
        Ok(match self.0.get_piece_normalizer() {
            None => piece.into(),
            Some(PieceNormalizer::Metaspace(marks)) => metaspace(marks, piece, first).into(),
            Some(PieceNormalizer::PrefixSpace(_)) if piece.starts_with(' ') => piece.into(),
            Some(PieceNormalizer::PrefixSpace(_)) => format!(" {piece}").into(),
            Some(other) => return Err(format!("{other:?} is not supported").into()),
        })
    }
}

/// Writes SentencePiece's mark where words begin.
fn metaspace(marks: &Metaspace, piece: &str, first: bool) -> String {
    let mark = marks.delimiter();
    let mut marked = String::with_capacity(piece.len() * 2);
    if marks.whitespace_match() == WhitespaceMatch::AnyUnicode {
        for word in piece.split_whitespace() {
            marked.push(mark);
            marked.push_str(word.strip_prefix(mark).unwrap_or(word));
        }
        return marked;
    }
    let prepend = marks.prepend() == PrependScheme::Always
        || (marks.prepend() == PrependScheme::First && first);
    if prepend && !piece.is_empty() && !piece.starts_with([' ', mark]) {
        marked.push(mark);
    }
    marked.extend(piece.chars().map(|letter| if letter == ' ' { mark } else { letter }));
    marked
}
