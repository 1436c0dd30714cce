//! Models behind an OpenAI-compatible server: llama.cpp, Ollama, vLLM or a hosted service.
//!
//! `address` decides where a request goes and whether a key goes with it, `client` sends it and
//! tries again, and `chat`, `embedder` and `reranker` each speak to one endpoint.

mod address;
mod batches;
mod chat;
mod client;
mod embedder;
mod error;
mod fingerprint;
mod prompt;
mod reranker;
mod stream;

pub use address::{NamedBy, is_remote};
pub use chat::{Completion, Llm, LlmOptions, OnText};
pub use client::Limits;
pub(crate) use embedder::generous_count;
pub use embedder::{EmbedderOptions, RemoteEmbedder};
pub use error::{is_other_model, is_outage};
pub(crate) use fingerprint::{Fingerprint, WITNESS};
pub use prompt::{Prompt, quoted};
pub use reranker::RemoteReranker;
