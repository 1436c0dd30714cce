//! Judges a token by its shape: may it be a code, and can it be nothing else?

use super::fold::normalize;
use super::identifier::segments;
use super::scan::{parts, words};

/// A word of this many letters is indexed as an identifier in any case, so that `getUserById`
/// finds `getuserbyid`. Doing that for every word would triple the postings.
const LONG_WORD: usize = 10;
/// Shorter words in capitals are mostly abbreviations, which the text field serves well.
const MIN_CAPITALS: usize = 5;
const MIN_DIGITS: usize = 3;

/// Whether a plain word may be an identifier that has lost its case and separators.
pub(super) fn is_long_word(word: &str) -> bool {
    word.len() >= LONG_WORD && word.is_ascii()
}

/// Whether `token` goes into the identifier fields.
pub(super) fn is_code_shaped(token: &str) -> bool {
    if token.chars().all(char::is_numeric) {
        token.len() >= MIN_DIGITS
    } else if words(token).next().is_none_or(|word| word.len() == token.len()) {
        let is_capitals = token.len() >= MIN_CAPITALS && token.chars().all(char::is_uppercase);
        is_capitals || is_long_word(token) || (!token.contains('_') && parts(token).count() > 1)
    } else {
        true
    }
}

/// Whether `token` cannot be ordinary language.
pub(super) fn is_certain(token: &str) -> bool {
    if !token.is_ascii() {
        // Full-width letters and typographic hyphens hide nothing, but other scripts are prose.
        let plain = normalize(token);
        return plain.is_ascii() && is_certain(&plain);
    }
    !token.contains(' ')
        && (has_code_punctuation(token)
            || is_dotted_name(token)
            || segments(token).any(|segment| is_code(&token[segment])))
}

fn has_code_punctuation(token: &str) -> bool {
    token.starts_with("--")
        || (token.starts_with('.') && token.len() > 2)
        || token.ends_with(['+', '#'])
        || token.contains("::")
        || token.trim_matches('_').contains('_')
        || (token.starts_with("__") && token.ends_with("__"))
}

/// `os.path.join` and `settings.toml`, but not `e.g`, `Node.js` or `done.Next`.
fn is_dotted_name(token: &str) -> bool {
    let is_step = |step: &str| step.len() > 1 && step.starts_with(|c: char| c.is_ascii_lowercase());
    token.contains('.') && count(token, u8::is_ascii_alphabetic) >= LONG_WORD && {
        token.split('.').skip(1).any(is_step)
    }
}

fn is_code(segment: &str) -> bool {
    match (count(segment, u8::is_ascii_alphabetic), count(segment, u8::is_ascii_digit)) {
        (0, digits) => is_numeric_code(segment, digits),
        (_, 0) => is_camel_case_name(segment),
        (letters, digits) => is_mixed_code(segment, letters, digits),
    }
}

/// Versions, addresses and serial numbers, but not amounts, years, ranges or dates.
fn is_numeric_code(number: &str, digits: usize) -> bool {
    let groups: Vec<&str> = number.split('.').collect();
    match groups[..] {
        [_] if digits == number.len() => digits >= 5 && !number.ends_with("00"),
        [_] => digits >= 9,
        [_, _] => false,
        [day, month, year] if day.len() <= 2 && month.len() <= 2 && is_year(year) => false,
        _ => groups.last() != Some(&"000"),
    }
}

/// `getUserById` and `NullPointerException`, but not `iPhone` or `PlayStation`.
fn is_camel_case_name(name: &str) -> bool {
    let starts_lower = name.bytes().take(2).all(|b| b.is_ascii_lowercase());
    is_long_word(name)
        && !name.contains('-')
        && parts(name).count() >= if starts_lower { 2 } else { 3 }
}

/// `AUTH-417` and `0x80070005`, but not `10th`, `5-time`, `mid-1990s`, `mp3` or `COVID-19`.
fn is_mixed_code(code: &str, letters: usize, digits: usize) -> bool {
    let after_amount = code.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
    let is_measure = count(after_amount, u8::is_ascii_digit) == 0;
    let has_lower_case = count(code, u8::is_ascii_lowercase) > 0;
    let is_phrase = has_lower_case
        && code.contains('-')
        && code.split('-').all(|word| {
            let number = word.trim_end_matches(|c: char| c.is_ascii_lowercase());
            count(word, u8::is_ascii_digit) == 0 || number.len() <= 2 || is_year(number)
        });
    if is_measure || is_phrase {
        return false;
    }
    let pieces: usize = words(code).map(|word| parts(&code[word]).count()).sum();
    digits >= 3
        || (pieces >= 4 && code.len() >= 8)
        || (digits == 2 && letters <= 4 && code.len() >= 5 && !has_lower_case)
}

fn is_year(text: &str) -> bool {
    text.len() == 4 && text.parse().is_ok_and(|year: u16| (1500..2100).contains(&year))
}

fn count(text: &str, test: fn(&u8) -> bool) -> usize {
    text.bytes().filter(test).count()
}
