//! Standard input, on its way to the SDK. That keeps the last of two equal names, and so would drop
//! a `filter` without a word. A call that has such a pair gets a note, for its tool to refuse it.

use std::io;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};

use crate::problem::Problem;
use crate::request::Object;
use crate::unambiguous::Unambiguous;

/// The note's name in the call's `_meta`.
const NOTE: &str = "plait/ambiguous";
/// A longer line goes on in pieces, and the SDK refuses it.
const MAX_LINE_BYTES: u64 = rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH as u64;
const PIPE_BYTES: usize = 64 << 10;

pub(super) fn screened() -> impl AsyncRead + Send + Unpin {
    let (to_sdk, from_us) = tokio::io::duplex(PIPE_BYTES);
    tokio::spawn(pass_on(to_sdk));
    from_us
}

/// Refuses a call whose `meta` has the note.
pub(super) fn check(meta: &Object) -> Result<(), Problem> {
    match meta.get(NOTE).and_then(Value::as_str) {
        Some(note) => Err(Problem::invalid(format!("{note}; keep one"))),
        None => Ok(()),
    }
}

async fn pass_on(mut to_sdk: DuplexStream) -> io::Result<()> {
    let (mut input, mut line) = (BufReader::new(tokio::io::stdin()), Vec::new());
    while (&mut input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await? > 0 {
        to_sdk.write_all(with_note(&line).as_ref().map_or(&line, String::as_bytes)).await?;
        line.clear();
    }
    Ok(())
}

/// The line with a note, if it needs one.
fn with_note(line: &[u8]) -> Option<String> {
    let fault = serde_json::from_slice::<Unambiguous>(line).err()?;
    let mut message: Value = serde_json::from_slice(line).ok()?;
    let meta = message.get_mut("params")?.as_object_mut()?.entry("_meta").or_insert(json!({}));
    meta.as_object_mut()?.insert(NOTE.into(), fault.to_string().into());
    Some(format!("{message}\n"))
}
