//! Everything plait does with text before it is searched: [`read`] turns files into documents,
//! [`chunk`] cuts documents into passages, and [`TextAnalyzer`] turns passages and queries into
//! terms.

mod analysis;
mod chunk;
mod front_matter;
mod outline;
mod read;

pub use analysis::TextAnalyzer;
pub use chunk::{ChunkOptions, chunk, estimate_tokens, whole};
pub use read::{
    MAX_DOCUMENT_BYTES, QueryRecord, ReadError, ReadOptions, Record, Records, RejectedDocument,
    document_from_json, holds_records, is_readable, read, read_queries,
};
