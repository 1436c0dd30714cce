//! ModernBERT's subwords: a word's bytes, merged pair by pair in a learnt order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use serde::{Deserialize, Serialize};

use super::table::Table;
use super::unsupported;
use crate::error::{Result, require};
use crate::pack::{Pack, PackWriter, Section};

#[derive(Deserialize)]
pub(super) struct Config<'a> {
    #[serde(borrow)]
    vocab: HashMap<&'a str, u32>,
    merges: Vec<(&'a str, &'a str)>,
    byte_level: bool,
    #[serde(default)]
    ignore_merges: bool,
    dropout: Option<f32>,
    unk_token: Option<&'a str>,
    continuing_subword_prefix: Option<&'a str>,
    end_of_word_suffix: Option<&'a str>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Bpe {
    pieces: Table,
    /// From two ids to the rank of their merge.
    ranks: Table,
    /// The id that each merge makes, by rank.
    products: Section<u32>,
    /// Whether a word that is in the vocabulary is taken as it is.
    whole_words: bool,
}

/// A piece of a word, in a linked list. One that was merged into its left neighbour has no id.
#[derive(Clone, Copy)]
struct Symbol {
    id: Option<u32>,
    previous: usize,
    next: usize,
}

impl Bpe {
    pub fn pack(config: Config, writer: &mut PackWriter) -> Result<Self> {
        let extras =
            [config.unk_token, config.continuing_subword_prefix, config.end_of_word_suffix];
        let plain = extras.iter().flatten().all(|extra| extra.is_empty())
            && config.dropout.unwrap_or(0.0) == 0.0;
        require(config.byte_level && plain, "a BPE tokenizer that is not plain byte-level")?;

        let alphabet = byte_alphabet();
        let bytes_of = |piece: &str| {
            piece.chars().map(|letter| alphabet.get(&letter).copied()).collect::<Option<Vec<u8>>>()
        };
        let pieces: Vec<_> =
            config.vocab.iter().filter_map(|(piece, id)| Some((bytes_of(piece)?, *id))).collect();

        let id = |piece: &str| {
            let id = config.vocab.get(piece).copied();
            id.ok_or_else(|| unsupported(format_args!("it merges the unknown token {piece:?}")))
        };
        let (mut ranks, mut products) = (Vec::new(), Vec::new());
        for (&(left, right), rank) in config.merges.iter().zip(0..) {
            ranks.push((pair_key(id(left)?, id(right)?), rank));
            products.push(id(&[left, right].concat())?);
        }
        Ok(Self {
            pieces: Table::pack(&pieces, writer)?,
            ranks: Table::pack(&ranks, writer)?,
            products: writer.push(&products)?,
            whole_words: config.ignore_merges,
        })
    }

    pub fn encode(&self, pack: &Pack, word: &str, ids: &mut Vec<u32>) {
        if self.whole_words
            && let Some(id) = self.pieces.get(pack, word.as_bytes())
        {
            return ids.push(id);
        }
        let bytes = word.bytes().filter_map(|byte| self.pieces.get(pack, &[byte]));
        let mut symbols = Vec::with_capacity(word.len());
        symbols.extend(bytes.enumerate().map(|(at, id)| Symbol {
            id: Some(id),
            previous: at.wrapping_sub(1),
            next: at + 1,
        }));
        self.merge(pack, &mut symbols);
        ids.extend(symbols.iter().filter_map(|symbol| symbol.id));
    }

    /// A heap keeps a very long word from costing the square of its length.
    fn merge(&self, pack: &Pack, symbols: &mut [Symbol]) {
        let candidate = |symbols: &[Symbol], at: usize| {
            let left = symbols.get(at)?;
            let pair = pair_key(left.id?, symbols.get(left.next)?.id?);
            Some(Reverse((self.ranks.get(pack, &pair)?, at)))
        };
        let mut queue = BinaryHeap::with_capacity(symbols.len() * 2);
        queue.extend((0..symbols.len()).filter_map(|at| candidate(symbols, at)));
        while let Some(entry @ Reverse((rank, at))) = queue.pop() {
            if candidate(symbols, at) != Some(entry) {
                continue;
            }
            let right = symbols[at].next;
            let after = symbols[right].next;
            symbols[right].id = None;
            symbols[at].id = Some(pack.get(self.products)[rank as usize]);
            symbols[at].next = after;
            if let Some(symbol) = symbols.get_mut(after) {
                symbol.previous = at;
            }
            queue.extend(
                [symbols[at].previous, at].into_iter().filter_map(|at| candidate(symbols, at)),
            );
        }
    }
}

fn pair_key(left: u32, right: u32) -> [u8; 8] {
    (u64::from(left) << 32 | u64::from(right)).to_le_bytes()
}

/// Vocabularies spell a printable byte as itself, and the others as the letters from U+0100 on.
fn byte_alphabet() -> HashMap<char, u8> {
    let (printable, others): (Vec<u8>, Vec<u8>) =
        (0..=u8::MAX).partition(|byte| matches!(byte, b'!'..=b'~' | 0xA1..=0xAC | 0xAE..=0xFF));
    printable
        .into_iter()
        .map(|byte| (char::from(byte), byte))
        .chain(('\u{100}'..).zip(others))
        .collect()
}
