//! How files are read.

use std::time::Duration;

use serde::Serialize;

/// How files are read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadOptions {
    /// The encoding of files that have no byte-order mark, such as `windows-1252`. UTF-8 if `None`.
    pub encoding: Option<String>,
    /// Where records keep their id, text and title.
    pub columns: Columns,
    /// How long the parser of a PDF, office or HTML file may take.
    pub timeout: Duration,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { encoding: None, columns: Columns::default(), timeout: Duration::from_secs(120) }
    }
}

/// Other names for the fields of records. A record that lacks them is read by the usual names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Columns {
    /// Stands for `id`.
    pub id: Option<String>,
    /// These stand for `text`, each as a paragraph.
    pub text: Vec<String>,
    /// Stands for `title`.
    pub title: Option<String>,
}

/// What a column or field is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Id,
    Text,
    Title,
}

impl Columns {
    pub(super) fn role(&self, name: &str) -> Option<Role> {
        let is = |field: &str| is_spelling(name, field);
        if self.id.as_deref().is_some_and(is) || is("id") || is("_id") {
            Some(Role::Id)
        } else if self.text.iter().any(|field| is(field)) || is("text") {
            Some(Role::Text)
        } else {
            (self.title.as_deref().is_some_and(is) || is("title")).then_some(Role::Title)
        }
    }

    /// Whether fields of these names make a record.
    pub(super) fn are_among<'a>(&self, names: impl Iterator<Item = &'a str> + Clone) -> bool {
        // One column may be named as both.
        let is_text = |name| self.text.iter().any(|field| is_spelling(name, field));
        names.clone().any(|name| self.role(name) == Some(Role::Id))
            && names.clone().any(|name| self.role(name) == Some(Role::Text) || is_text(name))
    }

    /// The warning for a record with these names, if it lacks a column that the user named.
    pub(super) fn unused<'a>(
        &self,
        names: impl Iterator<Item = &'a str> + Clone,
    ) -> Option<String> {
        let mut named = self.id.iter().chain(&self.text).chain(&self.title);
        let absent = named.find(|column| !names.clone().any(|name| is_spelling(name, column)))?;
        Some(format!("its first record has no column {absent:?}; check the spelling"))
    }

    /// Whether the user expects records.
    pub(super) fn are_named(&self) -> bool {
        self.id.is_some() || !self.text.is_empty()
    }
}

/// Whether `given` names `field`, case aside. Words may be joined in any usual way.
pub(super) fn is_spelling(given: &str, field: &str) -> bool {
    const JOINERS: [char; 3] = ['_', '-', ' '];
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !JOINERS.contains(c)).flat_map(char::to_lowercase)
    }
    let given = given.trim();
    if field.is_ascii() && !field.trim_start_matches('_').contains(JOINERS) {
        return given.eq_ignore_ascii_case(field);
    }
    letters(given).eq(letters(field))
}
