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
        let mut lines = text.trim_start().split_inclusive('\n');
        let opening = lines.next()?;
        let (syntax, closings, assignment) = match opening.trim_end() {
            "---" => (Syntax::Yaml, &["---", "..."][..], ':'),
            "+++" => (Syntax::Toml, &["+++"][..], '='),
            _ => return None,
        };
        let start = text.len() - text.trim_start().len() + opening.len();
        let lines_before = text[..start].lines().count();
        let mut at = start;
        for line in lines {
            if closings.contains(&line.trim_end()) {
                let end = Some(at + line.len());
                return Some(Self { syntax, fields: &text[start..at], lines_before, end });
            }
            at += line.len();
        }
        // With no field after it, a lone `---` is a horizontal rule.
        let fields = &text[start..];
        let has_field = fields.trim_start().lines().next()?.contains(assignment);
        has_field.then_some(Self { syntax, fields, lines_before, end: None })
    }
}
