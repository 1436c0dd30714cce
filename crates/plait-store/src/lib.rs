//! The embedded store: one folder, with SQLite as the truth and derived segment files beside it.
//!
//! A segment holds the postings, labels and vectors of a range of passage rows. It is a pure
//! function of those rows, so any process that finds one missing or damaged builds it again.

mod bits;
mod checksum;
mod config;
mod database;
mod error;
mod labels;
mod layout;
mod log;
mod lookup;
mod maintenance;
mod records;
mod search;
mod segment;
mod snapshot;
mod vectors;
mod writable;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use plait_core::Result;
use plait_core::analysis::Analyzer;
use plait_core::store::IndexSettings;

pub use crate::config::{config_path, read_config};
use crate::database::Database;
pub use crate::database::FORMAT_VERSION;
pub use crate::error::StoreError;
use crate::snapshot::Snapshot;
pub use crate::write::Writer;

#[cfg(target_endian = "big")]
compile_error!("plait's files are little-endian, and are read in place");

/// The most passages in one segment. A write of just this many is the cheapest.
pub const SEGMENT_PASSAGES: usize = segment::MAX_SLOTS;

/// An index in a folder. Any number of threads and processes may have it open.
pub struct EmbeddedStore {
    folder: PathBuf,
    database: Database,
    analyzer: Arc<dyn Analyzer>,
    newest: Mutex<Option<Arc<Snapshot>>>,
}

impl EmbeddedStore {
    /// Whether `folder` holds an index.
    pub fn exists(folder: &Path) -> bool {
        Database::exists(folder)
    }

    /// Opens the index in `folder`.
    pub fn open(folder: &Path, analyzer: Arc<dyn Analyzer>) -> Result<Self> {
        let folder = std::path::absolute(folder).map_err(StoreError::io(folder))?;
        let database = Database::open(&folder)?;
        Ok(Self { folder, database, analyzer, newest: Mutex::default() })
    }

    /// Makes an index in `folder`, unless another process just did.
    pub fn create(folder: &Path, settings: &IndexSettings) -> Result<()> {
        if folder.is_file() {
            return Err(StoreError::Foreign(folder.to_owned()).into());
        }
        Ok(Database::create(folder, settings)?)
    }
}
