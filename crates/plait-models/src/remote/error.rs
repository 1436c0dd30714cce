//! Why a server gave no usable reply.

use std::time::Duration;

use plait_core::Error;

/// How servers say that a text or a list is too much for them. They share no status or code for it.
const TOO_LONG: [&str; 9] = [
    "too large",
    "too long",
    "context length",
    "context size",
    "input length",
    "model length",
    "must have less than",
    "tokens per",
    "batch size",
];

#[derive(Debug, thiserror::Error)]
#[error("the model server at {url} {failure}")]
pub(super) struct RemoteError {
    pub url: String,
    pub failure: Failure,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("cannot be reached ({0}); start it, or check the URL")]
    Unreachable(String),

    #[error(
        "timed out after {0:?} of silence; check its load, or raise timeout_ms under [remote] in \
         plait.toml"
    )]
    Timeout(Duration),

    #[error("ended its reply early, so the reply is cut short ({0}); check its log and try again")]
    CutShort(String),

    #[error("refused access (HTTP {status}); {advice}")]
    Denied { status: u16, advice: String },

    #[error("is busy or failing (HTTP {status}: {message}); {}", when_to_return(*.retry_after))]
    Unavailable { status: u16, message: String, retry_after: Option<Duration> },

    #[error(
        "has no such endpoint or model (HTTP {status}: {message}); give the base URL that ends in \
         /v1 and a model that it serves"
    )]
    NotServed { status: u16, message: String },

    #[error(
        "cannot read that much text ({0}); start it with a larger context, or send less, as with \
         --max-tokens"
    )]
    TooLong(String),

    #[error("rejected the request (HTTP {status}: {message}); check the model's name and its log")]
    Rejected { status: u16, message: String },

    #[error("gave an unusable reply ({0}); check that it is OpenAI-compatible and runs the model")]
    Unusable(String),

    #[error(
        "no longer runs the model that made the index's vectors; serve that model again, or \
         rebuild with `plait drop` and `plait index`"
    )]
    OtherModel,

    #[error(
        "used up the {0} tokens of its reply before it wrote anything; raise max_tokens under \
         [llm] in plait.toml"
    )]
    Wordless(usize),
}

impl Failure {
    pub fn of_status(status: u16, message: String, retry_after: Option<Duration>) -> Self {
        let lowercase = message.to_lowercase();
        let is_too_long = TOO_LONG.iter().any(|words| lowercase.contains(words));
        match status {
            413 => Self::TooLong(message),
            400 | 422 | 500 if is_too_long => Self::TooLong(message),
            300..400 | 404 | 405 | 501 => Self::NotServed { status, message },
            408 | 429 | 500.. => Self::Unavailable { status, message, retry_after },
            _ => Self::Rejected { status, message },
        }
    }

    /// Whether the server rejected the request, and named one of these `fields` as the cause.
    pub fn is_about(&self, fields: &[&str]) -> bool {
        matches!(self, Self::Rejected { message, .. } if fields.iter().any(|it| message.contains(it)))
    }

    /// Whether the same request may succeed a little later.
    pub fn is_passing(&self) -> bool {
        use Failure::{CutShort, Timeout, Unavailable, Unreachable};
        matches!(self, Unreachable(_) | Timeout(_) | CutShort(_) | Unavailable { .. })
    }
}

fn when_to_return(retry_after: Option<Duration>) -> String {
    match retry_after {
        Some(wait) => format!("try again in {} seconds, as it asks", wait.as_secs()),
        None => "check its log and try again".to_owned(),
    }
}

/// Whether `error` comes from a model server and would meet any other text too, so that there is
/// no point in sending more.
pub fn is_outage(error: &Error) -> bool {
    let Error::Model(cause) = error else { return false };
    cause.downcast_ref::<RemoteError>().is_some_and(|error| {
        !matches!(error.failure, Failure::TooLong(_) | Failure::Rejected { .. })
    })
}

/// Whether `error` says that a server has changed the model behind a name.
pub fn is_other_model(error: &Error) -> bool {
    let Error::Model(cause) = error else { return false };
    matches!(cause.downcast_ref(), Some(RemoteError { failure: Failure::OtherModel, .. }))
}
