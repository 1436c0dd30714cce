//! Takes the text out of formats that are not text. Where they have headings, lists and tables,
//! the result is Markdown.

mod html;
mod office;
mod pdf;
mod writer;

pub(super) use html::html;
pub(super) use office::{Package, slides, word};
pub(super) use pdf::pdf;
pub(super) use writer::{Block, Writer};

/// The size limit for a PDF or office file, and for what an office file's text unpacks to.
pub(super) const MAX_FILE_BYTES: u64 = 1 << 30;

/// The most page numbers in a message.
const NUMBERS_SHOWN: usize = 10;

/// The warning for pages or slides that show something, but have no text.
fn textless(unit: &str, numbers: &[usize]) -> Option<String> {
    let shown: Vec<String> = numbers.iter().take(NUMBERS_SHOWN).map(usize::to_string).collect();
    let which = match numbers.len() {
        0 => return None,
        1 => format!("{unit} {} has", shown[0]),
        2..=NUMBERS_SHOWN => format!("{unit}s {} have", shown.join(", ")),
        all => format!("{unit}s {} and {} more have", shown.join(", "), all - NUMBERS_SHOWN),
    };
    Some(format!("{which} no text; a picture of text needs OCR before it can be searched"))
}
