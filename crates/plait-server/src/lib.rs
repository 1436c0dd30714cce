//! plait for other programs: an HTTP API with a page to inspect retrieval, and an MCP server.
//!
//! Both translate arguments and results for one [`Service`]. Neither takes the caller from what a
//! request says: over HTTP it comes from a verified token, and under MCP it is fixed at the start.

pub mod auth;
mod error;
mod http;
mod lane;
pub mod log;
pub mod mcp;
mod problem;
mod request;
mod schema;
mod service;
mod text_file;
mod unambiguous;

pub use crate::error::{Error, Result};
pub use crate::http::{Limits, Server};
pub use crate::service::{DEFAULT_MAX_K, Service};

/// Tells the operator what no caller may be told.
fn warn(message: impl std::fmt::Display) {
    use std::io::Write;
    // With standard error gone, there is nobody left to tell.
    writeln!(std::io::stderr(), "warning: {message}").ok();
}
