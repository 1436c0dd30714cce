//! What a caller is told when a request fails, in the form of RFC 9457.

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use plait::{ClusterError, Error, Report, StoreError};
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

/// The library's advice for the command line, and what a caller of the server can do instead.
const ADVICE: [(&str, &str); 3] = [
    (", or pass --allow PRINCIPAL", ""),
    (
        "restrict it first with `plait restrict --allow PRINCIPAL`, which embeds nothing again",
        "have the server's operator restrict it first",
    ),
    (
        "index them again with --contextualize",
        "send them again once the server has the language model that wrote those",
    ),
];

pub(crate) fn without_flags(message: &str) -> String {
    ADVICE.iter().fold(message.to_owned(), |message, (theirs, ours)| message.replace(theirs, ours))
}

/// Why a request failed.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "ProblemDetails")]
pub(crate) struct Problem {
    /// The name of the status.
    title: &'static str,
    /// The HTTP status.
    status: u16,
    /// The cause, and what to do next.
    pub detail: String,
    /// What became of a batch in which some documents were skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<Box<Report>>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self { title, status: status.as_u16(), detail: detail.into(), report: None }
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub fn unauthorized(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, detail)
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }

    /// The cause goes to the operator alone, since it may name paths, hosts or documents.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        crate::warn(format_args!("a request failed: {cause}"));
        let detail = "the server failed; its operator can find the cause on its standard error";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail)
    }

    pub fn with_report(self, report: Report) -> Self {
        Self { report: Some(Box::new(report)), ..self }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match &error {
            Error::Invalid(_) | Error::Date(_) | Error::VectorSize { .. } | Error::OpenIndex(_) => {
                Self::invalid(without_flags(&error.to_string()))
            }
            Error::NoQueryVector => Self::invalid(
                "this index has no model, so dense search needs the query's `vector`; \
                 give one, or choose another `mode`",
            ),
            Error::CallerRequired => {
                Self::forbidden("the index has been restricted; the server must be started again")
            }
            Error::Model(_) => {
                crate::warn(error);
                let detail = "a model failed, and the operator has been told why; try again later";
                Self::new(StatusCode::BAD_GATEWAY, detail)
            }
            Error::Recheck(_) => {
                crate::warn(error);
                Self::unavailable("the access recheck failed, so nothing was released; try again")
            }
            Error::Store(cause) if matches!(cause.downcast_ref(), Some(StoreError::Busy)) => {
                Self::unavailable(error.to_string())
            }
            Error::Store(cause) if cause.downcast_ref().is_some_and(ClusterError::may_pass) => {
                crate::warn(error);
                Self::unavailable("the index's cluster gave no complete answer; try again")
            }
            _ => Self::internal(error),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).expect("it was made from a status");
        let mut response = (status, axum::Json(self)).into_response();
        let mut set =
            |name, value| response.headers_mut().insert(name, HeaderValue::from_static(value));
        set(CONTENT_TYPE, MEDIA_TYPE);
        match status {
            StatusCode::UNAUTHORIZED => set(WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE => set(RETRY_AFTER, "1"),
            _ => None,
        };
        response
    }
}
