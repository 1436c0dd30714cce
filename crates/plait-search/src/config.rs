//! `plait.toml`, an index's settings.

use std::path::Path;
use std::time::Duration;

use plait_core::query::Options;
use plait_core::settings::Settings;
use plait_core::store::WritableStore;
use plait_core::{Cause, Error, Result};
use plait_models::remote::{EmbedderOptions, Limits, LlmOptions};
use plait_store::{config_path, read_config};
use serde::Deserialize;
use toml_edit::{DocumentMut, Item};

use crate::HttpAuthorizer;

const TOKEN_VARIABLE: &str = "PLAIT_AUTHORIZER_TOKEN";
const DEFAULT_TIMEOUT_MS: u64 = 2_000;

/// Unknown keys are refused: a misspelt `[authorizer]` must not pass for none.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// The cross-encoder for `rerank`, by hub name or folder, or as `NAME@URL`.
    pub reranker: Option<String>,
    pub search: Options,
    pub authorizer: Option<AuthorizerConfig>,
    pub llm: Option<LlmOptions>,
    pub embedder: Option<EmbedderOptions>,
    pub remote: Option<Limits>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AuthorizerConfig {
    url: String,
    timeout_ms: Option<u64>,
}

impl Config {
    /// The defaults, if the index has no settings.
    pub fn load(store: &dyn WritableStore) -> Result<Self> {
        Self::parse(&store.config()?.unwrap_or_default(), &config_path(store.location()))
    }

    /// The settings that lie ready in the folder of an index that is yet to be made.
    pub fn awaiting(folder: &Path) -> Result<Self> {
        Self::parse(&read_config(folder)?.unwrap_or_default(), &config_path(folder))
    }

    /// `path` says where `text` is from.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let config: Self = toml::from_str(text).map_err(|error| unusable(path, error))?;
        Settings::resolve(config.search).map_err(|error| unusable(path, error))?;
        Ok(config)
    }

    /// Replaces the values under `[search]`. The rest of the text stays, with its comments.
    pub fn save_search(store: &dyn WritableStore, options: Options) -> Result<()> {
        let parse = |text: &str| text.parse::<DocumentMut>();
        let edit = |text: &str| -> Result<String, Cause> {
            let (mut document, new) = (parse(text)?, parse(&toml::to_string(&options)?)?);
            let search = document.entry("search").or_insert_with(toml_edit::table);
            let search = search.as_table_like_mut().ok_or("`search` is not a table")?;
            search.iter_mut().for_each(|(_, value)| *value = Item::None);
            for (name, value) in new.iter() {
                *search.entry(name).or_insert(Item::None) = value.clone();
            }
            Ok(document.to_string())
        };
        let text = edit(&store.config()?.unwrap_or_default());
        store.set_config(&text.map_err(|error| unusable(&config_path(store.location()), error))?)
    }
}

impl AuthorizerConfig {
    pub fn connect(&self) -> HttpAuthorizer {
        let timeout = Duration::from_millis(self.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS));
        HttpAuthorizer::new(&self.url, timeout, std::env::var(TOKEN_VARIABLE).ok())
    }
}

fn unusable(path: &Path, error: impl ToString) -> Error {
    let error = error.to_string();
    Error::Invalid(format!("check {}: {}", path.display(), error.trim_end()))
}
