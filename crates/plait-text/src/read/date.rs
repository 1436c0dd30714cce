//! Reads dates as people and spreadsheets spell them.

use jiff::civil::Date;
use plait_core::time::{Timestamp, parse_time};
use serde_json::Value;

use super::error::Problem;
use super::value::text;

/// Spellings that can be read in only one way.
const CLEAR: [&str; 11] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y年%m月%d日",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
];
/// Spellings that some write with the day first and others with the month first.
const EITHER_WAY: [&str; 4] = ["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"];

pub(super) fn date(name: &'static str, value: Value) -> Result<Timestamp, Problem> {
    let text = text(name, value)?;
    let spelled = text.trim().trim_end_matches("UTC").trim_end();
    let cause = match parse_time(spelled) {
        Ok(time) => return Ok(time),
        Err(cause) => cause,
    };
    let (day, time) = match spelled.rsplit_once(' ') {
        Some((day, time)) if time.contains(':') => (day, time),
        _ => (spelled, "00:00"),
    };
    // A year of two digits would be read as one of the first century.
    let read = |format| Date::strptime(format, day).ok().filter(|date| date.year() >= 1000);
    let mut readings: Vec<Date> = CLEAR.into_iter().chain(EITHER_WAY).filter_map(read).collect();
    readings.dedup();
    match readings[..] {
        [] => Err(Problem::Date { name, cause }),
        [day] => parse_time(&format!("{day}T{time}")).map_err(|_| Problem::Date { name, cause }),
        _ => Err(Problem::AmbiguousDate { name, text }),
    }
}
