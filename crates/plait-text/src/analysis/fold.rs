//! Removes the differences between spellings that a searcher does not mean.

use unicode_normalization::UnicodeNormalization;

use super::class::{is_hyphen, is_invisible};

/// `text` in lower case and without compatibility forms. Accents stay.
pub(super) fn normalize(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let visible = text.chars().filter(|&c| !is_invisible(c));
    visible.nfkc().flat_map(char::to_lowercase).map(unify).filter(|&c| !is_optional(c)).collect()
}

/// Maps the characters that writers use interchangeably to one of them.
fn unify(c: char) -> char {
    let digit = |zero: char| char::from(b'0' + (c as u32 - zero as u32) as u8);
    match c {
        'ς' => 'σ',
        'أ' | 'إ' | 'آ' | 'ٱ' => 'ا',
        'ى' | 'ی' => 'ي',
        'ک' => 'ك',
        '٠'..='٩' => digit('٠'),
        '۰'..='۹' => digit('۰'),
        '०'..='९' => digit('०'),
        '๐'..='๙' => digit('๐'),
        _ if is_hyphen(c) => '-',
        _ => c,
    }
}

/// Hebrew and Arabic vowel signs, and the dot that is left over when `İ` becomes lower case.
fn is_optional(c: char) -> bool {
    matches!(c, '\u{307}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{670}')
}

/// Normalised text without accents and ligatures. Marks that make another letter stay, as in
/// Cyrillic `й` and all Indic scripts.
pub(super) fn strip_accents(text: &str) -> String {
    let mut bare = String::with_capacity(text.len());
    let mut push = |c| match c {
        '\u{300}'..='\u{36f}' => {}
        'æ' => bare.push_str("ae"),
        'œ' => bare.push_str("oe"),
        'ß' => bare.push_str("ss"),
        'þ' => bare.push_str("th"),
        'đ' | 'ð' => bare.push('d'),
        'ħ' => bare.push('h'),
        'ı' => bare.push('i'),
        'ł' => bare.push('l'),
        'ø' => bare.push('o'),
        'ё' => bare.push('е'),
        _ => bare.push(c),
    };
    for c in text.chars() {
        match c {
            '\u{c0}'..='\u{3ff}' | '\u{1e00}'..='\u{1fff}' => {
                unicode_normalization::char::decompose_canonical(c, &mut push);
            }
            _ => push(c),
        }
    }
    bare
}
