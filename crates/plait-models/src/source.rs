//! From a model's name to a folder of its files.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::Locations;
use crate::error::{Problem, Result};
use crate::hub::Repository;

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";

const ENGLISH_EMBEDDER: &str = "ibm-granite/granite-embedding-small-english-r2";

/// The name under which a model is recorded: an alias resolved, a folder made absolute.
///
/// A folder that exists wins over a hub model of the same name. The network is never used.
pub fn canonical_name(name: &str) -> String {
    if name == "english" {
        return ENGLISH_EMBEDDER.to_owned();
    }
    match fs::canonicalize(name) {
        Ok(folder) if folder.is_dir() => folder.to_string_lossy().into_owned(),
        _ => name.to_owned(),
    }
}

fn is_hub_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
    };
    name.splitn(2, '/').all(is_part)
}

/// A model's files, in the user's folder or in the hub's cache.
pub(crate) struct Source<'a> {
    pub name: &'a str,
    folder: PathBuf,
    hub: Option<(Repository<'a>, String)>,
}

impl<'a> Source<'a> {
    /// `name` is a canonical name.
    pub fn find(name: &'a str, locations: &'a Locations) -> Result<Self> {
        if Path::new(name).is_dir() {
            return Ok(Self { name, folder: name.into(), hub: None });
        }
        if !is_hub_name(name) {
            return Err(Problem::Name);
        }
        let repository = Repository::new(name, locations);
        let commit = repository.commit()?;
        Ok(Self { name, folder: repository.snapshot(&commit), hub: Some((repository, commit)) })
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    /// Makes sure of the `required` files, and of those `optional` ones that the model has. Other
    /// clients share the cache, and may have fetched only some of them.
    pub fn fetch(&self, optional: &[&'static str], required: &[&'static str]) -> Result<()> {
        let absent = |file: &&&str| !self.path(file).is_file();
        if let Some((repository, commit)) = &self.hub {
            let optional = if repository.is_offline() { &[] } else { optional };
            for file in optional.iter().chain(required).filter(absent) {
                repository.download(commit, file)?;
            }
        }
        required.iter().find(absent).map_or(Ok(()), |file| Err(Problem::Missing(file)))
    }

    /// A text file's content, if the model has that file.
    pub fn text(&self, file: &str) -> Result<Option<String>> {
        let path = self.path(file);
        match fs::read(&path) {
            Ok(bytes) => {
                Ok(Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()))
            }
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Problem::Read { path, cause }),
        }
    }

    /// A JSON file's content, if the model has that file.
    pub fn optional_json<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        let parsed = self.text(file)?.map(|text| serde_json::from_str(&text));
        parsed.transpose().map_err(|cause| Problem::damaged(&self.path(file), cause))
    }

    pub fn json<T: DeserializeOwned>(&self, file: &'static str) -> Result<T> {
        self.optional_json(file)?.ok_or(Problem::Missing(file))
    }
}
