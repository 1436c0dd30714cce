//! What text analysis hands to the stores and the pipeline.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::document::PassageText;

/// A searchable unit of text, as a hash. Its size is fixed, so no token is too long to index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub u64);

impl Term {
    /// How many fields there can be.
    pub const FIELDS: u8 = 64;
    const FIELD_SHIFT: u32 = 58;

    /// The term for `text` in `field`, which keeps apart, say, English stems and identifiers.
    pub fn new(field: u8, text: &str) -> Self {
        debug_assert!(field < Self::FIELDS);
        let hash = xxh3_64_with_seed(text.as_bytes(), field.into());
        Self(u64::from(field) << Self::FIELD_SHIFT | hash >> (64 - Self::FIELD_SHIFT))
    }

    /// The field that this term was made in.
    pub fn field(self) -> u8 {
        (self.0 >> Self::FIELD_SHIFT) as u8
    }
}

/// What one ordinary occurrence adds to a term's frequency. A weaker match, such as a word that
/// lost its accents, adds less.
pub const OCCURRENCE: u8 = 4;

/// The terms of one passage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PassageTerms {
    /// Each occurrence with its strength, in any order. The store adds up repeats.
    pub occurrences: Vec<(Term, u8)>,
    /// The passage's length for BM25, in words. A longer one counts as 65,535.
    pub length: u16,
}

/// One summand of a query's BM25 score.
#[derive(Clone, Debug, PartialEq)]
pub struct QueryTerm {
    /// The forms it may be indexed in, such as its stem in each language. No passage holds more
    /// than one of them, so their document frequencies add up.
    pub forms: Vec<Term>,
    /// Multiplies its score. An ordinary word has 1.
    pub weight: f32,
    /// Whether it stands for one of the query's words, rather than a bonus for a closer match. A
    /// passage that has all such terms "holds every query word".
    pub is_word: bool,
}

/// A token of the query that is shaped like a code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identifier {
    /// As typed.
    pub text: String,
    /// In passages that spell it the same, case aside.
    pub verbatim: Term,
    /// In passages that spell it the same, case and separators aside. That includes the verbatim
    /// ones.
    pub loose: Term,
    /// False if it may be ordinary language (`iPhone`, `well-known`, `2024`, `AUTH 417`).
    pub certain: bool,
}

/// A query, ready for the exact and lexical branches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AnalyzedQuery {
    /// Distinct BM25 terms, whole identifiers among them. Empty for a blank query or punctuation.
    pub terms: Vec<QueryTerm>,
    /// Distinct identifiers, in the query's order.
    pub identifiers: Vec<Identifier>,
    /// Whether the identifiers make up the whole query, with no word beside them.
    pub only_identifiers: bool,
    /// Whether it has a word that is neither a stop word nor part of an identifier.
    pub has_key_words: bool,
}

/// A stretch of a passage that may refer to something else in the index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    /// Where it lies in the passage.
    pub bytes: std::ops::Range<usize>,
    /// What it would refer to holds this.
    pub term: Term,
    /// What it would refer to.
    pub kind: MentionKind,
}

/// What a [`Mention`] refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MentionKind {
    /// A document, by its title or file name.
    Name,
    /// Whatever else holds an identifier.
    Identifier,
}

/// Turns text into terms. The result depends on that text alone, never on a corpus.
pub trait Analyzer: Send + Sync {
    /// Changes whenever some text would get other terms. Stores then derive their postings anew.
    fn version(&self) -> u32;

    /// Replaces the contents of `terms` with those of `passage`.
    fn passage(&self, passage: PassageText<'_>, terms: &mut PassageTerms);

    /// Analyses a query, which is always plain text.
    fn query(&self, text: &str) -> AnalyzedQuery;

    /// The terms by which other passages can name a document. Stores give them to its first passage.
    fn names(&self, id: &str, title: Option<&str>) -> Vec<Term>;

    /// All that could be a reference in a passage's `text`. Most will name nothing.
    fn mentions(&self, text: &str) -> Vec<Mention>;
}
