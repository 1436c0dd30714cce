//! Puts Arabic and Hebrew into the order in which they are read. A PDF draws them as they are seen,
//! which spells each word backwards.

use std::ops::Range;

use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};

use super::lines::{Lines, Paragraph, Placement};

/// Holds each line back until it is whole, and then hands it on to [`Lines`].
#[derive(Default)]
pub(super) struct ReadingOrder {
    lines: Lines,
    text: String,
    /// Where each glyph of the line is in `text`, and on the page.
    glyphs: Vec<(Range<usize>, Placement)>,
}

impl ReadingOrder {
    pub fn push(&mut self, glyph: &str, place: Placement) {
        if self.glyphs.last().is_some_and(|(_, last)| last.step_to(place).leaves_line()) {
            self.flush();
        }
        self.glyphs.push((self.text.len()..self.text.len() + glyph.len(), place));
        self.text.push_str(glyph);
    }

    pub fn finish(mut self) -> Vec<Paragraph> {
        self.flush();
        self.lines.finish()
    }

    fn flush(&mut self) {
        if !self.text.is_ascii() && self.text.contains(is_right_to_left) {
            let (line, place) = self.reordered();
            self.lines.push(&line, place);
        } else {
            for (bytes, place) in &self.glyphs {
                self.lines.push(&self.text[bytes.clone()], *place);
            }
        }
        self.text.clear();
        self.glyphs.clear();
    }

    /// The line as if it were one wide glyph. Programs differ in the order that they draw in, so
    /// only the glyphs' places count.
    fn reordered(&mut self) -> (String, Placement) {
        let direction = self.glyphs[0].1.em;
        let along = |place: &Placement| place.origin.midpoint(place.end).to_vec2().dot(direction);
        self.glyphs.sort_by(|(_, a), (_, b)| along(a).total_cmp(&along(b)));
        let mut seen = Vec::new();
        let mut last: Option<Placement> = None;
        for (bytes, place) in &self.glyphs {
            let glyph = &self.text[bytes.clone()];
            let is_mark = glyph.starts_with(|c| bidi_class(c) == BidiClass::NSM);
            if !is_mark && last.replace(*place).is_some_and(|it| it.step_to(*place).leaves_word()) {
                seen.push(" ");
            }
            seen.push(glyph);
        }
        seen.dedup_by(|a, b| (*a, *b) == (" ", " "));
        let (first, last) = (self.glyphs[0].1, self.glyphs[self.glyphs.len() - 1].1);
        (as_read(&seen).trim().to_owned(), Placement { end: last.end, ..first })
    }
}

/// Unicode's algorithm turns the order of reading into that of seeing. For a line of one language
/// with words and numbers of another in it, it also turns that back.
fn as_read(seen: &[&str]) -> String {
    // A ligature's letters are in order already, so each glyph moves as one.
    let initials: String = seen.iter().filter_map(|glyph| glyph.chars().next()).collect();
    let latin = initials.chars().filter(|&c| bidi_class(c) == BidiClass::L).count();
    let is_mostly_latin = latin > initials.matches(is_right_to_left).count();
    let level = if is_mostly_latin { Level::ltr() } else { Level::rtl() };
    let levels =
        ParagraphBidiInfo::new(&initials, Some(level)).reordered_levels_per_char(0..initials.len());
    let glyph = |at: usize| if levels[at].is_rtl() { mirrored(seen[at]) } else { seen[at] };
    ParagraphBidiInfo::reorder_visual(&levels).into_iter().map(glyph).collect()
}

fn mirrored(glyph: &str) -> &str {
    match glyph {
        "(" => ")",
        ")" => "(",
        "[" => "]",
        "]" => "[",
        other => other,
    }
}

fn is_right_to_left(c: char) -> bool {
    matches!(bidi_class(c), BidiClass::R | BidiClass::AL)
}
