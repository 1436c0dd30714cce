//! An [`Authorizer`] that asks the service that owns the documents.

use std::time::Duration;

use plait_core::Cause;
use plait_core::access::{Authorizer, Caller};
use serde_json::Value;
use ureq::Agent;

const MAX_REPLY_BYTES: u64 = 64 << 20;

/// Posts `{"tenant", "principals", "admin", "documents"}` to a URL, and expects status 200 with
/// `{"allowed": [ids]}`. Anything else is an error, which releases nothing.
pub struct HttpAuthorizer {
    agent: Agent,
    url: String,
    token: Option<String>,
}

impl HttpAuthorizer {
    /// Asks `url`, and gives up after `timeout`. A `token` is sent as a bearer token.
    pub fn new(url: impl Into<String>, timeout: Duration, token: Option<String>) -> Self {
        let config = Agent::config_builder()
            .tls_config(plait_models::system_tls())
            .timeout_global(Some(timeout))
            .http_status_as_error(false)
            // A redirect usually leads to a login page, and never to a verdict.
            .max_redirects(0);
        Self { agent: config.build().into(), url: url.into(), token }
    }

    fn ask(&self, caller: &Caller, documents: &[&str]) -> Result<Vec<String>, Cause> {
        let question = serde_json::json!({
            "tenant": caller.tenant(),
            "principals": caller.principals(),
            "admin": caller.is_admin(),
            "documents": documents,
        });
        let mut request = self.agent.post(&self.url).content_type("application/json");
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let mut response = request.send(question.to_string())?;
        if response.status() != 200 {
            return Err(format!("status {}", response.status()).into());
        }
        let body = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
        // The parser's own message would quote the reply, which may name hidden documents.
        let allowed = || {
            let mut reply: Value = serde_json::from_slice(&body).ok()?;
            serde_json::from_value(reply.get_mut("allowed")?.take()).ok()
        };
        Ok(allowed().ok_or("a reply that is not {\"allowed\": [ids]}")?)
    }
}

impl Authorizer for HttpAuthorizer {
    fn allowed(&self, caller: &Caller, documents: &[&str]) -> Result<Vec<String>, Cause> {
        self.ask(caller, documents).map_err(|cause| {
            format!("the authorizer gave no verdict ({cause}); check the service and its URL")
                .into()
        })
    }
}
