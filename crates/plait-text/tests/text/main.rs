//! Tests of the public interface of `plait-text`.

mod analysis;
mod chunking;
mod files;
mod formats;
mod identifiers;
mod records;
mod samples;
mod support;
mod tables;
