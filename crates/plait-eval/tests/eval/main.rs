//! The crate's tests, through its public interface and on real indexes.

mod baseline;
mod datasets;
mod fixture;
mod funnel;
mod metrics;
mod runs;
mod significance;
mod tuning;
mod variants;
