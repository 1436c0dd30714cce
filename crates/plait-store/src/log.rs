//! Keeping SQLite's write-ahead log short.
//!
//! SQLite's own checkpoints hold up the write that sets them off. They also wait for no reader, so
//! the log grows without end for as long as searches overlap.

use std::time::Duration;

use rusqlite::Connection;

use crate::database::first;
use crate::error::Result;

/// A longer log is due for a checkpoint, and is cut back to this when it starts over.
pub(crate) const LIMIT_BYTES: u64 = 16 << 20;

/// The next write waits too, so readers get more time only as the log gets longer.
const PATIENCE_PER_MEBIBYTE: Duration = Duration::from_millis(2);
const MAX_PATIENCE: Duration = Duration::from_secs(5);

/// Moves a log of `bytes` into the database, so that the next write starts it over.
pub(crate) fn restart(connection: &Connection, bytes: u64) -> Result<()> {
    connection.busy_timeout(MAX_PATIENCE.min(PATIENCE_PER_MEBIBYTE * (bytes >> 20) as u32))?;
    // A restart keeps other processes from writing, so the bulk is moved before it.
    connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))?;
    Ok(connection.query_row("PRAGMA wal_checkpoint(RESTART)", [], |_| Ok(()))?)
}

/// Moves the log into the database and empties it. False if another connection was in the way.
pub(crate) fn try_empty(connection: &Connection) -> Result<bool> {
    let is_blocked: bool = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], first)?;
    Ok(!is_blocked)
}
