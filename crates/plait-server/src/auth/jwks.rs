//! The keys that an identity provider publishes, followed as they rotate.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use plait::Cause;
use plait_core::host::is_loopback;
use serde::Deserialize;
use tokio::sync::{Mutex, OwnedMutexGuard};
use ureq::Agent;
use ureq::http::Uri;

use super::keys::Key;
use crate::Error;

/// However many tokens ask for a fetch, the provider gets one in this time.
const PAUSE: Duration = Duration::from_secs(10);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BYTES: u64 = 1 << 20;

pub(super) struct KeySet {
    agent: Agent,
    url: Uri,
    interval: Duration,
    keys: RwLock<Arc<[Key]>>,
    /// When the last refresh ended. It is locked for the length of one.
    refreshed: Arc<Mutex<Option<Instant>>>,
}

impl KeySet {
    pub fn connect(url: &str, interval: Duration) -> Result<Self, Cause> {
        let url: Uri = url.parse()?;
        let is_local = url.host().is_some_and(is_loopback);
        if url.scheme_str() != Some("https") && !is_local {
            return Err("without https, anyone on the way could swap them for their own".into());
        }
        let config = Agent::config_builder()
            .tls_config(plait_models::system_tls())
            .timeout_global(Some(FETCH_TIMEOUT))
            // A redirect could lead off https.
            .max_redirects(0);
        // A proxy could swap the keys that come without https.
        let agent = if is_local { config.proxy(None) } else { config }.build().into();
        let keys = fetch(&agent, &url)?;
        if keys.is_empty() {
            return Err("the set holds no public key for signatures".into());
        }
        Ok(Self { agent, url, interval, keys: RwLock::new(keys), refreshed: Arc::default() })
    }

    pub fn current(&self) -> Arc<[Key]> {
        Arc::clone(&self.keys.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Notices the keys that are withdrawn, which no token would ask about.
    pub async fn follow(self: &Arc<Self>) {
        loop {
            tokio::time::sleep(self.interval).await;
            self.refresh(Arc::clone(&self.refreshed).lock_owned().await).await;
        }
    }

    /// For a token that no key fits. Those that come during the fetch wait for it, and share it.
    pub async fn refresh_early(self: &Arc<Self>) {
        let refreshed = Arc::clone(&self.refreshed).lock_owned().await;
        if refreshed.is_none_or(|last| last.elapsed() >= PAUSE) {
            self.refresh(refreshed).await;
        }
    }

    /// The thread keeps the lock, so a client that hangs up cannot start a second fetch.
    async fn refresh(self: &Arc<Self>, mut refreshed: OwnedMutexGuard<Option<Instant>>) {
        let set = Arc::clone(self);
        let fetching = tokio::task::spawn_blocking(move || {
            match fetch(&set.agent, &set.url) {
                Ok(keys) => *set.keys.write().unwrap_or_else(PoisonError::into_inner) = keys,
                Err(cause) => {
                    crate::warn(format_args!("the old keys stay: {}", Error::KeySet(cause)))
                }
            }
            *refreshed = Some(Instant::now());
        });
        fetching.await.ok();
    }
}

fn fetch(agent: &Agent, url: &Uri) -> Result<Arc<[Key]>, Cause> {
    // Each key is read on its own, so that one of an unknown kind does not spoil the rest.
    #[derive(Deserialize)]
    struct Published {
        keys: Vec<serde_json::Value>,
    }

    let mut response = agent.get(url).call()?;
    if response.status().is_redirection()
        && let Some(place) = response.headers().get("location")
    {
        return Err(
            format!("the URL redirects to {place:?}, and redirects are not followed").into()
        );
    }
    if response.status() != 200 {
        return Err(format!("the status is {}", response.status()).into());
    }
    let body = response.body_mut().with_config().limit(MAX_BYTES).read_to_vec()?;
    let Published { keys } = serde_json::from_slice(&body)
        .map_err(|error| format!("the reply is not a JSON Web Key Set ({error})"))?;
    Ok(keys
        .into_iter()
        .filter_map(|key| Key::from_jwk(&serde_json::from_value(key).ok()?))
        .collect())
}
