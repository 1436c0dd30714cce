//! Finds the tokens of a text, and the words inside a token.

use std::ops::Range;

use super::class::{Class, class_at, is_hyphen, skip};

/// A stretch of text that is analysed as one.
#[derive(Clone, Debug)]
pub(super) struct Token {
    pub bytes: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Letters, of which only the first may be a capital.
    Word,
    /// Anything else that spaces delimit: `2024`, `NASA`, `well-known`, `os.path`, `C++`.
    Compound,
    /// Chinese, Japanese or Korean, where a character means something by itself.
    Ideographs,
    /// Thai, Lao, Khmer or Myanmar: letters without spaces between words.
    Unspaced,
}

/// The tokens of `text`, in order.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = Token> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = skip(text, at, |class| matches!(class, Class::Other | Class::Mark));
        let (class, width) = class_at(text, start);
        let run = |of| skip(text, start, |class| class == of || class == Class::Mark);
        let token = match class {
            Class::Other => return None,
            Class::Ideograph => Token { bytes: start..run(class), kind: Kind::Ideographs },
            Class::Unspaced => Token { bytes: start..run(class), kind: Kind::Unspaced },
            _ => spaced_token(text, at, start..start + width, class),
        };
        at = token.bytes.end;
        Some(token)
    })
}

/// The token whose first letter, digit or underscore is `first`. The one before ended at `floor`.
#[inline]
fn spaced_token(text: &str, floor: usize, first: Range<usize>, class: Class) -> Token {
    let bytes = text.as_bytes();
    let lower_case = bytes[first.end..].iter().take_while(|b| b.is_ascii_lowercase()).count();
    let plain_end = first.end + lower_case;
    let after_space = first.start == 0 || bytes[first.start - 1].is_ascii_whitespace();
    let before_space = matches!(bytes[plain_end..], [b' ' | b'\n', ..] | [b',' | b'.', b' ', ..]);
    // Most tokens end here.
    if class.is_letter() && after_space && before_space {
        return Token { bytes: first.start..plain_end, kind: Kind::Word };
    }

    let plain_end = skip(text, plain_end, |class| matches!(class, Class::Lower | Class::Mark));
    let mut end = plain_end;
    loop {
        end = skip(text, end, |class| class.starts_word() || class == Class::Mark);
        match connector(text, end) {
            Some(width) if class_at(text, end + width).0.starts_word() => end += width,
            _ => break,
        }
    }
    end += suffix(&text[first.start..end], &text[end..]);
    let prefix = if class.is_letter() { prefix(&text[floor..first.start], floor == 0) } else { 0 };
    let is_word = class.is_letter() && prefix == 0 && end == plain_end;
    Token {
        bytes: first.start - prefix..end,
        kind: if is_word { Kind::Word } else { Kind::Compound },
    }
}

/// The length of the punctuation at `at`, if it can tie two words into one token.
fn connector(text: &str, at: usize) -> Option<usize> {
    let rest = &text[at..];
    match rest.chars().next()? {
        ':' if rest.starts_with("::") => Some(2),
        ',' => {
            let group = rest.bytes().skip(1).take(4).take_while(u8::is_ascii_digit).count();
            (group == 3 && text.as_bytes()[at - 1].is_ascii_digit()).then_some(1)
        }
        c @ ('.' | '/' | '\\' | ':' | '@' | '#' | '．' | '／') => Some(c.len_utf8()),
        c => is_hyphen(c).then_some(c.len_utf8()),
    }
}

/// How much of `gap`, the text since the last token, belongs to the next: `.NET`, `--force`.
fn prefix(gap: &str, opens_text: bool) -> usize {
    let before = gap.trim_end_matches(['.', '-']);
    let stands_apart = match before.chars().next_back() {
        Some(c) => c.is_whitespace() || "([`\"'“‘/*|=".contains(c),
        None => opens_text,
    };
    let prefix = &gap[before.len()..];
    if stands_apart && matches!(prefix, "." | "--") { prefix.len() } else { 0 }
}

/// How much of `rest` belongs to the `name` before it: `C++`, `F#`.
fn suffix(name: &str, rest: &str) -> usize {
    let letters = || name.bytes().rev().take(2).take_while(u8::is_ascii_alphabetic).count();
    match rest.as_bytes() {
        [b'+', b'+', ..] if letters() > 0 => 2,
        [b'#', ..] if letters() == 1 => 1,
        _ => 0,
    }
}

/// The runs of letters and digits in a compound: `max`, `retryCount2` in `max_retryCount2`.
pub(super) fn words(compound: &str) -> impl Iterator<Item = Range<usize>> {
    let in_word = |class: Class| class.is_letter() || class == Class::Digit;
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = skip(compound, at, |class| !in_word(class));
        at = skip(compound, start, |class| in_word(class) || class == Class::Mark);
        (start < at).then_some(start..at)
    })
}

/// A word cut where case changes or letters meet digits: `parse`, `HTTP`, `Header`, `2`.
pub(super) fn parts(word: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at;
        let run = |from, of| skip(word, from, |class| class == of || class == Class::Mark);
        at = match class_at(word, start) {
            (_, 0) => return None,
            (Class::Upper, width) => {
                let capitals_end = run(start, Class::Upper);
                let end = run(capitals_end, Class::Lower);
                let is_capitalised = capitals_end == run(start + width, Class::Mark);
                // A lone letter after capitals is a plural or a version: `URLs`, `IPv6`.
                if is_capitalised || end - capitals_end <= 1 {
                    end
                } else {
                    start + word[start..capitals_end].rfind(char::is_uppercase).unwrap_or(0)
                }
            }
            (class, _) => run(start, class),
        };
        Some(start..at)
    })
}

/// The characters of a run, each with its marks.
pub(super) fn clusters(run: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at;
        at = skip(run, start + class_at(run, start).1, |class| class == Class::Mark);
        (start < at).then_some(start..at)
    })
}

/// `inner`, a range within a slice that starts at `offset`, as a range of the whole text.
pub(super) fn shifted(inner: Range<usize>, offset: usize) -> Range<usize> {
    inner.start + offset..inner.end + offset
}
