//! The `plait` command. It translates arguments and results, and holds no retrieval logic.

mod arguments;
mod commands;
mod corpus;
mod hits;
mod output;
mod progress;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Global;
use crate::commands::Command;
use crate::output::Status;

// Indexing hands many small buffers from thread to thread, which the system allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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

fn main() -> ExitCode {
    let Cli { global, command } = Cli::parse();
    let status = command.run(&global).unwrap_or_else(|error| {
        if output::is_broken_pipe(&error) {
            return Status::Done;
        }
        output::error(&error.to_string());
        Status::Failed
    });
    ExitCode::from(status as u8)
}
