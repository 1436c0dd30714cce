//! The `plait` command. It translates arguments and results, and holds no retrieval logic.
//!
//! It is a library so that the Python package can install the same command.

mod arguments;
mod commands;
mod corpus;
mod excerpt;
mod experiment;
mod hits;
mod llm;
mod output;
mod progress;
mod service;
mod slips;

use std::ffi::OsString;

use clap::Parser;

use crate::arguments::Global;
use crate::commands::Command;
use crate::output::Status;

/// Hybrid search for RAG: finds the evidence for a question by words, identifiers and meaning.
///
/// Exit status: 0 done or evidence found; 1 no evidence, empty query or not found; 2 error, or some
/// inputs were skipped.
#[derive(Parser)]
#[command(name = "plait", version, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

/// Runs a command line, whose first word is the program's name, and gives the exit status. After
/// help or a usage error, it ends the process itself.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments: Vec<_> = arguments.into_iter().collect();
    let Cli { global, command } = Cli::try_parse_from(&arguments)
        .unwrap_or_else(|error| slips::with_quoting_tip(error, &arguments).exit());
    let outcome = slips::check_allow(&arguments).and_then(|()| command.run(&global));
    let status = outcome.unwrap_or_else(|error| {
        if output::is_broken_pipe(&error) {
            return Status::Done;
        }
        output::error(&error.to_string());
        Status::Failed
    });
    status as u8
}
