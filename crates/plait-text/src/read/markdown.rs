//! Reads the fields in a Markdown file's front matter.

use plait_core::document::Document;
use serde_json::{Map, Value};
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use super::error::{Problem, ReadError};
use super::fields::Fields;
use super::options::Columns;
use super::value::number_or_text;
use crate::front_matter::{FrontMatter, Syntax};

/// How deeply lists and mappings may nest.
const MAX_DEPTH: usize = 32;

type Entries = Vec<(String, Value)>;

/// Why front matter does not parse.
struct Fault {
    /// Within the front matter, from 1.
    line: usize,
    cause: String,
}

/// `document` with the fields of its front matter, if it has any.
pub(super) fn with_front_matter(document: Document) -> Result<Document, ReadError> {
    let Some(front_matter) = FrontMatter::find(&document.text) else { return Ok(document) };
    let FrontMatter { syntax, fields, lines_before, end } = front_matter;
    let parse = if syntax == Syntax::Yaml { yaml } else { toml };
    let entries = match end {
        Some(_) => parse(fields),
        None => Err(Fault { line: 0, cause: "it has no closing line".to_owned() }),
    };
    match entries {
        Ok(entries) => Fields::from_iter(entries).describe(document),
        Err(Fault { line, cause }) => {
            // The lines that parse by themselves may still tell which document to close.
            let lines = fields.lines().filter(|line| !line.starts_with([' ', '\t']));
            let salvaged: Fields = lines.filter_map(|line| parse(line).ok()).flatten().collect();
            Err(ReadError::from(Problem::FrontMatter(cause))
                .at_line((lines_before + line) as u64)
                .about(salvaged.identity(Some(&document.id), &Columns::default())))
        }
    }
}

fn toml(text: &str) -> Result<Entries, Fault> {
    fn entries(table: toml::Table) -> impl Iterator<Item = (String, Value)> {
        table.into_iter().map(|(name, value)| (name, convert(value)))
    }
    fn convert(value: toml::Value) -> Value {
        match value {
            toml::Value::String(text) => text.into(),
            toml::Value::Integer(number) => number.into(),
            toml::Value::Float(number) => number.into(),
            toml::Value::Boolean(truth) => truth.into(),
            toml::Value::Datetime(time) => time.to_string().into(),
            toml::Value::Array(items) => items.into_iter().map(convert).collect(),
            toml::Value::Table(table) => entries(table).collect(),
        }
    }
    toml::from_str(text).map(|table| entries(table).collect()).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        Fault { line: 1 + before.matches('\n').count(), cause: error.message().to_owned() }
    })
}

fn yaml(text: &str) -> Result<Entries, Fault> {
    let mut reader = Yaml { parser: Parser::new_from_str(text), line: 1 };
    let mut entries = Vec::new();
    loop {
        match reader.next()? {
            Event::StreamEnd => return Ok(entries),
            Event::MappingStart(..) => entries.extend(reader.mapping(0)?),
            Event::StreamStart | Event::DocumentStart | Event::DocumentEnd => {}
            _ => return Err(reader.fault("expected lines of the form `name: value`")),
        }
    }
}

/// Builds values from the parser's events. A YAML loader would turn the id `007` into 7 and the
/// version `1.10` into 1.1.
struct Yaml<'a> {
    parser: Parser<std::str::Chars<'a>>,
    line: usize,
}

impl Yaml<'_> {
    fn next(&mut self) -> Result<Event, Fault> {
        let (event, mark) = self.parser.next_token().map_err(|error| Fault {
            line: error.marker().line(),
            cause: error.info().to_owned(),
        })?;
        self.line = mark.line();
        Ok(event)
    }

    fn fault(&self, cause: &str) -> Fault {
        Fault { line: self.line, cause: cause.to_owned() }
    }

    fn mapping(&mut self, depth: usize) -> Result<Entries, Fault> {
        let mut entries = Vec::new();
        loop {
            match self.next()? {
                Event::MappingEnd => return Ok(entries),
                Event::Scalar(name, ..) => {
                    let event = self.next()?;
                    entries.push((name, self.value(event, depth + 1)?));
                }
                _ => return Err(self.fault("a value that starts with a brace needs quotes")),
            }
        }
    }

    fn value(&mut self, event: Event, depth: usize) -> Result<Value, Fault> {
        match event {
            _ if depth > MAX_DEPTH => Err(self.fault("it is nested too deeply")),
            Event::Scalar(text, TScalarStyle::Plain, ..) => Ok(plain_scalar(text)),
            Event::Scalar(text, ..) => Ok(text.into()),
            Event::MappingStart(..) => Ok(Map::from_iter(self.mapping(depth)?).into()),
            Event::SequenceStart(..) => {
                let mut items = Vec::new();
                loop {
                    match self.next()? {
                        Event::SequenceEnd => return Ok(items.into()),
                        event => items.push(self.value(event, depth + 1)?),
                    }
                }
            }
            _ => Err(self.fault("aliases are not read, so write the value out")),
        }
    }
}

/// A value without quotes.
fn plain_scalar(text: String) -> Value {
    match text.as_str() {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => number_or_text(text),
    }
}
