//! Writing results and messages, and the exit status.

use std::borrow::Cow;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::arguments::Global;

/// The exit status. Of two, the greater counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done = 0,
    NotFound = 1,
    Failed = 2,
}

impl Status {
    pub fn found(is_found: bool) -> Self {
        if is_found { Self::Done } else { Self::NotFound }
    }

    pub fn succeeded(is_whole: bool) -> Self {
        if is_whole { Self::Done } else { Self::Failed }
    }
}

impl Global {
    /// Prints `value` under `--json`, and else the text, if there is any.
    pub fn print(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> io::Result<()> {
        if self.json {
            return json_line(&mut io::stdout().lock(), value);
        }
        match text().as_str() {
            "" => Ok(()),
            text => writeln!(io::stdout(), "{}", printable(text)),
        }
    }
}

pub fn json_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    out.write_all(&line)
}

pub fn error(message: &str) {
    complain(AnsiColor::Red.on_default().bold(), "error", message);
}

pub fn warning(message: &str) {
    complain(AnsiColor::Yellow.on_default().bold(), "warning", message);
}

pub fn note(message: &str) {
    complain(Style::new().bold(), "note", message);
}

fn complain(style: Style, kind: &str, message: &str) {
    // With standard error gone, there is nobody left to tell.
    writeln!(anstream::stderr(), "{style}{kind}:{style:#} {}", printable(message)).ok();
}

/// Replaces control characters, so that a document cannot send commands to the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_command = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if text.contains(is_command) {
        text.replace("\r\n", "\n").replace(is_command, "\u{fffd}").into()
    } else {
        text.into()
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn tokens(usage: plait::Usage) -> String {
    format!("{} tokens read, {} written", usage.prompt_tokens, usage.completion_tokens)
}

/// Whether the reader of our output has left, as `head` does.
pub fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
