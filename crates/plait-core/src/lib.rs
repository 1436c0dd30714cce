//! The vocabulary of plait and everything that decides a ranking. Nothing here does I/O: stores,
//! models and text analysis come in through traits.

pub mod access;
pub mod analysis;
pub mod bm25;
pub mod document;
mod error;
pub mod filter;
pub mod fusion;
pub mod host;
pub mod model;
pub mod passage;
pub mod pipeline;
pub mod query;
pub mod response;
pub mod settings;
pub mod store;
pub mod time;
pub mod trace;
pub mod vector;

pub use error::{Cause, Error, Result};
