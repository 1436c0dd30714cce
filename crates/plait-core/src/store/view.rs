//! The callers' side of a store.

use super::Fetched;
use crate::Result;
use crate::access::Scope;
use crate::analysis::Term;
use crate::passage::{Candidate, Passage, PassageRef};

/// Holds documents, and shows each caller their part of them.
pub trait Store: Send + Sync {
    /// Runs `read` on the passages in `scope`, as they are at one moment after this call began.
    ///
    /// Before it returns, the store checks again that the caller may read each passage whose text
    /// `read` took. If access was withdrawn meanwhile, or the store had to repair itself, `read`
    /// runs again, and only the last run counts.
    fn read(&self, scope: Scope<'_>, read: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()>;

    /// The document or passage that `id` names. A forbidden id is answered like an unknown one.
    fn fetch(&self, id: &str, scope: Scope<'_>) -> Result<Option<Fetched>>;
}

/// One visible set. Every answer depends on the passages in it alone, and lists are best first,
/// with ties in the order of [`PassageRef`].
pub trait View {
    /// Announces the calls that follow, so that a store can answer them all at once, or start on
    /// the longest. It changes no answer.
    fn prepare(&self, _plan: &Plan<'_>) -> Result<()> {
        Ok(())
    }

    /// The `depth` passages with the highest sum over the clauses that they meet.
    fn lexical(&self, clauses: &[Clause<'_>], depth: usize) -> Result<LexicalMatches>;

    /// The `depth` passages nearest to `vector`, scored by cosine.
    fn dense(&self, vector: &[f32], depth: usize) -> Result<Vec<Candidate>>;

    /// For each term, the passages that hold it, in order; or `None` if more than `limit` do.
    fn holders(&self, terms: &[Term], limit: usize) -> Result<Vec<Option<Vec<PassageRef>>>>;

    /// A document's passages, in order. There are none if it is not visible.
    fn passages_of(&self, document: &str) -> Result<Vec<PassageRef>>;

    /// The text of a passage that this view named.
    fn passage(&self, passage: &PassageRef) -> Result<Passage>;
}

/// The arguments of the calls that a search may open with.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plan<'a> {
    /// Of each call of [`View::lexical`].
    pub lexical: &'a [(&'a [Clause<'a>], usize)],
    /// Of [`View::dense`].
    pub dense: Option<(&'a [f32], usize)>,
    /// Of [`View::holders`].
    pub holders: (&'a [Term], usize),
}

/// One summand of a lexical score: `bonus + weight * BM25`.
#[derive(Clone, Copy, Debug)]
pub struct Clause<'a> {
    /// Terms that count as one. No passage holds two of them.
    pub forms: &'a [Term],
    /// Multiplies the BM25 score.
    pub weight: f32,
    /// Earned by any passage that meets the clause.
    pub bonus: f32,
    /// Whether it counts towards coverage.
    pub is_word: bool,
}

/// What a lexical search found.
#[derive(Clone, Debug, Default)]
pub struct LexicalMatches {
    /// Best first.
    pub candidates: Vec<Candidate>,
    /// For each candidate, the share of the words' weight (with IDF) that it holds. It is exactly 1
    /// for a passage that holds every word.
    pub coverage: Vec<f32>,
}
