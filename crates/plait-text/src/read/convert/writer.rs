//! Writes Markdown from a stream of text and structure.

use plait_core::document::{Document, Format};

use crate::read::Contents;
use crate::read::decode::within_limit;
use crate::read::error::Problem;

/// What the text that is being written stands in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::read) enum Block {
    #[default]
    Paragraph,
    /// With its level, from 1.
    Heading(usize),
    Item,
    /// Keeps its white space.
    Code,
}

#[derive(Default)]
pub(in crate::read) struct Writer {
    /// The first top-level heading, unless it is set before.
    pub title: Option<String>,
    markdown: String,
    pages: Vec<usize>,
    block: Block,
    /// The text of the current block or cell.
    pending: String,
    follows_item: bool,
    /// How many tables are open. Inner ones become the text of a cell.
    tables: usize,
    rows: Vec<Vec<String>>,
    cells: Vec<String>,
}

impl Writer {
    /// Ends the current block. Inside a table, that only parts two words.
    pub fn start(&mut self, block: Block) {
        if self.tables > 0 {
            return self.text(" ");
        }
        self.flush();
        self.block = block;
    }

    /// Like `start`, except inside a heading, code, or a list item that has no text yet.
    pub fn start_paragraph(&mut self) {
        match self.block {
            Block::Heading(_) | Block::Code if !self.pending.ends_with('\n') => self.break_line(),
            Block::Heading(_) | Block::Code => {}
            Block::Item if self.pending.is_empty() => {}
            Block::Item | Block::Paragraph => self.start(Block::Paragraph),
        }
    }

    pub fn text(&mut self, text: &str) {
        let keeps_space = self.block == Block::Code;
        for c in text.chars() {
            match c {
                '\n' | '\t' | ' ' if keeps_space => self.pending.push(c),
                '\r' if keeps_space => {}
                _ if c.is_whitespace() => {
                    if !self.pending.is_empty() && !self.pending.ends_with([' ', '\n']) {
                        self.pending.push(' ');
                    }
                }
                _ if c.is_control() || c == '\u{ad}' => {}
                _ => self.pending.push(c),
            }
        }
    }

    pub fn break_line(&mut self) {
        match self.block {
            Block::Paragraph | Block::Code if self.tables == 0 => self.pending.push('\n'),
            _ => self.text(" "),
        }
    }

    /// Starts a page or a slide.
    pub fn turn(&mut self) {
        self.start(Block::Paragraph);
        self.separate(false);
        self.pages.push(self.markdown.len());
    }

    /// How many bytes the finished blocks take.
    pub fn written(&self) -> usize {
        self.markdown.len()
    }

    pub fn start_table(&mut self) {
        self.start(Block::Paragraph);
        self.tables += 1;
    }

    pub fn end_cell(&mut self) {
        if self.tables != 1 {
            return self.text(" ");
        }
        self.cells.push(self.pending.trim().to_owned());
        self.pending.clear();
    }

    pub fn end_row(&mut self) {
        if self.tables != 1 {
            return self.start(Block::Paragraph);
        }
        let mut cells = std::mem::take(&mut self.cells);
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        self.rows.extend((!cells.is_empty()).then_some(cells));
    }

    pub fn end_table(&mut self) {
        self.end_cell();
        self.end_row();
        self.tables = self.tables.saturating_sub(1);
        if self.tables > 0 {
            return;
        }
        let mut rows = std::mem::take(&mut self.rows);
        let width = rows.iter().map(Vec::len).max().unwrap_or_default();
        // One row or one column is a frame around text.
        if width < 2 || rows.len() < 2 {
            for cell in rows.into_iter().flatten() {
                self.pending = cell;
                self.flush();
            }
            return;
        }
        rows[0].resize(width, String::new());
        rows.insert(1, vec!["---".to_owned(); width]);
        self.separate(false);
        for row in rows {
            for cell in row {
                self.markdown.extend(["| ", &cell.replace('|', "\\|"), " "]);
            }
            self.markdown.push_str("|\n");
        }
    }

    pub fn finish(mut self, warning: Option<String>) -> Result<Contents, Problem> {
        self.tables = self.tables.min(1);
        self.end_table();
        within_limit(self.markdown.len())?;
        let Self { title, markdown: text, pages, .. } = self;
        let document =
            Document { text, format: Format::Markdown, pages, title, ..Document::default() };
        Ok(Contents::One(Box::new(document), warning))
    }

    fn flush(&mut self) {
        let pending = std::mem::take(&mut self.pending);
        let text = pending.trim();
        if text.is_empty() {
            return;
        }
        self.separate(self.block == Block::Item);
        match self.block {
            Block::Heading(level) => {
                if level == 1 && self.title.is_none() {
                    self.title = Some(text.to_owned());
                }
                self.markdown.extend([&"#".repeat(level.clamp(1, 6)), " ", text, "\n"]);
            }
            Block::Item => self.markdown.extend(["- ", text, "\n"]),
            Block::Code => {
                let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
                let fence = "`".repeat(3.max(longest + 1));
                self.markdown.extend([
                    &fence,
                    "\n",
                    pending.trim_matches('\n').trim_end(),
                    "\n",
                    &fence,
                    "\n",
                ]);
            }
            Block::Paragraph => {
                for line in text.lines().map(str::trim) {
                    let escape = if looks_like_markup(line) { "\\" } else { "" };
                    self.markdown.extend([escape, line, "\n"]);
                }
            }
        }
    }

    /// Leaves a blank line, except between the items of a list.
    fn separate(&mut self, is_item: bool) {
        let continues_list = std::mem::replace(&mut self.follows_item, is_item) && is_item;
        if !continues_list && !self.markdown.is_empty() && !self.markdown.ends_with("\n\n") {
            self.markdown.push('\n');
        }
    }
}

/// Whether a line would pass for a heading or front matter, or would swallow later headings.
fn looks_like_markup(line: &str) -> bool {
    const OPENERS: [&str; 8] = ["```", "~~~", "<!", "<?", "<script", "<style", "<pre", "<textarea"];
    let first_word = line.split(' ').next().unwrap_or_default();
    let repeats = |text: &str, mark| !text.is_empty() && text.chars().all(|c| c == mark);
    repeats(first_word, '#')
        || ['-', '=', '+'].into_iter().any(|mark| repeats(line, mark))
        || OPENERS.iter().any(|opener| line.starts_with(opener))
}
