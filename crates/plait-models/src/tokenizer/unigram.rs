//! XLM-R's subwords: the most probable way to cut a word into known pieces.

use serde::{Deserialize, Serialize};

use super::table::Table;
use crate::error::{Result, require};
use crate::pack::{Pack, PackWriter, Section};

/// How far below the rarest piece SentencePiece scores an unknown letter.
const UNKNOWN_PENALTY: f64 = 10.0;

#[derive(Deserialize)]
pub(super) struct Config<'a> {
    #[serde(borrow)]
    vocab: Vec<(&'a str, f64)>,
    unk_id: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Unigram {
    pieces: Table,
    scores: Section<f64>,
    unknown: u32,
    unknown_score: f64,
}

/// The last piece of the best cut that ends at some byte.
#[derive(Clone, Copy)]
struct Step {
    score: f64,
    start: usize,
    id: u32,
}

impl Unigram {
    pub fn pack(config: Config, writer: &mut PackWriter) -> Result<Self> {
        require(
            (config.unk_id as usize) < config.vocab.len(),
            "a tokenizer without an unknown token",
        )?;
        let pieces: Vec<_> = config.vocab.iter().map(|(piece, _)| piece).zip(0..).collect();
        let scores: Vec<f64> = config.vocab.iter().map(|(_, score)| *score).collect();
        Ok(Self {
            pieces: Table::pack(&pieces, writer)?,
            scores: writer.push(&scores)?,
            unknown: config.unk_id,
            unknown_score: scores.iter().copied().fold(f64::MAX, f64::min) - UNKNOWN_PENALTY,
        })
    }

    pub fn encode(&self, pack: &Pack, word: &str, ids: &mut Vec<u32>) {
        let best = self.best_steps(pack, word);
        let (first, mut end) = (ids.len(), word.len());
        while end > 0 {
            let Step { start, id, .. } = best[end];
            // A run of unknown letters is one token.
            if id != self.unknown || ids[first..].last() != Some(&id) {
                ids.push(id);
            }
            end = start;
        }
        ids[first..].reverse();
    }

    fn best_steps(&self, pack: &Pack, word: &str) -> Vec<Step> {
        let scores = pack.get(self.scores);
        let mut best =
            vec![Step { score: f64::NEG_INFINITY, start: 0, id: self.unknown }; word.len() + 1];
        best[0].score = 0.0;
        for (start, letter) in word.char_indices() {
            let letter_end = start + letter.len_utf8();
            let last_end = word.len().min(start + self.pieces.longest_key()).max(letter_end);
            for end in (letter_end..=last_end).filter(|&end| word.is_char_boundary(end)) {
                let (id, score) = match self.pieces.get(pack, &word.as_bytes()[start..end]) {
                    Some(id) => (id, scores[id as usize]),
                    None if end == letter_end => (self.unknown, self.unknown_score),
                    None => continue,
                };
                let score = best[start].score + score;
                if score > best[end].score {
                    best[end] = Step { score, start, id };
                }
            }
        }
        best
    }
}
