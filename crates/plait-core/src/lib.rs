//! The vocabulary of plait and everything that decides a ranking. Nothing here does I/O: stores,
//! models and text analysis come in through traits.

pub mod analysis;
pub mod document;
mod error;
pub mod model;
pub mod time;

pub use error::{Cause, Error, Result};
