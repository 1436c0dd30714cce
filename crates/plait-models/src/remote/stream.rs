//! Reading a chat completion's server-sent events.

use std::io::BufRead;

use plait_core::model::Usage;
use serde::Deserialize;
use serde_json::Value;

use super::chat::OnText;
use super::client::Client;
use super::error::Failure;

const THOUGHTS_OPEN: &str = "<think>";
const THOUGHTS_CLOSE: &str = "</think>";
/// The values of `finish_reason` which say that the model had more to write.
const INTERRUPTIONS: [&str; 4] = ["length", "content_filter", "abort", "error"];

/// How a reply ended.
pub(super) struct Reply {
    pub is_finished: bool,
    pub usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Event {
    choices: Option<Vec<Choice>>,
    usage: Option<Usage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    /// Stands in for `delta` in a reply that is not streamed.
    message: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta {
    content: Option<String>,
}

/// Passes on the reply's text. A stream that closes before the server has said that the reply is
/// over is a failure, however well its last sentence ends.
pub(super) fn read(
    client: &Client,
    mut body: impl BufRead,
    on_text: OnText<'_>,
) -> Result<Reply, Failure> {
    let (mut is_finished, mut usage, mut opening) = (None, None, Opening::default());
    let mut line = String::new();
    loop {
        line.clear();
        if body.read_line(&mut line).map_err(|error| client.broken(error))? == 0 {
            break;
        }
        // Older builds of llama.cpp report a failure this way, and then end the stream as usual.
        if let Some(error) = line.strip_prefix("error:") {
            return Err(failure(client, &serde_json::from_str(error).unwrap_or(error.into())));
        }
        // A server that does not stream sends one object instead.
        let is_whole = line.starts_with('{');
        if is_whole {
            body.read_to_string(&mut line).map_err(|error| client.broken(error))?;
        }
        let data = if is_whole { Some(line.as_str()) } else { line.strip_prefix("data:") };
        let Some(data) = data.map(str::trim).filter(|data| !data.is_empty()) else { continue };
        if data == "[DONE]" {
            is_finished.get_or_insert(true);
            break;
        }
        let event: Event = serde_json::from_str(data).map_err(|error| client.unparsable(&error))?;
        if let Some(error) = &event.error {
            return Err(failure(client, error));
        }
        usage = event.usage.or(usage);
        let Some(choice) = event.choices.into_iter().flatten().next() else { continue };
        let reason = choice.finish_reason.filter(|reason| !reason.is_empty());
        let came_to_end = reason.map(|reason| !INTERRUPTIONS.contains(&reason.as_str()));
        is_finished = came_to_end.or(is_finished).or(is_whole.then_some(true));
        let text = choice.delta.or(choice.message).and_then(|delta| opening.pass(delta.content?));
        if text.is_some_and(|text| on_text(&text).is_break()) {
            return Ok(Reply { is_finished: false, usage });
        }
    }
    let cut_short = || Failure::CutShort("the stream closed without a last event".into());
    Ok(Reply { is_finished: is_finished.ok_or_else(cut_short)?, usage })
}

/// The status has been sent by the time that a stream fails.
fn failure(client: &Client, error: &Value) -> Failure {
    Failure::of_status(500, client.complaint(error), None)
}

/// Holds back the start of a reply, which may be white space and a reasoning model's thoughts.
#[derive(Default)]
struct Opening {
    held: String,
    is_over: bool,
}

impl Opening {
    fn pass(&mut self, piece: String) -> Option<String> {
        if self.is_over {
            return Some(piece).filter(|piece| !piece.is_empty());
        }
        self.held += &piece;
        let mut text = self.held.trim_start();
        if text.starts_with(THOUGHTS_OPEN) {
            text = text.split_once(THOUGHTS_CLOSE)?.1.trim_start();
        }
        self.is_over = !THOUGHTS_OPEN.starts_with(text);
        self.is_over.then(|| text.to_owned())
    }
}
