//! BERT's subwords: the longest known piece, again and again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::table::Table;
use super::unsupported;
use crate::error::Result;
use crate::pack::{Pack, PackWriter};

#[derive(Deserialize)]
pub(super) struct Config<'a> {
    #[serde(borrow)]
    vocab: BTreeMap<&'a str, u32>,
    unk_token: &'a str,
    continuing_subword_prefix: &'a str,
    max_input_chars_per_word: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct WordPiece {
    openings: Table,
    /// The pieces that go on with a word, without their `##`.
    continuations: Table,
    unknown: u32,
    longest_word: usize,
}

impl WordPiece {
    pub fn pack(config: Config, writer: &mut PackWriter) -> Result<Self> {
        let unknown = config.vocab.get(config.unk_token).copied();
        let pieces: Vec<_> = config.vocab.into_iter().collect();
        let continuations: Vec<_> = pieces
            .iter()
            .filter_map(|(piece, id)| {
                Some((piece.strip_prefix(config.continuing_subword_prefix)?, *id))
            })
            .collect();
        Ok(Self {
            openings: Table::pack(&pieces, writer)?,
            continuations: Table::pack(&continuations, writer)?,
            unknown: unknown.ok_or_else(|| unsupported("it has no unknown token"))?,
            longest_word: config.max_input_chars_per_word,
        })
    }

    pub fn encode(&self, pack: &Pack, word: &str, ids: &mut Vec<u32>) {
        let start = ids.len();
        let too_long =
            word.len() > self.longest_word && word.chars().nth(self.longest_word).is_some();
        if too_long || self.push_pieces(pack, word.as_bytes(), ids).is_none() {
            ids.truncate(start);
            ids.push(self.unknown);
        }
    }

    fn push_pieces(&self, pack: &Pack, mut rest: &[u8], ids: &mut Vec<u32>) -> Option<()> {
        let mut table = &self.openings;
        while !rest.is_empty() {
            let mut lengths = (1..=rest.len().min(table.longest_key())).rev();
            let (length, id) =
                lengths.find_map(|length| Some((length, table.get(pack, &rest[..length])?)))?;
            ids.push(id);
            (rest, table) = (&rest[length..], &self.continuations);
        }
        Some(())
    }
}
