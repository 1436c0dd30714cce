//! Answers and remote models, against a scripted server.

mod asking;
mod citations;
mod contexts;
mod dialects;
mod embedding;
mod evaluation;
mod failures;
mod secrecy;
mod server;

use serde_json::json;

use self::server::Server;
use crate::support::{Finished, Folder};

const LEAVE: &str = "Parental leave lasts 16 weeks. Apply on form HR-204, in writing.";
const QUESTION: &str = "How long does parental leave last?";

/// An index without a model, in which [`QUESTION`] finds [`LEAVE`].
fn handbook() -> Folder {
    Folder::indexing(&[
        json!({"id": "leave", "text": LEAVE}),
        json!({"id": "parking", "text": "The garage closes at midnight."}),
    ])
}

fn ask(folder: &Folder, server: &Server, flags: &[&str]) -> Finished {
    folder.run(&[&["ask", QUESTION, "--llm", &server.url], flags].concat())
}
