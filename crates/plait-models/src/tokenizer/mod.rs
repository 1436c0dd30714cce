//! Text to token ids, equal to Hugging Face's.
//!
//! The `tokenizers` library normalizes text and cuts it into words. Looking words up is done here,
//! in mapped tables, because the library needs about a second to build its own for a large
//! vocabulary.

mod bpe;
mod table;
mod unigram;
mod wordpiece;
mod words;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokenizers::pipeline::Template;

use self::bpe::Bpe;
use self::unigram::Unigram;
use self::wordpiece::WordPiece;
use self::words::{Word, WordSplitter};
use crate::error::{Problem, Result, require};
use crate::pack::{Pack, PackWriter};
use crate::source::{Source, TOKENIZER};

/// Cutting a text can change the tokens of the word it cuts, but not this many tokens before.
const CUT_MARGIN: usize = 128;
/// Generous for real text, so that the first guess at how much to read is nearly always enough.
const BYTES_PER_TOKEN: usize = 8;

/// A token, and which text of a pair it belongs to.
#[derive(Clone, Copy)]
pub(crate) struct Token {
    pub id: u32,
    pub segment: u8,
}

/// What the encoder reads: one text or a pair, with its special tokens.
pub(crate) struct Sequence {
    pub tokens: Vec<Token>,
    pub truncated: bool,
}

#[derive(Clone, Serialize, Deserialize)]
enum Subwords {
    Bpe(Bpe),
    Unigram(Unigram),
    WordPiece(WordPiece),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PackedTokenizer {
    /// `tokenizer.json` without its vocabulary.
    splitter: String,
    subwords: Subwords,
    id_count: usize,
}

impl PackedTokenizer {
    pub fn pack(source: &Source, writer: &mut PackWriter) -> Result<Self> {
        let path = source.path(TOKENIZER);
        let damaged = |cause| Problem::damaged(&path, cause);
        let mut json: Value = source.json(TOKENIZER)?;
        tokenizers::canonicalize_value(&mut json).map_err(unsupported)?;
        let model = json["model"].take();
        require(model["byte_fallback"] != true, "a tokenizer with byte fallback")?;
        let subwords = match model["type"].as_str().unwrap_or("unnamed") {
            "BPE" => Subwords::Bpe(Bpe::pack(
                Deserialize::deserialize(&model).map_err(damaged)?,
                writer,
            )?),
            "Unigram" => Subwords::Unigram(Unigram::pack(
                Deserialize::deserialize(&model).map_err(damaged)?,
                writer,
            )?),
            "WordPiece" => Subwords::WordPiece(WordPiece::pack(
                Deserialize::deserialize(&model).map_err(damaged)?,
                writer,
            )?),
            other => return Err(Problem::Unsupported(format!("a {other} tokenizer"))),
        };
        let added = json["added_tokens"].as_array().into_iter().flatten().map(|token| &token["id"]);
        let named =
            model["vocab"].as_object().into_iter().flat_map(|vocabulary| vocabulary.values());
        let listed = model["vocab"].as_array().map_or(0, Vec::len);
        let id_count = added
            .chain(named)
            .filter_map(Value::as_u64)
            .fold(listed, |count, id| count.max(id as usize + 1));
        Ok(Self { splitter: WordSplitter::describe(json), subwords, id_count })
    }

    /// One more than the highest id.
    pub fn id_count(&self) -> usize {
        self.id_count
    }
}

fn unsupported(cause: impl std::fmt::Display) -> Problem {
    Problem::Unsupported(format!("its tokenizer ({cause})"))
}

pub(crate) struct Tokenizer {
    splitter: WordSplitter,
    subwords: Subwords,
    lowercase: bool,
}

impl Tokenizer {
    pub fn new(packed: &PackedTokenizer, lowercase: bool) -> Result<Self> {
        let splitter = WordSplitter::new(&packed.splitter).map_err(unsupported)?;
        require(
            splitter.templates().single().n_special() > 0,
            "a tokenizer that adds no special token",
        )?;
        Ok(Self { splitter, subwords: packed.subwords.clone(), lowercase })
    }

    /// The ids of all of `text`, without special tokens.
    pub fn encode(&self, pack: &Pack, text: &str) -> Result<Vec<u32>> {
        let lowered = self.lowercase.then(|| text.to_lowercase());
        let mut ids = Vec::with_capacity(text.len() / 4);
        let split = self.splitter.split(lowered.as_deref().unwrap_or(text), |word| match word {
            Word::Added(id) => ids.push(id),
            Word::Text(word) => match &self.subwords {
                Subwords::Bpe(model) => model.encode(pack, word, &mut ids),
                Subwords::Unigram(model) => model.encode(pack, word, &mut ids),
                Subwords::WordPiece(model) => model.encode(pack, word, &mut ids),
            },
        });
        split.map(|()| ids).map_err(Problem::Tokenize)
    }

    /// The ids of `prefix` and `text`: all of them, or else more than `wanted`. The rest of a long
    /// text is never read.
    pub fn encode_start(
        &self,
        pack: &Pack,
        prefix: &str,
        text: &str,
        wanted: usize,
    ) -> Result<Vec<u32>> {
        let mut bytes = (wanted + CUT_MARGIN) * BYTES_PER_TOKEN;
        loop {
            let start = &text[..text.floor_char_boundary(bytes)];
            let ids = self.encode(pack, &[prefix, start].concat())?;
            if start.len() == text.len() || ids.len() > wanted + CUT_MARGIN {
                return Ok(ids);
            }
            bytes = bytes.saturating_mul(4);
        }
    }

    /// One text, cut to `length` tokens in all.
    pub fn single(&self, pack: &Pack, prefix: &str, text: &str, length: usize) -> Result<Sequence> {
        let template = self.splitter.templates().single();
        let room = length - template.n_special();
        let ids = self.encode_start(pack, prefix, text, room)?;
        Ok(Sequence {
            tokens: fill(template, &ids[..ids.len().min(room)], &[]),
            truncated: ids.len() > room,
        })
    }

    /// Two texts, cut to `length` tokens in all. The longer one gives way first.
    pub fn pair(&self, first: &[u32], second: &[u32], length: usize) -> Sequence {
        let room = length - self.specials_in_pair();
        let half = if first.len() > second.len() { room.div_ceil(2) } else { room / 2 };
        let first_kept = first.len().min(half.max(room.saturating_sub(second.len())));
        let second_kept = second.len().min(room - first_kept);
        Sequence {
            tokens: fill(
                self.splitter.templates().pair(),
                &first[..first_kept],
                &second[..second_kept],
            ),
            truncated: first.len() + second.len() > room,
        }
    }

    pub fn specials_in_pair(&self) -> usize {
        let templates = self.splitter.templates();
        templates.pair().n_special().max(templates.single().n_special())
    }
}

fn fill(template: &Template, first: &[u32], second: &[u32]) -> Vec<Token> {
    let special = |&(token, segment): &(tokenizers::Token, u8)| Token { id: token.into(), segment };
    let mut tokens: Vec<Token> = template.prefix.iter().map(special).collect();
    tokens.extend(first.iter().map(|&id| Token { id, segment: template.a_type_id }));
    tokens.extend(template.infix.iter().map(special));
    tokens.extend(second.iter().map(|&id| Token { id, segment: template.b_type_id.unwrap_or(0) }));
    tokens.extend(template.suffix.iter().map(special));
    tokens
}
