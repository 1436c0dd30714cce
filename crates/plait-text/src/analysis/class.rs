//! What a character is to the scanner.

use unicode_normalization::char::is_combining_mark;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// Lower case, or of a script that has no case.
    Lower,
    Upper,
    Digit,
    Underscore,
    /// Belongs to the character before it.
    Mark,
    Ideograph,
    Unspaced,
    Other,
}

impl Class {
    const fn of_ascii(byte: u8) -> Self {
        match byte {
            b'a'..=b'z' => Self::Lower,
            b'A'..=b'Z' => Self::Upper,
            b'0'..=b'9' => Self::Digit,
            b'_' => Self::Underscore,
            _ => Self::Other,
        }
    }

    fn beyond_ascii(c: char) -> Self {
        match c {
            '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' => Self::Ideograph,
            // Hangul vowels and finals, and half-width voicing marks, compose with what precedes.
            '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}' => Self::Mark,
            '＿' => Self::Underscore,
            _ if is_combining_mark(c) || is_invisible(c) => Self::Mark,
            // Superscripts and fractions are left out: most of them are footnote marks.
            '²' | '³' | '¹' | '¼'..='¾' | '\u{2070}'..='\u{2079}' => Self::Other,
            _ if !c.is_alphanumeric() => Self::Other,
            '\u{1100}'..='\u{115f}'
            | '\u{3005}'..='\u{4dbf}'
            | '\u{f900}'..='\u{faff}'
            | '\u{ff66}'..='\u{ffdc}'
            | '\u{20000}'..='\u{3ffff}' => Self::Ideograph,
            _ if c.is_numeric() => Self::Digit,
            '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => {
                Self::Unspaced
            }
            _ if c.is_uppercase() => Self::Upper,
            _ => Self::Lower,
        }
    }

    pub fn is_letter(self) -> bool {
        matches!(self, Self::Lower | Self::Upper)
    }

    pub fn starts_word(self) -> bool {
        matches!(self, Self::Lower | Self::Upper | Self::Digit | Self::Underscore)
    }
}

/// Whether `c` is of a script in which a word may end at any character, such as Chinese or Thai.
pub fn is_unspaced(c: char) -> bool {
    !c.is_ascii() && matches!(Class::beyond_ascii(c), Class::Ideograph | Class::Unspaced)
}

/// Soft hyphens, joiners, variation selectors and the Arabic stretching stroke, none of which
/// changes a word.
pub(super) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{640}' | '\u{200c}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
        || matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

/// The hyphen, and what word processors put in its place.
pub(super) fn is_hyphen(c: char) -> bool {
    matches!(c, '-' | '\u{2010}'..='\u{2013}' | '\u{2212}' | '－')
}

/// Looking a class up is faster than branching on it, which the processor cannot predict.
static ASCII_CLASSES: [Class; 128] = {
    let mut classes = [Class::Other; 128];
    let mut byte = 0;
    while byte < 128 {
        classes[byte] = Class::of_ascii(byte as u8);
        byte += 1;
    }
    classes
};

/// The class and the width of the character at `at`. The width is zero at the end of the text.
#[inline(always)]
pub(super) fn class_at(text: &str, at: usize) -> (Class, usize) {
    match text.as_bytes().get(at).and_then(|&byte| ASCII_CLASSES.get(usize::from(byte))) {
        Some(&class) => (class, 1),
        None => class_beyond_ascii(&text[at..]),
    }
}

fn class_beyond_ascii(text: &str) -> (Class, usize) {
    text.chars().next().map_or((Class::Other, 0), |c| (Class::beyond_ascii(c), c.len_utf8()))
}

/// The end of the run from `at` whose classes all pass `accepts`.
#[inline]
pub(super) fn skip(text: &str, mut at: usize, accepts: impl Fn(Class) -> bool) -> usize {
    loop {
        match class_at(text, at) {
            (class, width) if width > 0 && accepts(class) => at += width,
            _ => return at,
        }
    }
}
