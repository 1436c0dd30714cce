//! `plait.toml`, the settings file in an index's folder.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use plait_core::query::Options;
use plait_core::settings::Settings;
use plait_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::HttpAuthorizer;

const TOKEN_VARIABLE: &str = "PLAIT_AUTHORIZER_TOKEN";
const DEFAULT_TIMEOUT_MS: u64 = 2_000;

/// Unknown keys are refused: a misspelt `[authorizer]` must not pass for none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// The cross-encoder for `rerank`, by hub name or folder.
    pub reranker: Option<String>,
    pub search: Options,
    pub authorizer: Option<AuthorizerConfig>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AuthorizerConfig {
    url: String,
    timeout_ms: Option<u64>,
}

impl Config {
    pub fn path(folder: &Path) -> PathBuf {
        folder.join("plait.toml")
    }

    /// The defaults, if there is no file.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = Self::path(folder);
        let text = match std::fs::read_to_string(&path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Self::default());
            }
            text => text.map_err(|error| unusable(&path, error))?,
        };
        let config: Self = toml::from_str(&text).map_err(|error| unusable(&path, error))?;
        Settings::resolve(config.search).map_err(|error| unusable(&path, error))?;
        Ok(config)
    }

    /// Copies the file as it is. Other settings in `to` are refused, as they may name an authorizer.
    pub fn copy(from: &Path, to: &Path) -> Result<()> {
        let (source, target) = (Self::path(from), Self::path(to));
        let settings = std::fs::read(&source).map_err(|error| unusable(&source, error))?;
        if std::fs::read(&target).is_ok_and(|other| other != settings) {
            let advice = format!("it differs from {}; move it aside", source.display());
            return Err(unusable(&target, advice));
        }
        let written = std::fs::create_dir_all(to).and_then(|()| std::fs::write(&target, settings));
        written.map_err(|error| unusable(&target, error))
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let path = Self::path(folder);
        let write = || -> Result<(), plait_core::Cause> {
            let mut draft =
                tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
            draft.write_all(toml::to_string(self)?.as_bytes())?;
            draft.as_file().sync_all()?;
            draft.persist(&path)?;
            Ok(())
        };
        write().map_err(|error| unusable(&path, error))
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
