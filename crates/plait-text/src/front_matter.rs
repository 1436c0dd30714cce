//! Finds the block of fields that may open a Markdown file.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// Between lines of `---`.
    Yaml,
    /// Between lines of `+++`.
    Toml,
}

pub(crate) struct FrontMatter<'a> {
    pub syntax: Syntax,
    /// The text between the delimiters.
    pub fields: &'a str,
    /// How many lines of the file precede `fields`.
    pub lines_before: usize,
    /// Where the rest of the document starts. `None` if the closing delimiter is missing.
    pub end: Option<usize>,
}

impl<'a> FrontMatter<'a> {
    pub fn find(text: &'a str) -> Option<Self> {
        let mut rest = lines(text.trim_start());
        let opening = rest.next()?;
        let (syntax, closings, assignment) = match opening.trim_end() {
            "---" => (Syntax::Yaml, &["---", "..."][..], ':'),
            "+++" => (Syntax::Toml, &["+++"][..], '='),
            _ => return None,
        };
        let start = text.len() - text.trim_start().len() + opening.len();
        let lines_before = lines(&text[..start]).count();
        let mut at = start;
        for line in rest {
            if closings.contains(&line.trim_end()) {
                let end = Some(at + line.len());
                return Some(Self { syntax, fields: &text[start..at], lines_before, end });
            }
            at += line.len();
        }
        // With no field after it, a lone `---` is a horizontal rule.
        let fields = &text[start..];
        let has_field = lines(fields.trim_start()).next()?.contains(assignment);
        has_field.then_some(Self { syntax, fields, lines_before, end: None })
    }
}

/// The lines of `text` with their ends. A bare CR is one too, or it would hide an `allow`.
fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match text.find(['\r', '\n']) {
            Some(at) if text[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None => text.len(),
        };
        let line;
        (line, text) = text.split_at(end);
        (end > 0).then_some(line)
    })
}
