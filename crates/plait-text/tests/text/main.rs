//! Tests of the public interface of `plait-text`.

mod analysis;
mod chunking;
mod files;
mod identifiers;
mod records;
mod support;
