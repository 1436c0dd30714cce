//! JSON in and out, within limits of size and time.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use axum::extract::{DefaultBodyLimit, FromRequest, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::Value;

use super::app::App;
use crate::problem::Problem;
use crate::request::Object;
use crate::unambiguous::Unambiguous;

pub(super) const JSON: &str = "application/json";
/// The limit of every body but a batch of documents.
const SMALL_BODY_BYTES: usize = 1 << 20;

/// A body that claims to be JSON. It is parsed by the job that uses it, so that it stays small
/// while it waits.
pub(super) struct Body(Bytes);

impl Body {
    pub async fn receive(
        mut request: Request,
        limit: usize,
        patience: Duration,
    ) -> Result<Self, Problem> {
        // No form can send this type, and no other site's script can without asking first.
        let declared = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let media_type = declared.and_then(|value| value.split(';').next());
        if !media_type.is_some_and(|name| name.trim().eq_ignore_ascii_case(JSON)) {
            let advice = format!("the body must be JSON; send it with `Content-Type: {JSON}`");
            return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, advice));
        }
        let too_large = || {
            let advice = format!("the body is larger than {limit} bytes; send less at once");
            Problem::new(StatusCode::PAYLOAD_TOO_LARGE, advice)
        };
        if request.body().size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        DefaultBodyLimit::max(limit).apply(&mut request);
        match tokio::time::timeout(patience, Bytes::from_request(request, &())).await {
            Ok(Ok(bytes)) => Ok(Self(bytes)),
            Ok(Err(refusal)) if refusal.status() == StatusCode::PAYLOAD_TOO_LARGE => {
                Err(too_large())
            }
            Ok(Err(_)) => {
                Err(Problem::new(StatusCode::BAD_REQUEST, "the body broke off; send it again"))
            }
            Err(_) => {
                let advice = format!("the body did not arrive in {patience:?}; send less at once");
                Err(Problem::new(StatusCode::REQUEST_TIMEOUT, advice))
            }
        }
    }

    pub fn object(self) -> Result<Object, Problem> {
        let text = self.0.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.0);
        match serde_json::from_slice(text) {
            Ok(Unambiguous(Value::Object(object))) => Ok(object),
            Ok(_) => Err(Problem::invalid("the body is not a JSON object; put it in braces")),
            Err(error) if error.is_data() => Err(Problem::invalid(format!("{error}; keep one"))),
            Err(error) => Err(Problem::new(
                StatusCode::BAD_REQUEST,
                format!("the body is not JSON ({error}); mend it"),
            )),
        }
    }
}

impl FromRequest<Arc<App>> for Body {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        Self::receive(request, SMALL_BODY_BYTES, app.limits.timeout).await
    }
}

/// Jobs call this themselves, so that a large reply does not hold up other connections.
pub(super) fn reply(value: impl Serialize) -> Result<Response, Problem> {
    let json = serde_json::to_vec(&value).map_err(Problem::internal)?;
    Ok(([(CONTENT_TYPE, JSON)], json).into_response())
}
