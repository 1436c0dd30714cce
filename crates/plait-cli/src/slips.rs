//! What a shell does to an argument that is not in quotes.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;

use anyhow::{Result, bail};
use clap::error::{ContextKind, ContextValue, ErrorKind};

/// Adds a tip to the usage error that the second word of a question causes.
pub fn with_quoting_tip(mut error: clap::Error, arguments: &[OsString]) -> clap::Error {
    let is_word =
        error.get(ContextKind::InvalidArg).is_some_and(|it| !it.to_string().starts_with('-'));
    let takes_question = arguments.iter().any(|it| it == "search" || it == "ask");
    if error.kind() == ErrorKind::UnknownArgument && is_word && takes_question {
        let tip = "put the whole question in quotes, and check how the flags are spelt";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

/// Refuses `--allow *`. It arrives as the names in the working folder, of which the first would
/// become a reader and the others would be indexed.
pub fn check_allow(arguments: &[OsString]) -> Result<()> {
    let flags = arguments.iter().enumerate().filter(|(_, it)| *it == "--allow");
    for (at, _) in flags {
        let entries = fs::read_dir(".").into_iter().flatten().flatten();
        let names = entries.map(|entry| entry.file_name());
        let names: HashSet<_> =
            names.filter(|name| !name.as_encoded_bytes().starts_with(b".")).collect();
        let following = arguments[at + 1..].iter().take(names.len());
        if names.len() > 1 && following.cloned().collect::<HashSet<_>>() == names {
            bail!("the shell has turned `--allow *` into file names; write --allow '*' in quotes");
        }
    }
    Ok(())
}
