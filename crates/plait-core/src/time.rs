//! Dates as records and commands spell them.

pub use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::{Error, Result};

/// Reads an RFC 3339 time, or a date or time without an offset, which is taken as UTC.
pub fn parse_time(text: &str) -> Result<Timestamp> {
    let text = text.trim();
    text.parse::<Timestamp>()
        .or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?))
        .map_err(|_| Error::Date(text.to_owned()))
}
