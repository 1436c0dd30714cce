//! The fields that restrict a document. A slip in one of them must never leave it open.

use serde_json::Value;

use super::error::Problem;
use super::value::{invalid, names};

/// What people append to `allow` or `tenant` while meaning just that.
const ENDINGS: &str = "s ed uuid id name key list user group role principal reader to for only";
/// Words that happen to be one slip away from `allow`.
const ORDINARY_WORDS: &str = "aglow allot alloy callow fallow gallow hallow mallow tallow wallow";
/// No near miss has more bytes.
const LONGEST_NEAR_MISS: usize = 40;

/// The value of `allow`.
pub(super) fn principals(value: Value) -> Result<Vec<String>, Problem> {
    let expected = "a list of principals, [\"*\"] for everyone in the tenant or [] for nobody";
    names("allow", value.clone()).map_err(|_| invalid("allow", &value, expected))
}

/// The access field that a field of this name was probably meant to be.
pub(super) fn near_miss(name: &str) -> Option<&'static str> {
    if name.len() > LONGEST_NEAR_MISS {
        return None;
    }
    let letters: String = name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
    let mut stems = std::iter::successors(Some(letters.as_str()), |stem| {
        ENDINGS.split(' ').find_map(|ending| stem.strip_suffix(ending))
    })
    .take_while(|stem| !ORDINARY_WORDS.split(' ').any(|word| word == *stem));
    stems.find_map(|stem| {
        let is_near = |field: &&str| {
            stem.len().abs_diff(field.len()) <= 1 && strsim::osa_distance(stem, field) <= 1
        };
        ["allow", "tenant"].into_iter().find(is_near)
    })
}
