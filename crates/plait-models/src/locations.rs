//! Where models come from and where they are kept.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use plait_core::{Error, Result};

/// Where models are fetched from and kept. [`Locations::from_env`] gives the usual places.
#[derive(Clone)]
pub struct Locations {
    /// plait's own cache, which holds packed models.
    pub cache: PathBuf,
    /// Downloaded files, laid out as Hugging Face's own clients do, and shared with them.
    pub hub_cache: PathBuf,
    /// The hub's address.
    pub endpoint: String,
    /// An access token for private models.
    pub token: Option<String>,
    /// Whether downloads are forbidden.
    pub offline: bool,
    /// How long the hub may stay silent.
    pub timeout: Duration,
}

impl Locations {
    /// Reads `PLAIT_CACHE` and Hugging Face's `HF_*` variables.
    pub fn from_env() -> Result<Self> {
        let hub_cache = path_variable("HF_HUB_CACHE")
            .or_else(|| Some(path_variable("HF_HOME")?.join("hub")))
            .or_else(|| Some(path_variable("XDG_CACHE_HOME")?.join("huggingface/hub")))
            .or_else(|| Some(dirs::home_dir()?.join(".cache/huggingface/hub")))
            .ok_or_else(|| no_home("HF_HOME"))?;
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|value| value.parse().ok());
        Ok(Self {
            cache: cache_dir()?,
            hub_cache,
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: variable("HF_TOKEN"),
            offline: variable("HF_HUB_OFFLINE").is_some_and(|value| {
                ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str())
            }),
            timeout: Duration::from_secs(seconds.unwrap_or(10)),
        })
    }
}

/// plait's cache: `PLAIT_CACHE`, or else `plait` in the user's cache folder. It may not exist yet.
pub fn cache_dir() -> Result<PathBuf> {
    path_variable("PLAIT_CACHE")
        .or_else(|| Some(dirs::cache_dir()?.join("plait")))
        .ok_or_else(|| no_home("PLAIT_CACHE"))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn no_home(variable: &str) -> Error {
    Error::Model(
        format!("this user has no home folder; set {variable} to a writable folder").into(),
    )
}
