//! Parses the JSON text of one record.

use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};

use crate::read::error::Problem;
use crate::read::fields::Fields;

pub(super) fn parse(line: &str) -> Result<Fields, Problem> {
    // Files that were joined end to end have a byte-order mark at each seam.
    let line = line.trim_start_matches('\u{feff}').trim_end();
    parse_with_vector(line).map_or_else(|| parse_json(line), Ok)
}

/// Parses a valid record that has a vector. Its numbers are most of the line, so they are read
/// apart from the rest, which is several times faster.
fn parse_with_vector(line: &str) -> Option<Fields> {
    let (before, after) = line.split_once("\"vector\":")?;
    let mut rest = after.trim_ascii_start().strip_prefix('[')?;
    let mut vector = Vec::new();
    let after = loop {
        rest = rest.trim_ascii_start();
        let (number, length) = fast_float2::parse_partial::<f32, _>(rest).ok()?;
        vector.push(number);
        match rest[length..].split_at_checked(1)? {
            (",", more) => rest = more,
            ("]", after) => break after,
            _ => return None,
        }
    };
    vector.shrink_to_fit();
    // The stand-in shows whether the list was the record's own field, and not a nested one.
    let fields = parse_json(&format!("{before}\"vector\":\"\\u0000\"{after}")).ok()?;
    fields.with_vector(vector, "\0")
}

fn parse_json(line: &str) -> Result<Fields, Problem> {
    let mut parser = serde_json::Deserializer::from_str(line);
    let fields = parser.deserialize_map(RecordVisitor).and_then(|f| parser.end().map(|()| f));
    fields.map_err(|error| match error.classify() {
        serde_json::error::Category::Data => Problem::NotAnObject,
        _ if line.contains("}\r{") => Problem::BareCarriageReturns,
        _ if line.contains('\n') => Problem::Json(format!("{error} of the record")),
        _ => Problem::Json(error.to_string().replace("line 1 column", "column")),
    })
}

/// Collects fields without losing repeated names, as a map would.
struct RecordVisitor;

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = Fields;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Fields, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
