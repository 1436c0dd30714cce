//! TREC runs: reading, writing and fusing them.

mod fuse;
mod run;
mod write;

pub use fuse::{Fused, Method, fuse};
pub use run::Run;
pub use write::{encode_id, write_ranking};
