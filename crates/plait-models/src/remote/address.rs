//! Where a server is, and whether it gets a key.

use plait_core::host::is_loopback;
use plait_core::{Error, Result};
use ureq::http::Uri;

/// Who named a server, which decides whether it may be sent a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedBy {
    /// A flag, an argument or the environment.
    User,
    /// An index or its `plait.toml`, which somebody else may have written.
    Index,
}

/// What a server is used for. Each use has its own key.
#[derive(Clone, Copy)]
pub(super) struct Purpose {
    pub url_variable: &'static str,
    pub key_variable: &'static str,
}

impl Purpose {
    pub const CHAT: Self = Self { url_variable: "PLAIT_LLM_URL", key_variable: "PLAIT_LLM_KEY" };
    pub const EMBED: Self =
        Self { url_variable: "PLAIT_EMBED_URL", key_variable: "PLAIT_EMBED_KEY" };
    pub const RERANK: Self =
        Self { url_variable: "PLAIT_RERANK_URL", key_variable: "PLAIT_RERANK_KEY" };

    /// The key belongs to the server in the URL variable, or else to the one that the user named.
    pub fn key_for(self, address: &Address, named_by: NamedBy) -> Option<String> {
        let is_owner = match variable(self.url_variable) {
            Some(owner) => Address::parse(&owner).is_ok_and(|it| it.origin == address.origin),
            None => named_by == NamedBy::User,
        };
        variable(self.key_variable).filter(|_| is_owner)
    }
}

/// An environment variable, unless it is blank.
pub(super) fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A server's base URL. It holds no secret, so it may be stored and shown.
pub(super) struct Address {
    pub base: String,
    pub is_loopback: bool,
    origin: (bool, String, u16),
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        // The URL is not quoted, in case it holds a password.
        let invalid = |advice: &str| Error::Invalid(format!("the model server's URL {advice}"));
        let base = url.trim().trim_end_matches('/');
        if base.contains(['@', '?', '#']) {
            return Err(invalid(
                "holds a login or a query; give the base that ends in /v1, and put a key in the \
                 environment (docs/reference/models.md)",
            ));
        }
        let uri = base.parse::<Uri>().unwrap_or_default();
        let (Some(scheme @ ("http" | "https")), Some(host)) = (uri.scheme_str(), uri.host()) else {
            return Err(invalid("is not valid; write it like http://localhost:8080/v1"));
        };
        let (is_secure, host) = (scheme == "https", host.to_lowercase());
        Ok(Self {
            base: base.to_owned(),
            is_loopback: is_loopback(&host),
            origin: (is_secure, host, uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 })),
        })
    }
}

/// Whether a model's name has the form `NAME@URL`, or is a URL alone.
pub fn is_remote(name: &str) -> bool {
    split(name).is_some()
}

/// The model and the URL. A server that holds one model needs no name for it.
pub(super) fn split(name: &str) -> Option<(Option<&str>, &str)> {
    let start = ["http://", "https://"].iter().filter_map(|scheme| name.find(scheme)).min()?;
    let (model, url) = name.split_at(start);
    let model = if model.is_empty() { model } else { model.strip_suffix('@')? };
    Some((Some(model).filter(|model| !model.is_empty()), url))
}
