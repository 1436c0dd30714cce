//! Reads the text of a PDF, page by page.

mod direction;
mod headings;
mod lines;
mod streams;

use std::path::Path;

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, SoftMask, interpret_page,
};

use self::direction::ReadingOrder;
use self::headings::Headings;
use self::lines::{Paragraph, Placement};
use super::{MAX_FILE_BYTES, Writer, textless};
use crate::read::Contents;
use crate::read::decode::{read_bytes, within_limit};
use crate::read::error::Problem;

/// Glyphs are drawn on a square of this many units.
const EM: f64 = 1000.0;
/// How far from the end of a whole file its end marker lies, in bytes.
const TRAILER_REACH: usize = 4096;

pub(in crate::read) fn pdf(path: &Path) -> Result<Contents, Problem> {
    let bytes = read_bytes(path, MAX_FILE_BYTES)?;
    // The parser would mend half a download into a document that silently lacks pages.
    let end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    if memchr::memmem::find(&bytes[end.saturating_sub(TRAILER_REACH)..end], b"%%EOF").is_none() {
        return Err(Problem::damaged("it is cut short, or not a PDF"));
    }
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Problem::Encrypted,
        LoadPdfError::Invalid => Problem::damaged("it is not a valid PDF"),
    })?;
    streams::check_sizes(&pdf)?;

    let (cache, settings) = (InterpreterCache::new(), InterpreterSettings::default());
    let (mut pages, mut pictures, mut size) = (Vec::new(), Vec::new(), 0);
    for (page, number) in pdf.pages().iter().zip(1..) {
        let area = page.media_box();
        let area = Rect::new(area.x0, area.y0, area.x1, area.y1);
        let mut context =
            Context::new(Affine::IDENTITY, area, &cache, pdf.xref(), settings.clone());
        let mut sheet = Sheet::default();
        interpret_page(page, &mut context, &mut sheet);
        // What is left of a page whose fonts name few characters is noise.
        let paragraphs =
            if sheet.unnamed > sheet.named { Vec::new() } else { sheet.lines.finish() };
        if paragraphs.is_empty() && (sheet.has_picture || sheet.unnamed > 0) {
            pictures.push(number);
        }
        size += paragraphs.iter().map(|paragraph| paragraph.text.len()).sum::<usize>();
        within_limit(size)?;
        pages.push(paragraphs);
    }
    match (size, pictures.len()) {
        (0, 0) => Err(Problem::damaged("its pages show nothing")),
        (0, _) => Err(Problem::OnlyPictures),
        _ => write(&pages, pdf.metadata().title.as_deref().and_then(title))
            .finish(textless("page", &pictures)),
    }
}

fn write(pages: &[Vec<Paragraph>], title: Option<String>) -> Writer {
    let (mut writer, mut headings) = (Writer::default(), Headings::of(pages));
    writer.title = title.or(headings.title.take());
    for page in pages {
        writer.turn();
        for paragraph in page {
            writer.start(headings.block(paragraph));
            for line in paragraph.text.lines() {
                writer.text(line);
                writer.break_line();
            }
        }
    }
    writer
}

/// The title, unless it is only what a program fills in: `untitled`, or the source's file name.
fn title(bytes: &[u8]) -> Option<String> {
    let (title, ..) = encoding_rs::WINDOWS_1252.decode(bytes);
    let title = title.trim_matches(|c: char| c.is_whitespace() || c.is_control());
    let lower = title.to_lowercase();
    let is_filler = ["", "untitled", "(anonymous)", "powerpoint presentation"].contains(&&*lower)
        || [".doc", ".docx", ".dvi", ".pdf", ".indd"].iter().any(|ending| lower.ends_with(ending));
    (!is_filler).then(|| title.to_owned())
}

/// Receives what one page draws.
#[derive(Default)]
struct Sheet {
    lines: ReadingOrder,
    /// How many glyphs stand for a known character, and how many do not.
    named: usize,
    unnamed: usize,
    has_picture: bool,
    /// Where the last run of glyphs started, and its length.
    last_run: Option<(Point, usize)>,
}

impl Device<'_> for Sheet {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, '_>, props: DrawProps<'_>, _: &DrawMode) {
        let Some(first) = run.glyphs().first() else { return };
        // Text that is both filled and outlined comes twice.
        let identity = (props.transform * first.transform() * Point::ZERO, run.glyphs().len());
        if self.last_run.replace(identity) == Some(identity) {
            return;
        }
        for glyph in run.glyphs() {
            let transform = props.transform * glyph.transform();
            let origin = transform * Point::ZERO;
            let width = match &**glyph {
                Glyph::Outline(glyph) => glyph.advance_width(),
                Glyph::Type3(glyph) => glyph.advance_width(),
            };
            let (along, advance) = match run.writing_mode() {
                WritingMode::Vertical => (Vec2::new(0.0, -EM), 1.0),
                _ => (Vec2::new(EM, 0.0), width.map_or(0.5, |width| f64::from(width) / EM)),
            };
            let em = transform * along.to_point() - origin;
            let mut buffer = [0; 4];
            let named = glyph.as_unicode();
            let text = match &named {
                Some(BfString::Char(c)) => c.encode_utf8(&mut buffer),
                Some(BfString::String(text)) => text.as_str(),
                None => "",
            };
            if text.chars().any(is_meaningful) {
                self.named += 1;
                self.lines.push(text, Placement { origin, end: origin + em * advance, em });
            } else {
                self.unnamed += 1;
            }
        }
    }

    fn draw_image(&mut self, _: Image<'_, '_>, _: ImageDrawProps<'_>) {
        self.has_picture = true;
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'_>, _: &DrawMode) {
        self.has_picture = true;
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'_>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }

    fn pop_transparency_group(&mut self) {}
}

fn is_meaningful(c: char) -> bool {
    c.is_whitespace() || !(c.is_control() || matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{fffd}'))
}
