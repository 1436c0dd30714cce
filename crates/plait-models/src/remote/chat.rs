//! Writing text through `/chat/completions`.

use std::io::BufRead;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use plait_core::model::{Usage, estimate_tokens};
use plait_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::address::{NamedBy, Purpose, variable};
use super::client::{Client, Limits};
use super::error::Failure;
use super::prompt::{Prompt, defused};
use super::stream::{self, Reply};

const MODEL_VARIABLE: &str = "PLAIT_LLM_MODEL";
const DEFAULT_MAX_TOKENS: usize = 1024;
const DEFAULT_PARALLEL: usize = 4;
const MAX_PARALLEL: usize = 256;
/// Some servers count only the tokens that they had not cached, so a lower count proves nothing.
const LEAST_CONTEXT: usize = 1024;

/// Which language model to use, as flags or `[llm]` in `plait.toml` give it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LlmOptions {
    /// The server's base URL, which ends in `/v1`.
    pub url: Option<String>,
    /// The model's name there. A server that holds one model needs none.
    pub model: Option<String>,
    /// The most tokens in a reply, 1024 by default.
    pub max_tokens: Option<usize>,
    /// How many requests may run at once when there are many to make, 4 by default.
    pub parallel: Option<usize>,
}

/// Hears each piece of a reply as it comes, and may break the reply off.
pub type OnText<'a> = &'a mut dyn FnMut(&str) -> ControlFlow<()>;

/// A language model's reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    /// Without the model's thoughts.
    pub text: String,
    /// Whether the model came to its end, rather than to a limit.
    pub is_finished: bool,
    /// What it cost.
    pub usage: Usage,
}

/// A language model behind an OpenAI-compatible `/chat/completions` endpoint.
pub struct Llm {
    client: Client,
    max_tokens: usize,
    parallel: usize,
    /// OpenAI's reasoning models take no temperature, and know the limit by another name.
    is_reasoner: AtomicBool,
    /// Some services refuse to be asked for the count of tokens.
    refuses_options: AtomicBool,
}

impl Llm {
    /// The model that is `given`, or else in `PLAIT_LLM_URL` and `PLAIT_LLM_MODEL`, or else
    /// `configured` for the index. `None` if no server is named. Nothing is sent yet.
    pub fn choose(
        given: &LlmOptions,
        configured: &LlmOptions,
        limits: Limits,
    ) -> Result<Option<Self>> {
        let by_user = given.url.clone().or_else(|| variable(Purpose::CHAT.url_variable));
        let named_by = if by_user.is_some() { NamedBy::User } else { NamedBy::Index };
        let Some(url) = by_user.or_else(|| configured.url.clone()) else {
            let advice = "a language model is named, but not its server; add --llm URL";
            return given.model.as_ref().map_or(Ok(None), |_| Err(Error::Invalid(advice.into())));
        };
        let model = given.model.clone().or_else(|| variable(MODEL_VARIABLE));
        let model = model.or_else(|| configured.model.clone());
        let max_tokens = given.max_tokens.or(configured.max_tokens).unwrap_or(DEFAULT_MAX_TOKENS);
        let parallel = given.parallel.or(configured.parallel).unwrap_or(DEFAULT_PARALLEL);
        if max_tokens == 0 || !(1..=MAX_PARALLEL).contains(&parallel) {
            return Err(Error::Invalid(format!(
                "under [llm], give max_tokens of 1 or more, and parallel from 1 to {MAX_PARALLEL}"
            )));
        }
        let client = Client::new(&url, model.as_deref(), Purpose::CHAT, named_by, limits)?;
        let (is_reasoner, refuses_options) = Default::default();
        Ok(Some(Self { client, max_tokens, parallel, is_reasoner, refuses_options }))
    }

    /// The model's name, or `default` for a server's only one.
    pub fn name(&self) -> &str {
        self.client.model.as_deref().unwrap_or("default")
    }

    /// Where texts are sent.
    pub fn url(&self) -> &str {
        self.client.url()
    }

    /// How many requests may run at once.
    pub fn parallel(&self) -> usize {
        self.parallel
    }

    /// The whole reply. One that is cut short is asked for again.
    pub fn complete(&self, prompt: Prompt<'_>) -> Result<Completion> {
        let attempt = || self.attempt(prompt, &mut |_| ControlFlow::Continue(()));
        self.client.retrying(attempt).map_err(|failure| self.client.blame(failure))
    }

    /// The reply, piece by piece. What has been passed on cannot be taken back, so a failure after
    /// the first piece is final.
    pub fn stream(&self, prompt: Prompt<'_>, on_text: OnText<'_>) -> Result<Completion> {
        let mut has_begun = false;
        let outcome = self.client.retrying(|| {
            let outcome = self.attempt(prompt, &mut |text| {
                has_begun = true;
                on_text(text)
            });
            if has_begun { Ok(outcome) } else { outcome.map(Ok) }
        });
        outcome.flatten().map_err(|failure| self.client.blame(failure))
    }

    /// Posts the request, and again without any field that the server refuses.
    fn post(&self, prompt: Prompt<'_>) -> Result<impl BufRead + use<>, Failure> {
        let refuses_options = self.refuses_options.load(Relaxed);
        let is_reasoner = self.is_reasoner.load(Relaxed);
        let mut request = json!({
            "messages": [
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": defused(prompt.user)},
            ],
            "stream": true,
        });
        if !refuses_options {
            request["stream_options"] = json!({"include_usage": true});
        }
        if is_reasoner {
            request["max_completion_tokens"] = self.max_tokens.into();
        } else {
            request["max_tokens"] = self.max_tokens.into();
            request["temperature"] = 0.into();
        }
        let lesson = match self.client.post("chat/completions", &request) {
            Err(it) if !refuses_options && it.is_about(&["stream_options"]) => {
                &self.refuses_options
            }
            Err(it) if !is_reasoner && it.is_about(&["max_completion_tokens", "temperature"]) => {
                &self.is_reasoner
            }
            outcome => return outcome,
        };
        lesson.store(true, Relaxed);
        self.post(prompt)
    }

    fn attempt(&self, prompt: Prompt<'_>, on_text: OnText<'_>) -> Result<Completion, Failure> {
        let body = self.post(prompt)?;
        let mut text = String::new();
        let Reply { is_finished, usage } = stream::read(&self.client, body, &mut |piece| {
            text += piece;
            on_text(piece)?;
            let is_enough = prompt.enough.is_some_and(|enough| estimate_tokens(&text) >= enough);
            if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        if text.is_empty() && !is_finished {
            return Err(Failure::Wordless(self.max_tokens));
        }
        usage.map_or(Ok(()), |usage| check_all_was_read(prompt, usage))?;
        let usage = usage.unwrap_or_else(|| Usage {
            prompt_tokens: prompt.tokens(),
            completion_tokens: estimate_tokens(&text),
        });
        Ok(Completion { text, is_finished, usage })
    }
}

/// Ollama drops what does not fit its context, and answers all the same. Every word takes a token,
/// so a count below the words' gives that away.
fn check_all_was_read(prompt: Prompt<'_>, usage: Usage) -> Result<(), Failure> {
    let words = prompt.user.split_whitespace().filter(|it| it.contains(char::is_alphanumeric));
    let (words, read) = (words.count(), usage.prompt_tokens);
    if (LEAST_CONTEXT..words).contains(&read) {
        return Err(Failure::TooLong(format!("it read only {read} tokens of {words} words")));
    }
    Ok(())
}

impl std::fmt::Debug for Llm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Llm({}@{})", self.name(), self.url())
    }
}
