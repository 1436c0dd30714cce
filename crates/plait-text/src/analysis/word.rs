//! The terms of a single word, or of a few characters of a script without spaces.

use std::cell::RefCell;
use std::ops::Range;

use plait_core::analysis::Term;
use unicode_normalization::{IsNormalized, is_nfkc_quick};
use xxhash_rust::xxh3::xxh3_64;

use super::class::is_invisible;
use super::field;
use super::fold::{normalize, strip_accents};
use super::language::Language;
use super::scan::{Kind, clusters};

/// No word of any language has more bytes, so anything longer is not stemmed.
const LONGEST_STEMMED: usize = 96;
const SLICE: usize = 5;
const CACHE_SLOTS: usize = 1 << 16;

#[derive(Clone, Copy)]
pub(super) struct WordTerms {
    /// Shared by the word's inflections, with or without accents.
    pub stem: Term,
    /// The word with its accents, if it has any.
    pub accented: Option<Term>,
}

impl WordTerms {
    fn derive(word: &str, language: Language) -> Self {
        let spelled = normalize(word);
        let bare = strip_accents(&spelled);
        let stem = match language.of_word(&bare) {
            Some(language) if bare.len() <= LONGEST_STEMMED => {
                Term::new(language.field(), &language.stemmer().stem(&bare))
            }
            _ => Term::new(field::UNSTEMMED, &bare),
        };
        Self { stem, accented: (bare != spelled).then(|| Term::new(field::ACCENTED, &spelled)) }
    }
}

/// Remembers the terms of recent words, because stemming costs far more than all else.
///
/// A slot holds the word's hash, its stem and its accented term or zero. Plain integers let the
/// system hand out zeroed pages lazily, so a process that asks one query pays for few of them.
pub(super) struct Stems(Vec<[u64; 3]>);

impl Stems {
    /// Runs `work` with this thread's cache.
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local! {
            static STEMS: RefCell<Stems> = RefCell::new(Stems(vec![[0; 3]; CACHE_SLOTS]));
        }
        STEMS.with_borrow_mut(work)
    }

    /// The terms of `word` in a text of `language`.
    #[inline]
    pub fn terms(&mut self, word: &str, language: Language) -> WordTerms {
        // The language is no seed: short words collide under seeds that are nearly the same.
        let key = xxh3_64(word.as_bytes()).wrapping_add(language.field().into());
        let slot = &mut self.0[key as usize % CACHE_SLOTS];
        if slot[0] != key {
            let terms = WordTerms::derive(word, language);
            *slot = [key, terms.stem.0, terms.accented.map_or(0, |term| term.0)];
        }
        WordTerms { stem: Term(slot[1]), accented: (slot[2] != 0).then_some(Term(slot[2])) }
    }
}

/// Calls `visit` with the term of each run of five letters in `word`. A compound noun shares these
/// with its members, and no dictionary is needed to find them.
pub(super) fn slices(word: &str, visit: impl FnMut(Term)) {
    if (SLICE..=LONGEST_STEMMED).contains(&word.len()) {
        let bare = strip_accents(&normalize(word));
        if bare.bytes().all(|b| b.is_ascii_lowercase()) {
            let slice = |end| Term::new(field::SLICE, &bare[end - SLICE..end]);
            (SLICE..=bare.len()).map(slice).for_each(visit);
        }
    }
}

/// Some neighbouring characters, which stand in for words where no spaces mark them.
pub(super) struct Gram {
    pub bytes: Range<usize>,
    /// How many characters, marks aside.
    pub size: usize,
    pub term: Term,
}

/// Calls `visit` with each character of `run` and each pair, and for an alphabet each triple.
pub(super) fn grams(run: &str, kind: Kind, mut visit: impl FnMut(Gram)) {
    let longest = if kind == Kind::Ideographs { 2 } else { 3 };
    let is_normal = is_nfkc_quick(run.chars()) == IsNormalized::Yes && !run.contains(is_invisible);
    let mut starts = [0; 3];
    for (index, cluster) in clusters(run).enumerate() {
        starts = [cluster.start, starts[0], starts[1]];
        for size in 1..=longest.min(index + 1) {
            let bytes = starts[size - 1]..cluster.end;
            let term = if is_normal {
                Term::new(field::GRAM, &run[bytes.clone()])
            } else {
                Term::new(field::GRAM, &normalize(&run[bytes.clone()]))
            };
            visit(Gram { bytes, size, term });
        }
    }
}
