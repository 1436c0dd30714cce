//! The three layouts of a file of questions.

use serde::Deserialize;
use serde_json::Value;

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

    let file: File = toml::from_str(&source.text).map_err(|error| {
        let cause = error.message().trim();
        let place = source.place_of(error.span().map_or(0, |span| span.start));
        place.problem(format!("{cause}; write each question as a TOML table under [[question]]"))
    })?;
    let line_ends: Vec<_> = source.text.match_indices('\n').map(|(at, _)| at).collect();
    let parse = |(number, table): (usize, toml::Spanned<toml::Table>)| {
        let place = source.place(1 + line_ends.partition_point(|&end| end < table.span().start));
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

/// One JSON object a line.
pub(super) fn from_json_lines(source: &Source, unknown: Unknown) -> Result<Vec<Question>> {
    let parse = |(number, (line, text))| {
        let place = source.place(line);
        let value = serde_json::from_str(text).map_err(|error| {
            let column = error.column();
            place.problem(format!("the JSON breaks at column {column}; write one object a line"))
        })?;
        record::question(value, number, place, unknown)
    };
    (1..).zip(source.lines()).map(parse).collect()
}

/// An id, a tab and a text on each line.
pub(super) fn from_topics(source: &Source) -> Result<Vec<Question>> {
    let parse = |(line, row): (usize, &str)| {
        let place = source.place(line);
        let Some((id, text)) = row.split_once('\t') else {
            return Err(place.problem("this is not a topic; write an id, a tab and a text").into());
        };
        Ok(Question::new(id.trim().to_owned(), text.trim().to_owned(), place))
    };
    source.lines().map(parse).collect()
}
