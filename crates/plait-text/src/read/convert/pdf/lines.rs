//! Joins glyphs into words, lines and paragraphs. A PDF only says where each is drawn.
//!
//! Glyphs keep the order in which they are drawn, which is how programs write out columns.

use hayro_interpret::kurbo::{Point, Vec2};
use unicode_normalization::UnicodeNormalization;

// Distances, in units of the font's size.
/// Wider than kerning, and narrower than the tightest space.
const WORD_GAP: f64 = 0.13;
/// More than a superscript is raised.
const LINE_GAP: f64 = 0.6;
const PARAGRAPH_GAP: f64 = 1.6;

#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub origin: Point,
    /// Where the next glyph of the word would start.
    pub end: Point,
    /// Points along the line, and is as long as the font's size.
    pub em: Vec2,
}

/// The way from one glyph's end to the next one's start.
#[derive(Clone, Copy)]
pub(super) struct Step {
    along: f64,
    across: f64,
}

impl Placement {
    pub fn step_to(self, next: Self) -> Step {
        let em = self.em.hypot().max(next.em.hypot());
        let (step, direction) = ((next.origin - self.end) / em, self.em.normalize());
        Step { along: step.dot(direction), across: step.cross(direction).abs() }
    }
}

impl Step {
    pub fn leaves_line(self) -> bool {
        self.across > LINE_GAP
    }

    pub fn leaves_word(self) -> bool {
        !(-2.0..=WORD_GAP).contains(&self.along)
    }
}

pub(super) struct Paragraph {
    pub text: String,
    /// The size of most of its type, in half points.
    pub size: u32,
}

#[derive(Default)]
pub(super) struct Lines {
    paragraphs: Vec<Paragraph>,
    /// The current paragraph, and the size of each of its glyphs.
    text: String,
    sizes: Vec<u32>,
    last: Option<Placement>,
}

impl Lines {
    pub fn push(&mut self, glyph: &str, place: Placement) {
        if glyph.trim().is_empty() {
            return self.part_words();
        }
        let size = half_points(place);
        if let Some(last) = self.last.replace(place) {
            let step = last.step_to(place);
            if step.leaves_line() {
                let is_smaller = self.sizes.first().is_some_and(|&first| {
                    first.saturating_sub(size) > 2 && first == half_points(last)
                });
                self.end_line(glyph, step.across > PARAGRAPH_GAP || is_smaller);
            } else if step.leaves_word() {
                self.part_words();
            }
        }
        self.sizes.push(size);
        for c in glyph.chars().filter(|&c| super::is_meaningful(c)) {
            match c {
                // Ligatures, and the joined forms of Arabic letters.
                '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' => self.text.extend(c.nfkc()),
                '\u{ad}' | '\u{2010}' => self.text.push('-'),
                _ => self.text.push(c),
            }
        }
    }

    pub fn finish(mut self) -> Vec<Paragraph> {
        self.end_line("", true);
        self.paragraphs
    }

    fn part_words(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with(' ') {
            self.text.push(' ');
        }
    }

    /// Joins a word that was hyphenated. A code such as `AUTH-417` keeps its hyphen.
    fn end_line(&mut self, next: &str, ends_paragraph: bool) {
        self.text.truncate(self.text.trim_end().len());
        match self.text.strip_suffix('-').and_then(|word| word.chars().next_back()) {
            Some(last) if last.is_lowercase() && next.starts_with(char::is_lowercase) => {
                self.text.pop();
            }
            _ if ends_paragraph => {
                self.sizes.sort_unstable();
                let (text, median) =
                    (std::mem::take(&mut self.text), self.sizes.get(self.sizes.len() / 2));
                self.paragraphs.extend(median.map(|&size| Paragraph { text, size }));
                self.sizes.clear();
            }
            Some(last) if last.is_alphanumeric() => {}
            _ => self.text.push('\n'),
        }
    }
}

fn half_points(place: Placement) -> u32 {
    (2.0 * place.em.hypot()).round() as u32
}
