//! Reads Word and PowerPoint files. Both write paragraphs and tables with the same elements.

mod package;

use std::path::Path;

use rustc_hash::FxHashMap;

pub(in crate::read) use self::package::Package;
use self::package::{Node, attribute};
use super::{Block, Writer, textless};
use crate::read::Contents;
use crate::read::error::Problem;

/// The block that each paragraph style makes, by the style's id.
type Styles = FxHashMap<String, Block>;

/// Reads the body, then the footnotes and endnotes.
pub(in crate::read) fn word(path: &Path) -> Result<Contents, Problem> {
    let mut package = Package::open(path)?;
    let main = package.main_part()?;
    let links = package.links(&main)?;
    let linked = |kind: &'static str| links.iter().find(move |link| link.kind == kind);
    let styles = linked("styles").map(|link| styles(&mut package, &link.part)).transpose()?;
    let (mut writer, styles) = (Writer::default(), styles.unwrap_or_default());
    let notes = ["footnotes", "endnotes"].into_iter().filter_map(linked).map(|link| &link.part);
    let mut has_picture = false;
    for part in std::iter::once(&main).chain(notes) {
        has_picture |= write(&mut package, part, &styles, &mut writer)?;
    }
    if has_picture && writer.written() == 0 {
        return Err(Problem::OnlyPictures);
    }
    writer.finish(None)
}

/// Reads each slide with its speaker's notes.
pub(in crate::read) fn slides(path: &Path) -> Result<Contents, Problem> {
    let mut package = Package::open(path)?;
    let main = package.main_part()?;
    let links: FxHashMap<_, _> =
        package.links(&main)?.into_iter().map(|it| (it.id, it.part)).collect();
    let mut slides = Vec::new();
    package.walk(&main, |node| {
        if let Node::Open("sldId", element) = node {
            // The slide has an `id` too, but only its link's is in a namespace.
            let link = element.attributes().flatten().find(|it| it.key.0.ends_with(":id"));
            slides.extend(link.and_then(|link| links.get(&*link.value)));
        }
    })?;
    let (mut writer, styles, mut pictures) = (Writer::default(), Styles::default(), Vec::new());
    for (slide, number) in slides.into_iter().zip(1..) {
        writer.turn();
        let before = writer.written();
        let has_picture = write(&mut package, slide, &styles, &mut writer)?;
        for notes in package.links(slide)?.iter().filter(|link| link.kind == "notesSlide") {
            write(&mut package, &notes.part, &styles, &mut writer)?;
        }
        pictures.extend((has_picture && writer.written() == before).then_some(number));
    }
    if writer.written() == 0 && !pictures.is_empty() {
        return Err(Problem::OnlyPictures);
    }
    writer.finish(textless("slide", &pictures))
}

/// Style ids are in the author's language, but the names of built-in styles are not.
fn styles(package: &mut Package, part: &str) -> Result<Styles, Problem> {
    let (mut styles, mut id) = (Styles::default(), String::new());
    package.walk(part, |node| {
        let Node::Open(name, element) = node else { return };
        let value = || attribute(element, "val").unwrap_or_default();
        let block = match name {
            "style" => return id = attribute(element, "styleId").unwrap_or_default(),
            "name" => block_of_style(&value()),
            "outlineLvl" => outline_level(&value()),
            "basedOn" => styles.get(&value()).copied(),
            _ => None,
        };
        if let Some(block) = block {
            styles.entry(id.clone()).or_insert(block);
        }
    })?;
    Ok(styles)
}

fn block_of_style(name: &str) -> Option<Block> {
    match name.to_lowercase().as_str() {
        "title" => Some(Block::Heading(1)),
        "list bullet" | "list number" => Some(Block::Item),
        name => name.strip_prefix("heading")?.trim().parse().ok().map(Block::Heading),
    }
}

/// Levels count from 0, and 9 is body text.
fn outline_level(value: &str) -> Option<Block> {
    value.parse().ok().filter(|&level: &usize| level < 9).map(|level| Block::Heading(level + 1))
}

/// Writes the text of a part, and says whether it has a picture.
fn write(
    package: &mut Package,
    part: &str,
    styles: &Styles,
    writer: &mut Writer,
) -> Result<bool, Problem> {
    let (mut in_text, mut has_picture, mut is_heading) = (false, false, false);
    // What the placeholder of the current shape is for.
    let mut placeholder = String::new();
    // The depth inside what is not shown: moved or deleted text, or a second rendition.
    let mut unseen = 0_usize;
    package.walk(part, |node| match node {
        Node::Open("del" | "moveFrom" | "Fallback" | "pPrChange", _) => unseen += 1,
        Node::Open(..) if unseen > 0 => unseen += 1,
        Node::Close(_) if unseen > 0 => unseen -= 1,
        Node::Open(name, element) => match name {
            "t" => in_text = !matches!(placeholder.as_str(), "sldNum" | "dt" | "ftr" | "hdr"),
            "ph" => placeholder = attribute(element, "type").unwrap_or_default(),
            "p" => {
                is_heading = matches!(placeholder.as_str(), "title" | "ctrTitle");
                writer.start(if is_heading { Block::Heading(1) } else { Block::Paragraph });
            }
            "pStyle" | "outlineLvl" => {
                let value = attribute(element, "val").unwrap_or_default();
                let styled = || styles.get(&value).copied().or_else(|| block_of_style(&value));
                if let Some(block) = if name == "pStyle" { styled() } else { outline_level(&value) }
                {
                    is_heading = matches!(block, Block::Heading(_));
                    writer.start(block);
                }
            }
            "numPr" if !is_heading => writer.start(Block::Item),
            "br" | "cr" => writer.break_line(),
            "tab" => writer.text(" "),
            "noBreakHyphen" => writer.text("-"),
            "tbl" => writer.start_table(),
            "pic" | "imagedata" => has_picture = true,
            _ => {}
        },
        Node::Close(name) => match name {
            "t" => in_text = false,
            "sp" | "pic" | "graphicFrame" => placeholder.clear(),
            "p" => writer.start(Block::Paragraph),
            "tc" => writer.end_cell(),
            "tr" => writer.end_row(),
            "tbl" => writer.end_table(),
            _ => {}
        },
        Node::Text(text) if in_text => writer.text(text),
        Node::Text(_) => {}
    })?;
    Ok(has_picture)
}
