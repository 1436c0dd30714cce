//! Conditions on metadata, and how values compare.

use std::ops::Bound;
use std::str::FromStr;

use serde_json::Value;

use crate::document::Metadata;
use crate::time::parse_time;
use crate::{Error, Result};

/// A condition on one metadata key. A list meets it if any of its values does.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    /// In lower case, since keys ignore case.
    pub key: String,
    /// What a value must be.
    pub test: Test,
    /// Turns the result around. A document without the key then passes.
    pub negated: bool,
}

/// What a [`Filter`] asks of a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// It is one of these. None at all matches nothing.
    AnyOf(Vec<Atom>),
    /// It lies on this scale, between these bounds.
    Within(Scale, Bound<f64>, Bound<f64>),
}

/// A value as equality sees it. Text stays apart from numbers so that "3.10" is not "3.1".
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Atom {
    /// A string or a boolean.
    Text(String),
    /// A number, in its shortest spelling.
    Number(String),
}

/// What a range is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// Numbers, also when stored as strings.
    Number,
    /// Dates and times, in seconds.
    Time,
}

impl Filter {
    /// Keeps documents whose `key` is one of `values`.
    pub fn any_of(key: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut atoms = Vec::new();
        for value in values {
            atoms.push(Atom::Text(value.as_ref().to_owned()));
            atoms.extend(value.as_ref().parse().ok().map(|number| Atom::number(&number)));
        }
        Self { key: key.trim().to_lowercase(), test: Test::AnyOf(atoms), negated: false }
    }

    /// Whether a document with this metadata passes.
    pub fn accepts(&self, metadata: &Metadata) -> bool {
        let passes = |value: &Value| match &self.test {
            Test::AnyOf(atoms) => Atom::of(value).is_some_and(|atom| atoms.contains(&atom)),
            Test::Within(scale, low, high) => Scale::of(value).is_some_and(|(of, position)| {
                of == *scale && std::ops::RangeBounds::contains(&(*low, *high), &position)
            }),
        };
        values(metadata).any(|(key, value)| key == self.key && passes(value)) != self.negated
    }
}

/// Every single value in `metadata`, with its key in lower case.
pub fn values(metadata: &Metadata) -> impl Iterator<Item = (String, &Value)> {
    metadata.iter().flat_map(|(key, value)| {
        let list = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        list.iter().map(|value| (key.to_lowercase(), value))
    })
}

impl Atom {
    /// The atom of a flat value.
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Some(Self::Text(text.clone())),
            Value::Bool(flag) => Some(Self::Text(flag.to_string())),
            Value::Number(number) => Some(Self::number(number)),
            Value::Null | Value::Array(_) | Value::Object(_) => None,
        }
    }

    // Whole numbers keep every digit; Rust prints 2024.0 as 2024, so the two are equal.
    fn number(number: &serde_json::Number) -> Self {
        match number.as_f64() {
            Some(float) if number.is_f64() => Self::Number(float.to_string()),
            _ => Self::Number(number.to_string()),
        }
    }
}

impl Scale {
    /// The scale that a value lies on, and where.
    pub fn of(value: &Value) -> Option<(Self, f64)> {
        match value {
            Value::Number(number) => Some((Self::Number, number.as_f64()?)),
            Value::String(text) => Self::of_text(text),
            _ => None,
        }
    }

    fn of_text(text: &str) -> Option<(Self, f64)> {
        if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
            return None;
        }
        match text.parse::<f64>() {
            Ok(number) => number.is_finite().then_some((Self::Number, number)),
            Err(_) => Some((Self::Time, parse_time(text).ok()?.as_duration().as_secs_f64())),
        }
    }
}

/// Reads `key=a`, `key=a|b`, `key!=a|b`, `key<3`, `key<=3`, `key>2025-01-01` or `key>=3`.
impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = |problem: &str| Error::Invalid(format!("the filter {text:?} {problem}"));
        let (key, operator, value) = text
            .char_indices()
            .find_map(|(at, _)| {
                let operators = ["!=", "<=", ">=", "==", "=", "<", ">"];
                let operator = operators.into_iter().find(|o| text[at..].starts_with(o))?;
                Some((text[..at].trim(), operator, text[at + operator.len()..].trim()))
            })
            .filter(|(key, _, value)| !key.is_empty() && !value.is_empty())
            .ok_or_else(|| {
                invalid("is incomplete; write KEY=VALUE, KEY=A|B, KEY!=VALUE or KEY>=NUMBER")
            })?;
        if !operator.starts_with(['<', '>']) {
            return Ok(Self { negated: operator == "!=", ..Self::any_of(key, split_list(value)) });
        }
        let (scale, limit) = Scale::of_text(value)
            .ok_or_else(|| invalid("needs a number or a date such as 2025-03-31 to compare"))?;
        let test = match operator {
            "<" => Test::Within(scale, Bound::Unbounded, Bound::Excluded(limit)),
            "<=" => Test::Within(scale, Bound::Unbounded, Bound::Included(limit)),
            ">" => Test::Within(scale, Bound::Excluded(limit), Bound::Unbounded),
            _ => Test::Within(scale, Bound::Included(limit), Bound::Unbounded),
        };
        Ok(Self { key: key.to_lowercase(), test, negated: false })
    }
}

/// Splits at each `|`, except that `\|` is a bar within a value.
fn split_list(text: &str) -> Vec<String> {
    let mut values: Vec<String> = Vec::new();
    for piece in text.split('|') {
        match values.last_mut() {
            Some(last) if last.ends_with('\\') => {
                last.replace_range(last.len() - 1.., &format!("|{piece}"));
            }
            _ => values.push(piece.to_owned()),
        }
    }
    values.iter().map(|value| value.trim().to_owned()).collect()
}
