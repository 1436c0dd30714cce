//! Reads a web page without its navigation, scripts and styles.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use super::{Block, Writer};
use crate::read::decode::{TextFile, encoding, read_bytes};
use crate::read::error::Problem;
use crate::read::{Contents, MAX_DOCUMENT_BYTES, ReadOptions};
use crate::word_list::is_in;

/// Elements nested deeper give their text, but no structure. Browsers stop here too.
const MAX_DEPTH: usize = 512;
/// How far into a page its encoding is declared, in bytes.
const DECLARATION_REACH: usize = 1024;

const VOID: &str = "area base br col embed hr img input link meta param source track wbr";
const UNSEEN: &str = "script style template noscript svg iframe select textarea dialog nav";
const PARAGRAPHS: &str = "p div section article main aside header footer blockquote figure \
    figcaption address details summary dl dt dd ul ol hr form fieldset center caption";
const NAVIGATION_ROLES: &str = "navigation banner contentinfo search menu menubar complementary";
/// Classes and ids that pages without semantic elements give their navigation.
const NAVIGATION_NAMES: &str = "nav navbar navigation navheader navfooter sidebar sphinxsidebar \
    breadcrumb breadcrumbs headerlink skip-link cookie-banner footer toc";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Visibility {
    Shown,
    /// The page's own header, of which only the main heading counts.
    Banner,
    /// Navigation, though a page may wrap its main part in what looks like it.
    Aside,
    Hidden,
}

struct Element {
    name: String,
    visibility: Visibility,
    /// Whether this is or lies in the page's main part.
    in_main: bool,
    /// Whether headers, footers and asides belong to the text here.
    in_article: bool,
}

#[derive(Default)]
struct Reader {
    writer: Writer,
    open: Vec<Element>,
    /// Once a page marks its main part, nothing else counts.
    has_main: bool,
    title: Option<String>,
}

pub(in crate::read) fn html(path: &Path, options: &ReadOptions) -> Result<Contents, Problem> {
    let bytes = read_bytes(path, MAX_DOCUMENT_BYTES)?;
    let encoding =
        declared_encoding(&bytes).map_or_else(|| encoding(options.encoding.as_deref()), Ok)?;
    let text = TextFile::decode(bytes, encoding)?;
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut reader = Reader::default();
    for token in Tokenizer::new_with_emitter(text.as_str(), emitter).flatten() {
        match token {
            Token::StartTag(tag) => reader.open(&tag),
            Token::EndTag(tag) => reader.close(&String::from_utf8_lossy(&tag.name)),
            Token::String(text) => reader.text(&String::from_utf8_lossy(&text)),
            _ => {}
        }
    }
    reader.close_down_to(0);
    reader.writer.title = reader.title.or(reader.writer.title);
    reader.writer.finish(None)
}

/// The encoding that a page names for itself, unless that is UTF-8.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let start =
        String::from_utf8_lossy(&bytes[..bytes.len().min(DECLARATION_REACH)]).to_lowercase();
    let (_, rest) = start.split_once("charset=").or_else(|| start.split_once("encoding="))?;
    let label =
        rest.trim_start_matches(['"', '\'']).split(['"', '\'', ' ', ';', '/', '>']).next()?;
    let declared = Encoding::for_label_no_replacement(label.as_bytes())?.output_encoding();
    Some(declared).filter(|&declared| declared != UTF_8)
}

/// Whether the start of `next` stands for the end tag of `open`, which HTML lets a page leave out.
fn ends(next: &str, open: &str) -> bool {
    match open {
        "p" => {
            is_in(PARAGRAPHS, next) || is_in("li tr td th pre table nav h1 h2 h3 h4 h5 h6", next)
        }
        "td" | "th" => is_in("td th tr tbody tfoot", next),
        "tr" => is_in("tr tbody tfoot", next),
        "dt" | "dd" => is_in("dt dd", next),
        "li" => next == "li",
        _ => false,
    }
}

fn heading_level(name: &str) -> Option<usize> {
    name.strip_prefix('h')?.parse().ok().filter(|level| (1..=6).contains(level))
}

impl Element {
    fn new(tag: &StartTag<()>, parent: Option<&Self>) -> Self {
        let name = String::from_utf8_lossy(&tag.name).into_owned();
        let attribute = |name: &str| std::str::from_utf8(tag.attributes.get(name.as_bytes())?).ok();
        let role = attribute("role").unwrap_or_default();
        let is_main = name == "main" || role == "main";
        let in_main = is_main || parent.is_some_and(|parent| parent.in_main);
        let in_article = in_main
            || matches!(name.as_str(), "article" | "section")
            || parent.is_some_and(|parent| parent.in_article);
        let is_hidden = is_in(UNSEEN, &name)
            || attribute("hidden").is_some_and(|value| value != "until-found")
            || attribute("style").is_some_and(|css| css.replace(' ', "").contains("display:none"));
        // An id may be made from a heading, so inside the text it tells nothing.
        let id = attribute("id").filter(|_| !in_article && name == "div");
        let mut names = attribute("class").unwrap_or_default().split_ascii_whitespace().chain(id);
        let is_navigation = is_in(NAVIGATION_ROLES, role)
            || (!in_article && matches!(name.as_str(), "footer" | "aside"))
            || (!is_in("html body", &name) && names.any(|it| is_in(NAVIGATION_NAMES, it)));
        let visibility = match parent.map_or(Visibility::Shown, |parent| parent.visibility) {
            Visibility::Hidden => Visibility::Hidden,
            _ if is_hidden => Visibility::Hidden,
            _ if is_main => Visibility::Shown,
            _ if is_navigation => Visibility::Aside,
            Visibility::Shown if name == "header" && !in_article => Visibility::Banner,
            Visibility::Banner if name == "h1" => Visibility::Shown,
            inherited => inherited,
        };
        Self { name, visibility, in_main, in_article }
    }
}

impl Reader {
    fn shows(&self, element: Option<&Element>) -> bool {
        element.map_or(!self.has_main, |element| {
            element.visibility == Visibility::Shown && (element.in_main || !self.has_main)
        })
    }

    fn open(&mut self, tag: &StartTag<()>) {
        let name = String::from_utf8_lossy(&tag.name);
        while self.open.last().is_some_and(|last| ends(&name, &last.name)) {
            self.close_down_to(self.open.len() - 1);
        }
        let element = Element::new(tag, self.open.last());
        if element.in_main && !self.has_main && self.shows(Some(&element)) {
            self.has_main = true;
            self.writer = Writer::default();
        }
        let has_room = self.open.len() < MAX_DEPTH;
        if self.shows(Some(&element)) {
            match element.name.as_str() {
                "br" => self.writer.break_line(),
                _ if !has_room => self.writer.text(" "),
                "li" => self.writer.start(Block::Item),
                "pre" => self.writer.start(Block::Code),
                "table" if !tag.self_closing => self.writer.start_table(),
                "td" | "th" if tag.self_closing => self.writer.end_cell(),
                name if is_in(PARAGRAPHS, name) => self.writer.start_paragraph(),
                name => heading_level(name)
                    .into_iter()
                    .for_each(|n| self.writer.start(Block::Heading(n))),
            }
        }
        let is_needed = has_room || (self.open.len() == MAX_DEPTH && is_in(UNSEEN, &element.name));
        if is_needed && !tag.self_closing && !is_in(VOID, &element.name) {
            self.open.push(element);
        }
    }

    fn close(&mut self, name: &str) {
        if let Some(depth) = self.open.iter().rposition(|element| element.name == name) {
            self.close_down_to(depth);
        }
    }

    fn close_down_to(&mut self, depth: usize) {
        while self.open.len() > depth {
            let element = self.open.pop();
            let Some(Element { name, .. }) = element.filter(|it| self.shows(Some(it))) else {
                continue;
            };
            match name.as_str() {
                "td" | "th" => self.writer.end_cell(),
                "tr" => self.writer.end_row(),
                "table" => self.writer.end_table(),
                "li" | "pre" => self.writer.start(Block::Paragraph),
                name if heading_level(name).is_some() => self.writer.start(Block::Paragraph),
                name if is_in(PARAGRAPHS, name) => self.writer.start_paragraph(),
                _ => {}
            }
        }
    }

    fn text(&mut self, text: &str) {
        match self.open.last() {
            Some(element) if element.name == "title" && element.visibility == Visibility::Shown => {
                let title = text.split_whitespace().collect::<Vec<_>>().join(" ");
                self.title = self.title.take().or((!title.is_empty()).then_some(title));
            }
            element if self.shows(element) => self.writer.text(text),
            _ => {}
        }
    }
}
