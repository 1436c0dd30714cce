//! Tests of the public interface. The real models are downloaded on the first run.

mod common;
mod embedding;
mod folders;
mod hub;
mod reference;
mod reranking;
mod tiny;
