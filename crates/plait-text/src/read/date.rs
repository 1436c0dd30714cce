//! Reads dates as people and spreadsheets spell them.

use std::ops::Range;

use jiff::civil::{Date, Time};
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
/// Times as spreadsheets write them: `0:00`, `2:30:00 PM`.
const CLOCKS: [&str; 4] = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"];
/// What a spreadsheet stores for the years 1927 to 2173.
const DAY_NUMBERS: Range<f64> = 10_000.0..100_000.0;

pub(super) fn date(name: &'static str, value: Value) -> Result<Timestamp, Problem> {
    let text = text(name, value)?;
    let spelled = text.trim().trim_end_matches("UTC").trim_end();
    let cause = match parse_time(spelled) {
        Ok(time) => return Ok(time),
        Err(cause) => cause,
    };
    // Spreadsheets count days from 1900 or from 1904, and a number does not tell which.
    if spelled.parse().is_ok_and(|days: f64| DAY_NUMBERS.contains(&days)) {
        return Err(Problem::DayNumber { name, text });
    }
    // The time starts with the word that has the first colon.
    let gap = spelled.split_once(':').and_then(|(before, _)| before.rfind(' '));
    let (day, time) = gap.map_or((spelled, "00:00"), |at| (&spelled[..at], &spelled[at + 1..]));
    let clock = CLOCKS.into_iter().find_map(|format| Time::strptime(format, time).ok());
    let time = clock.map_or_else(|| time.to_owned(), |clock| clock.to_string());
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
