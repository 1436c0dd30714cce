//! Finds identifiers and gives them their terms.

use std::ops::Range;

use plait_core::analysis::{Identifier, Term};

use super::field;
use super::fold::normalize;
use super::language::Language;
use super::scan::{Kind, Token};
use super::shape::{is_certain, is_code_shaped};

/// A name inside a longer one is found if it has at most this many segments.
const MAX_INNER_SEGMENTS: usize = 4;
/// A code that is written with spaces has at most this many pieces.
const MAX_PIECES: usize = 3;
/// No piece of such a code has more bytes.
const LONGEST_PIECE: usize = 16;

/// Makes the terms of identifiers, reusing its buffers.
#[derive(Default)]
pub(super) struct Speller {
    verbatim: String,
    loose: String,
}

impl Speller {
    /// The verbatim term and the loose term of `text`.
    pub fn terms(&mut self, text: &str) -> [Term; 2] {
        let spelling = &mut self.verbatim;
        if text.is_ascii() {
            text.clone_into(spelling);
            spelling.make_ascii_lowercase();
        } else {
            *spelling = normalize(text);
        }
        let verbatim = spelling.as_str();
        let loose = if verbatim.bytes().all(|b| b.is_ascii_alphanumeric()) {
            verbatim
        } else {
            let kept = verbatim.char_indices().filter(|c| is_significant(verbatim.as_bytes(), c.0));
            self.loose.clear();
            self.loose.extend(kept.map(|(_, c)| c));
            &self.loose
        };
        [Term::new(field::VERBATIM, verbatim), Term::new(field::LOOSE, loose)]
    }

    pub fn identifier(&mut self, text: &str) -> Identifier {
        let [verbatim, loose] = self.terms(text);
        Identifier { text: text.to_owned(), verbatim, loose, certain: is_certain(text) }
    }
}

/// Whether the byte at `at` is more than a separator.
fn is_significant(name: &[u8], at: usize) -> bool {
    match name[at] {
        b'.' => is_between_digits(name, at),
        b'#' => at + 1 == name.len(),
        // `v3.1` and `3.1` are one version.
        b'v' if at == 0 => {
            let digits = name[1..].iter().take_while(|b| b.is_ascii_digit()).count();
            name.get(1 + digits) != Some(&b'.') || !is_between_digits(name, 1 + digits)
        }
        b'-' | b'_' | b' ' | b'/' | b'\\' | b':' | b'@' | b',' => false,
        _ => true,
    }
}

fn is_between_digits(name: &[u8], at: usize) -> bool {
    at > 0 && name[at - 1].is_ascii_digit() && name.get(at + 1).is_some_and(u8::is_ascii_digit)
}

/// The steps of a path or a qualified name: `os`, `path`, `join_all` in `os.path.join_all`.
pub(super) fn segments(name: &str) -> impl Iterator<Item = Range<usize>> + Clone {
    let bytes = name.as_bytes();
    let divides = move |at: usize| match bytes[at] {
        b'/' | b'\\' | b':' | b'@' | b',' => true,
        b'.' | b'#' => !is_significant(bytes, at),
        _ => false,
    };
    let mut end = if name.starts_with("--") { 2 } else { 0 };
    std::iter::from_fn(move || {
        let start = (end..bytes.len()).find(|&at| !divides(at))?;
        end = (start..bytes.len()).find(|&at| divides(at)).unwrap_or(bytes.len());
        Some(start..end)
    })
}

/// Calls `visit` with each identifier that a compound holds: itself, and the names inside it.
pub(super) fn names(compound: &str, mut visit: impl FnMut(Range<usize>)) {
    let whole = 0..compound.len();
    if is_code_shaped(compound) {
        visit(whole.clone());
    }
    let mut offer = |name: Range<usize>| {
        if name != whole && is_code_shaped(&compound[name.clone()]) {
            visit(name);
        }
    };
    let mut starts = [0; MAX_INNER_SEGMENTS];
    for (index, segment) in segments(compound).enumerate() {
        starts.rotate_right(1);
        starts[0] = segment.start;
        starts.iter().take(index + 1).for_each(|&start| offer(start..segment.end));
        // An extension is a name too: `.NET` in `ASP.NET`.
        if segment.end == whole.end && compound[..segment.start].ends_with('.') {
            offer(segment.start - 1..segment.end);
        }
    }
}

/// Finds codes that are written with spaces, such as `AUTH 417`, in a stream of tokens.
#[derive(Default)]
pub(super) struct SpacedCodes {
    /// The latest tokens, newest first.
    recent: [Range<usize>; MAX_PIECES],
    /// For each of them, in the same order from the lowest bit, whether it has a digit.
    digits: u8,
}

impl SpacedCodes {
    /// Takes the next token of `text`, and calls `visit` with each code that ends in it.
    #[inline]
    pub fn push(&mut self, text: &str, token: &Token, mut visit: impl FnMut(Range<usize>)) {
        let [second, third, _] = self.recent.clone();
        self.recent = [token.bytes.clone(), second, third];
        let has_digit = token.kind == Kind::Compound && has_digit(&text[token.bytes.clone()]);
        self.digits = self.digits << 1 | u8::from(has_digit);
        if self.digits & ((1 << MAX_PIECES) - 1) == 0 {
            return;
        }
        for (index, pair) in self.recent.windows(2).enumerate() {
            let (left, right) = (pair[1].clone(), pair[0].clone());
            if &text[left.end..right.start] != " " || !can_join(&text[left.clone()], &text[right]) {
                return;
            }
            if self.digits & ((4 << index) - 1) != 0 {
                visit(left.start..token.bytes.end);
            }
        }
    }
}

fn has_digit(text: &str) -> bool {
    text.bytes().any(|b| b.is_ascii_digit())
}

/// Whether two neighbouring tokens may be pieces of one code.
fn can_join(left: &str, right: &str) -> bool {
    let is_piece = |piece: &str| (1..=LONGEST_PIECE).contains(&piece.len()) && piece.is_ascii();
    let is_lower = |piece: &str| piece.bytes().all(|b| b.is_ascii_lowercase());
    let is_filler = |piece: &str| {
        piece.ends_with(|c: char| c.is_ascii_lowercase()) && Language::ENGLISH.is_stop_word(piece)
    };
    let is_digit = |c: char| c.is_ascii_digit();
    is_piece(left)
        && is_piece(right)
        && !(has_digit(left) && has_digit(right))
        // A lower-case word may be a prefix (`error 417`) or a unit (`64 gb`), and no more.
        && (!is_lower(left) || right.starts_with(is_digit))
        && (!is_lower(right) || (left.ends_with(is_digit) && right.len() <= 3))
        && !is_filler(left)
        && !is_filler(right)
}
