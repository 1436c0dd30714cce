//! Reading a run.

use std::path::{Path, PathBuf};

use compact_str::CompactString;
use plait_core::fusion::Scored;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::source::Source;
use crate::{FileHash, Problem, Result};

/// Documents with their scores, best first.
pub(crate) type Ranking = Vec<Scored<CompactString>>;

/// What an engine returned for each question.
#[derive(Clone, Debug)]
pub struct Run {
    /// The file that it was read from.
    pub file: FileHash,
    /// The first line that names a document which its question already has.
    pub repeat: Option<Problem>,
    rankings: Vec<(CompactString, Ranking)>,
    positions: FxHashMap<CompactString, usize>,
}

impl Run {
    /// Reads lines of `QUESTION Q0 DOCUMENT RANK SCORE TAG`. As in trec_eval, the rank is ignored:
    /// documents are ordered by score, then by id, both descending.
    pub fn read(path: &Path) -> Result<Self> {
        let source = Source::read(path)?;
        let mut rankings: Vec<(CompactString, Ranking)> = Vec::new();
        let mut positions = FxHashMap::default();
        let mut current = 0;
        for row in rows(&source) {
            let Row { question, document, score, .. } = row?;
            // A question's lines usually stand together, which saves looking it up.
            if rankings.get(current).is_none_or(|(id, _)| id != question) {
                current = *positions.entry(question.into()).or_insert_with(|| {
                    rankings.push((question.into(), Vec::new()));
                    rankings.len() - 1
                });
            }
            rankings[current].1.push(Scored { item: document.into(), score });
        }
        let mut repeats = false;
        let mut seen = FxHashSet::default();
        for (_, ranking) in &mut rankings {
            ranking.sort_unstable_by(|a, b| {
                b.score.total_cmp(&a.score).then_with(|| b.item.cmp(&a.item))
            });
            seen.clear();
            repeats |= !ranking.iter().all(|entry| seen.insert(entry.item.as_str()));
        }
        let repeat = repeats.then(|| first_repeat(&source)).flatten();
        Ok(Self { file: source.hash, repeat, rankings, positions })
    }

    /// Reads several runs at once.
    pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let runs: Vec<_> = paths.par_iter().map(|path| Self::read(path)).collect();
        runs.into_iter().collect()
    }

    /// The ids of its questions, in the file's order.
    pub fn questions(&self) -> impl Iterator<Item = &str> {
        self.rankings.iter().map(|(id, _)| id.as_str())
    }

    pub(crate) fn ranking(&self, question: &str) -> &[Scored<CompactString>] {
        self.positions.get(question).map_or(&[], |&at| &self.rankings[at].1)
    }

    /// trec_eval holds scores in single precision, so more of them tie.
    pub(crate) fn as_trec_eval_ranks(&self, question: &str) -> Vec<&Scored<CompactString>> {
        let mut ranking: Vec<_> = self.ranking(question).iter().collect();
        for tie in ranking.chunk_by_mut(|a, b| a.score as f32 == b.score as f32) {
            tie.sort_unstable_by(|a, b| b.item.cmp(&a.item));
        }
        ranking
    }
}

struct Row<'a> {
    line: usize,
    question: &'a str,
    document: &'a str,
    score: f64,
}

fn rows(source: &Source) -> impl Iterator<Item = Result<Row<'_>, Problem>> {
    source.lines().filter(|(_, text)| !text.trim_start().starts_with('#')).map(|(line, text)| {
        let mut cells = text.split_ascii_whitespace();
        let is_number = |cell: &str| cell.parse::<f64>().is_ok();
        let (question, document, score) = match std::array::from_fn(|_| cells.next()) {
            // trec_eval ignores what follows the tag, and so misreads an id that holds a space.
            [Some(question), _, Some(document), Some(rank), Some(score), Some(tag), more]
                if more.is_none() || (is_number(rank) && !is_number(tag)) =>
            {
                (question, document, score)
            }
            _ => {
                return Err(source.place(line).problem(
                    "this is not a line of a run; write `QUESTION Q0 DOCUMENT RANK SCORE TAG`, \
                     with %20 for a space in an id",
                ));
            }
        };
        match score.parse::<f64>() {
            // Adding zero turns -0 into 0, so that the two tie.
            Ok(score) if score.is_finite() => {
                Ok(Row { line, question, document, score: score + 0.0 })
            }
            _ => Err(source
                .place(line)
                .problem(format!("the score is {score:?}; write a number, such as 0.75"))),
        }
    })
}

fn first_repeat(source: &Source) -> Option<Problem> {
    let mut lines = FxHashMap::default();
    rows(source).flatten().find_map(|Row { line, question, document, .. }| {
        let first = lines.insert((question, document), line)?;
        Some(source.place(line).problem(format!(
            "the question {question:?} already has {document:?} on line {first}; keep one of them"
        )))
    })
}
