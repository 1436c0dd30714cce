//! Everything plait does with text before it is searched: [`read`] turns files into documents,
//! [`chunk`] cuts documents into passages, and [`TextAnalyzer`] turns passages and queries into
//! terms.

mod analysis;
mod chunk;
mod front_matter;
mod outline;
mod read;
mod word_list;

pub use analysis::{TextAnalyzer, is_unspaced};
pub use chunk::{ChunkOptions, chunk, sentences, whole};
pub use plait_core::model::estimate_tokens;
pub use read::{
    Columns, Interest, MAX_DOCUMENT_BYTES, QueryRecord, READER_VERSION, ReadError, ReadOptions,
    Record, Records, RejectedDocument, document_from_json, holds_records, is_restricted, read,
    read_queries, restricts,
};
