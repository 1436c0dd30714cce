//! Turns passages and queries into terms.

mod class;
mod fold;
mod identifier;
mod language;
mod mention;
mod passage;
mod query;
mod scan;
mod shape;
mod stop_words;
mod word;

use std::ops::Range;

use plait_core::analysis::{
    AnalyzedQuery, Analyzer, Identifier, Mention, MentionKind, PassageTerms, Term,
};
use plait_core::document::PassageText;
use rustc_hash::FxHashSet;

pub use class::is_unspaced;
use identifier::{Speller, names};
use scan::{Kind, tokens};

/// The fields that terms are made in.
mod field {
    /// Numbers, and words of scripts that have no stemmer.
    pub const UNSTEMMED: u8 = 0;
    pub const ACCENTED: u8 = 1;
    pub const GRAM: u8 = 2;
    pub const VERBATIM: u8 = 3;
    pub const LOOSE: u8 = 4;
    pub const SLICE: u8 = 5;
    pub const NAME: u8 = 6;
    /// Each language has a field for its stems, from this one up.
    pub const FIRST_LANGUAGE: u8 = 8;
}

/// Analyses text of any language, with no setting.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextAnalyzer;

impl Analyzer for TextAnalyzer {
    fn version(&self) -> u32 {
        3
    }

    fn passage(&self, passage: PassageText<'_>, terms: &mut PassageTerms) {
        terms.occurrences.clear();
        // The body comes first, so that it decides the language.
        let texts =
            [passage.body, passage.heading, passage.title, passage.context, passage.situation];
        let length = passage::occurrences(&texts, |_, term, strength| {
            terms.occurrences.push((term, strength));
        });
        terms.length = length.try_into().unwrap_or(u16::MAX);
    }

    fn query(&self, text: &str) -> AnalyzedQuery {
        query::analyze(text)
    }

    fn names(&self, id: &str, title: Option<&str>) -> Vec<Term> {
        mention::names(id, title)
    }

    fn mentions(&self, text: &str) -> Vec<Mention> {
        let mut mentions = mention::mentions(text);
        mentions.extend(self.identifiers(text).into_iter().filter_map(|identifier| {
            let start = text.find(&identifier.text)?;
            let bytes = start..start + identifier.text.len();
            Some(Mention { bytes, term: identifier.verbatim, kind: MentionKind::Identifier })
        }));
        mentions
    }
}

impl TextAnalyzer {
    /// The byte ranges in `text` of the words and identifiers that match `query`. They are in
    /// order, and neither overlap nor touch.
    pub fn highlights(&self, query: &str, text: &str) -> Vec<Range<usize>> {
        let wanted: FxHashSet<Term> =
            self.query(query).terms.into_iter().flat_map(|term| term.forms).collect();
        let mut matches = Vec::new();
        passage::occurrences(&[text], |bytes, term, _| {
            if term.field() != field::SLICE && wanted.contains(&term) {
                matches.push(bytes);
            }
        });
        matches.sort_by_key(|bytes| bytes.start);
        matches.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        matches
    }

    /// The distinct certain identifiers that `text` names, in order. A path or a qualified name
    /// is followed by those of its segments that are certain themselves.
    pub fn identifiers(&self, text: &str) -> Vec<Identifier> {
        let mut speller = Speller::default();
        let mut seen = FxHashSet::default();
        let mut found = Vec::new();
        for token in tokens(text).filter(|token| token.kind == Kind::Compound) {
            let compound = &text[token.bytes];
            names(compound, |name| {
                let name = &compound[name];
                let is_segment = identifier::segments(name).next() == Some(0..name.len());
                if (name == compound || is_segment) && shape::is_certain(name) {
                    let identifier = speller.identifier(name);
                    if seen.insert(identifier.verbatim) {
                        found.push(identifier);
                    }
                }
            });
        }
        found
    }
}
