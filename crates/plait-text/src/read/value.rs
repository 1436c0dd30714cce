//! Converts the value of one field.

use serde_json::Value;

use super::error::Problem;

/// Past this, a float no longer tells neighbouring whole numbers apart.
const MAX_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;
/// An error quotes at most this many bytes of a value.
const QUOTED_BYTES: usize = 60;

pub(super) fn invalid(name: &'static str, value: &Value, expected: &'static str) -> Problem {
    let mut found = value.to_string();
    if found.len() > QUOTED_BYTES {
        found.replace_range(found.floor_char_boundary(QUOTED_BYTES).., "...");
    }
    Problem::Value { name, found, expected }
}

pub(super) fn text(field: &'static str, value: Value) -> Result<String, Problem> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(invalid(field, &value, "a string")),
    }
}

/// A number only if that loses nothing of the spelling.
pub(super) fn number_or_text(text: String) -> Value {
    match text.parse::<serde_json::Number>() {
        Ok(number) if number.to_string() == text => number.into(),
        _ => text.into(),
    }
}

/// An id, a tenant or a principal.
pub(super) fn name(field: &'static str, value: Value) -> Result<String, Problem> {
    match value {
        Value::String(name) if !name.trim().is_empty() => Ok(name),
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        // Data frames write 7 as 7.0.
        _ => match value.as_f64() {
            Some(whole) if whole.fract() == 0.0 && whole.abs() < MAX_EXACT_FLOAT => {
                Ok(whole.to_string())
            }
            _ => Err(invalid(field, &value, "a string that is not blank, or a whole number")),
        },
    }
}

/// A list of names, or a single one.
pub(super) fn names(field: &'static str, value: Value) -> Result<Vec<String>, Problem> {
    match value {
        Value::Array(items) => items.into_iter().map(|item| name(field, item)).collect(),
        single => Ok(vec![name(field, single)?]),
    }
}

pub(super) fn vector(field: &'static str, value: Value) -> Result<Vec<f32>, Problem> {
    let number = |item: &Value| item.as_f64().map(|number| number as f32);
    let numbers = value
        .as_array()
        .filter(|items| !items.is_empty())
        .and_then(|items| items.iter().map(number).collect());
    numbers.ok_or_else(|| invalid(field, &value, "a list of one or more numbers, or leave it out"))
}

pub(super) fn finite(vector: Vec<f32>) -> Result<Vec<f32>, Problem> {
    match vector.iter().position(|number| !number.is_finite()) {
        None => Ok(vector),
        Some(index) => Err(Problem::Value {
            name: "vector",
            found: format!("not finite at position {}", index + 1),
            expected: "a list of finite 32-bit numbers",
        }),
    }
}
