//! Gives the cells of a row the names and types of a record's fields.

use serde_json::Value;

use crate::read::access::near_miss;
use crate::read::error::{Problem, ReadError};
use crate::read::fields::Fields;
use crate::read::options::is_spelling;
use crate::read::value::number_or_text;
use crate::read::{Columns, Record};

const TEXTS: [&str; 5] = ["context", "tenant", "series", "effective_from", "effective_until"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// The id, the text or the title.
    Substance,
    Text,
    /// Split on `|`, or written as JSON.
    Names,
    Vector,
    /// Written as JSON.
    Object,
    /// A number, a text or a list of them.
    Metadata,
}

pub(super) struct Header {
    fields: Vec<(String, Shape)>,
    columns: Columns,
    /// Goes with the first record.
    warning: Option<String>,
    /// One warning about numbers is enough for a table.
    has_warned: bool,
}

impl Header {
    pub fn new<'a>(names: impl Iterator<Item = &'a str> + Clone, columns: &Columns) -> Self {
        let shape = |name: &str| {
            let is = |field: &str| is_spelling(name, field);
            match () {
                () if columns.role(name).is_some() => Shape::Substance,
                () if TEXTS.into_iter().any(is) => Shape::Text,
                () if is("allow") || is("requires") => Shape::Names,
                () if is("vector") => Shape::Vector,
                () if is("metadata") => Shape::Object,
                () => Shape::Metadata,
            }
        };
        let warning = columns.unused(names.clone());
        let fields = names.map(|name| (name.to_owned(), shape(name))).collect();
        Self { fields, columns: columns.clone(), warning, has_warned: false }
    }

    /// `None` for a row that says nothing, such as one of units, or the header again.
    pub fn record(
        &mut self,
        mut cells: Vec<String>,
        line: u64,
    ) -> Result<Option<Record>, ReadError> {
        let expected = self.fields.len();
        let found = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        cells.resize(expected, String::new());
        let pairs = || self.fields.iter().zip(&cells);
        if pairs().all(|((_, shape), cell)| *shape != Shape::Substance || cell.is_empty())
            || pairs().all(|((name, _), cell)| name == cell)
        {
            return Ok(None);
        }
        if !self.has_warned
            && self.warning.is_none()
            && let Some(((name, _), cell)) =
                pairs().find(|((_, shape), cell)| *shape == Shape::Metadata && is_formatted(cell))
        {
            self.has_warned = true;
            self.warning = Some(format!(
                "{cell:?} in the column {name:?} is kept as text, which filters with < or > pass \
                 over; if it is a number, save it without formatting, as in 1234.5"
            ));
        }
        let named = self.fields.iter().zip(cells).filter(|((name, _), _)| !name.is_empty());
        let fields: Fields =
            named.map(|((name, shape), cell)| (name.clone(), shape.read(cell))).collect();
        if found > expected {
            let has_access_column = fields.names().any(|name| near_miss(name).is_some());
            let error =
                ReadError::from(Problem::TooManyCells { found, expected, has_access_column });
            return Err(error.about(fields.identity(None, &self.columns)));
        }
        let document = fields.into_document(&self.columns)?;
        Ok(Some(Record { document, line: Some(line), warning: self.warning.take() }))
    }
}

/// `1,234.5`, `1 234,5` or `$12`. What a comma means depends on the country, so it is not guessed.
fn is_formatted(cell: &str) -> bool {
    const MARKS: [char; 5] = [',', '$', '€', '£', '¥'];
    cell.chars()
        .all(|c| c.is_ascii_digit() || c.is_whitespace() || MARKS.contains(&c) || ".-".contains(c))
        && cell.contains(MARKS)
        && cell.contains(|c: char| c.is_ascii_digit())
}

impl Shape {
    fn read(self, cell: String) -> Value {
        let list = |item: fn(String) -> Value| {
            let items = cell.split('|').map(str::trim).filter(|item| !item.is_empty());
            Some(items.map(|text| item(text.to_owned())).collect::<Vec<_>>())
                .filter(|items| !items.is_empty())
                .map_or(Value::Null, Value::Array)
        };
        match self {
            Self::Substance | Self::Text => cell.into(),
            _ if cell.is_empty() => Value::Null,
            // What looks like JSON and is not must not pass for a principal.
            Self::Names | Self::Vector | Self::Object if cell.starts_with(['[', '{']) => {
                serde_json::from_str(&cell).unwrap_or_else(|_| serde_json::json!([[cell]]))
            }
            Self::Object => cell.into(),
            Self::Names => list(Value::String),
            Self::Vector => {
                list(|text| text.parse::<f64>().map_or(Value::String(text), Value::from))
            }
            Self::Metadata if cell.contains('|') => list(number_or_text),
            Self::Metadata => number_or_text(cell),
        }
    }
}
