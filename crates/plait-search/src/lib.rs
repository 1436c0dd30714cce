//! Hybrid search for RAG. plait finds the evidence for a question by words, by exact identifier and
//! by meaning, keeps to what the caller may see, and says so when the evidence is absent.
//!
//! ```
//! use plait::{Caller, Document, Index, Outcome, Query};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path();
//! // Without `.model(..)`, the default embedder is downloaded on first use.
//! let index = Index::builder(path).model("none").create()?;
//! let report = index.add([Document {
//!     allow: Some(vec!["group:hr".into()]),
//!     ..Document::new("leave", "Parental leave lasts sixteen weeks.")
//! }])?;
//! assert!(report.skipped.is_empty());
//!
//! let query = Query::new("parental leave");
//! let found = index.search(&query, &Caller::new(["group:hr"]))?;
//! assert_eq!(found.hits[0].document, "leave");
//! let hidden = index.search(&query, &Caller::new(["group:sales"]))?;
//! assert_eq!(hidden.outcome, Outcome::NoEvidence);
//! # Ok::<(), plait::Error>(())
//! ```
//!
//! Start at [`Index`]. It is `Send` and `Sync`, and any number of processes may open one index.
//! An index lies in a folder, or on an OpenSearch cluster if it is named by a URL such as
//! `https://search.example.com:9200/handbook`.

mod ask;
mod authorizer;
mod builder;
mod config;
mod copy;
mod documents;
mod fetch;
mod index;
mod ingest;
mod loader;
mod location;
mod manage;
mod models;
mod sample;

pub use plait_cluster::ClusterError;
pub use plait_core::access::{Access, Authorizer, Caller};
pub use plait_core::document::{Document, Format, Metadata};
pub use plait_core::filter::Filter;
pub use plait_core::fusion::{Fuser, Fusion, Scored};
pub use plait_core::model::{
    Embedder, Embedding, ModelProfile, Relevance, Reranker, Role, TokenCounter, Usage,
};
pub use plait_core::passage::{Candidate, PassageRef};
pub use plait_core::query::{Mode, Options, Query};
pub use plait_core::response::{
    Because, Hit, LeftOut, Outcome, Ranks, Response, Route, Source, Timings,
};
pub use plait_core::settings::Settings;
pub use plait_core::store::{CheckReport, Counts};
pub use plait_core::time::{Timestamp, parse_time};
pub use plait_core::trace::{Dropped, Loss, Stage, StageTrace, Traced};
pub use plait_core::{Cause, Error, Result};
pub use plait_models::remote::{Completion, Llm, LlmOptions, Prompt, quoted};
pub use plait_models::{
    DEFAULT_EMBEDDER, DEFAULT_RERANKER, FunctionEmbedder, LocalEmbedder, LocalReranker,
};
pub use plait_store::{FORMAT_VERSION, StoreError, config_path};
pub use plait_text::{
    ChunkOptions, Columns, QueryRecord, ReadError, ReadOptions, TextAnalyzer, document_from_json,
    read, read_queries, sentences,
};

pub use crate::ask::{Answer, AnswerOutcome, Citation, Cited, Problem, Uncited, holds_phrase};
pub use crate::authorizer::HttpAuthorizer;
pub use crate::builder::IndexBuilder;
pub use crate::copy::CopyProgress;
pub use crate::fetch::{Fetched, Place};
pub use crate::index::Index;
pub use crate::ingest::{Action, AddOptions, ContextWork, Planned, Progress, Report, STDIN, Watch};
pub use crate::loader::load_embedder;
pub use crate::manage::{Info, ModelInfo};
pub use crate::models::NO_MODEL;

/// Has `cargo test` compile the manual's Rust examples.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/reference/models.md")]
struct Manual;
