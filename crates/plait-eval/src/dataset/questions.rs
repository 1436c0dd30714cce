//! The layouts of a file of questions.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::qrels::split;
use super::record::{self, Unknown};
use crate::Result;
use crate::question::Question;
use crate::source::Source;

/// `[[question]]` tables.
pub(super) fn from_toml(source: &Source) -> Result<Vec<Question>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        #[serde(default, alias = "questions")]
        question: Vec<toml::Spanned<toml::Table>>,
    }

    let place_of = source.places();
    let file: File = toml::from_str(&source.text).map_err(|error| {
        let cause = error.message().trim();
        let place = place_of(error.span().map_or(0, |span| span.start));
        place.problem(format!("{cause}; write each question as a TOML table under [[question]]"))
    })?;
    let parse = |(number, table): (usize, toml::Spanned<toml::Table>)| {
        let place = place_of(table.span().start);
        record::question(to_json(table.into_inner().into()), number, place, Unknown::Refuse)
    };
    (1..).zip(file.question).map(parse).collect()
}

fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(values) => values.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(k, v)| (k, to_json(v))).collect(),
    }
}

/// One JSON object a line, or an array of them.
pub(super) fn from_json(source: &Source, unknown: Unknown) -> Result<Vec<Question>> {
    let broken = |line, error: serde_json::Error| {
        let advice = "write one object a line, or one array of objects";
        source
            .place(line)
            .problem(format!("the JSON breaks at column {}; {advice}", error.column()))
    };
    let objects: Vec<_> = if source.text.trim_start().starts_with('[') {
        let items: Vec<&RawValue> =
            serde_json::from_str(&source.text).map_err(|error| broken(error.line(), error))?;
        let (place_of, start) = (source.places(), source.text.as_ptr().addr());
        let line_of = |item: &str| place_of(item.as_ptr().addr() - start).line;
        items.into_iter().map(|item| (line_of(item.get()), item.get())).collect()
    } else {
        source.lines().collect()
    };
    let parse = |(number, (line, text))| {
        let value = serde_json::from_str(text).map_err(|error| broken(line, error))?;
        record::question(value, number, source.place(line), unknown)
    };
    (1..).zip(objects).map(parse).collect()
}

/// An id, a tab and a text on each line.
pub(super) fn from_topics(source: &Source) -> Result<Vec<Question>> {
    let parse = |(line, row): (usize, &str)| {
        let place = source.place(line);
        // Quotation marks belong to the text, unless a spreadsheet put them around the id too.
        let cells = match row.starts_with('"') {
            true => split(row, '\t'),
            false => row.split('\t').map(|cell| cell.trim().to_owned()).collect(),
        };
        match &cells[..] {
            [id, text, rest @ ..] if rest.iter().all(String::is_empty) => {
                Ok(Question::new(id.clone(), text.clone(), place))
            }
            _ => {
                let advice = "this is not a topic; write an id, a tab and a text, and nothing more";
                Err(place.problem(advice).into())
            }
        }
    };
    source.lines().map(parse).collect()
}
