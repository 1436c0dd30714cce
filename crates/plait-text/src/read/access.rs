//! The fields that restrict a document. A slip in one of them must never leave it open.

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::error::Problem;
use super::table::SEPARATORS;
use super::value::{invalid, names};
use crate::front_matter::FrontMatter;

/// What people append to `allow` or `tenant` while meaning just that.
const ENDINGS: &str = "s ed uuid id name key list user group role principal reader to for only";
/// Words that happen to be one slip away from `allow`.
const ORDINARY_WORDS: &str =
    "aglow allot allowjs alloy callow fallow gallow hallow mallow tallow wallow";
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

/// The keys in a JSON text as they are written, and whatever in its strings looks like one.
pub(super) fn json_keys(text: &str) -> impl Iterator<Item = &str> {
    memchr::memchr_iter(b':', text.as_bytes()).filter_map(|colon| {
        let key = text[..colon].trim_ascii_end().strip_suffix('"')?;
        Some(&key[memchr::memrchr(b'"', key.as_bytes())? + 1..])
    })
}

/// Tells without parsing which JSON texts have no access field.
#[derive(Default)]
pub(super) struct KeySieve {
    harmless: FxHashSet<String>,
}

impl KeySieve {
    /// Bounds the memory for a file whose keys never repeat.
    const REMEMBERED: usize = 1024;

    /// Errs towards `true`.
    pub fn may_restrict(&mut self, text: &str) -> bool {
        json_keys(text).any(|key| {
            if self.harmless.contains(key) {
                return false;
            }
            let is_suspect = key.contains("\\u") || near_miss(key.trim()).is_some();
            if !is_suspect && self.harmless.len() < Self::REMEMBERED {
                self.harmless.insert(key.to_owned());
            }
            is_suspect
        })
    }
}

/// Whether a text of unknown type starts like records or front matter with an access field.
pub(super) fn opens_with_field(text: &str) -> bool {
    let names_one = |part: &str, separators: &[char]| {
        part.contains(separators) && part.split(separators).any(|name| near_miss(name).is_some())
    };
    match FrontMatter::find(text) {
        Some(found) => names_one(found.fields, &['\n', '\r', ':', '=']),
        None if text.trim_start().starts_with(['{', '[']) => KeySieve::default().may_restrict(text),
        None => names_one(text.trim_start().lines().next().unwrap_or_default(), &SEPARATORS),
    }
}
