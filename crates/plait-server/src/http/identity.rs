//! Who sent a request. This is settled before its body is read.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use plait::Caller;
use plait_core::host::is_loopback;

use super::app::App;
use crate::auth::{Identity, WRITE_SCOPE};
use crate::problem::Problem;

/// An identity that may change its tenant's documents.
pub(super) struct Writer(pub Identity);

impl FromRequestParts<Arc<App>> for Identity {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let Some(verifier) = &app.verifier else {
            return Ok(Self { caller: Caller::anonymous(), may_write: true });
        };
        let missing = "the request has no token; send one as `Authorization: Bearer TOKEN`";
        verifier.verify(bearer(&parts.headers).ok_or_else(|| Problem::unauthorized(missing))?).await
    }
}

impl FromRequestParts<Arc<App>> for Writer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let identity = Identity::from_request_parts(parts, app).await?;
        if !identity.may_write {
            let advice = format!("the token may only read; get one with the scope {WRITE_SCOPE}");
            return Err(Problem::forbidden(advice));
        }
        Ok(Self(identity))
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// What stands in for a token on a server without a key. Loopback keeps other machines out, but
/// not other sites' pages in a browser on this one.
pub(super) fn check_local(headers: &HeaderMap) -> Result<(), Problem> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    // A site that points its own name at 127.0.0.1 is of the same origin, but still sends that name.
    let host = text(HOST.as_str()).unwrap_or_default();
    if !host.parse::<Authority>().is_ok_and(|authority| is_loopback(authority.host())) {
        let advice = "without a key, this server answers only as localhost; use that name";
        return Err(Problem::forbidden(advice));
    }
    let is_ours = |origin: &str| origin.strip_prefix("http://") == Some(host);
    // An image or a frame has no Origin, and could tell a 200 from a 404.
    let is_own_doing = |site: &str| matches!(site, "same-origin" | "none");
    if text(ORIGIN.as_str()).is_none_or(is_ours) && text("sec-fetch-site").is_none_or(is_own_doing)
    {
        return Ok(());
    }
    Err(Problem::forbidden(
        "without a key, this server answers no page but its own; call it from your backend",
    ))
}
