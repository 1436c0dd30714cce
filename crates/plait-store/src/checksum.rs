//! The checksums of rows, since SQLite keeps none.
//!
//! A row's checksum is the sum of its columns' CRCs. An update can therefore exchange one summand
//! without vouching for the other columns.

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;

/// The checksum leaves out the tenant, which SQLite compares with its index, and what can only make
/// a sync read a file again.
pub(crate) const INSERT_DOCUMENT: &str = "INSERT INTO documents VALUES (
    ?1, ?2, ?3 || '', ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19,
    crc_sum(?4, ?5, ?6, ?7, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19))";

pub(crate) const INSERT_PASSAGE: &str = "INSERT INTO passages VALUES (
    ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14,
    crc_sum(?3, ?4, ?5, ?6, ?7, ?8, ?11, ?12, ?13, ?14))";

/// Each document's id and rows, and whether it and all of its passages are as they were written.
pub(crate) const VERIFY_DOCUMENTS: &str = "
    SELECT id, first_row, first_row + passages,
        checksum = crc_sum(id, allow, source_allow, closed, series, effective_from,
                           effective_until, title, context, requires, metadata, text)
        AND passages = (
            SELECT count(*) FROM passages
            WHERE row >= first_row AND row < first_row + documents.passages
                AND document = first_row
                AND checksum = crc_sum(tag, start, end, first_line, last_line, page, situation,
                                       heading, text, vector))
    FROM documents";

/// Gives `connection` the SQL function `crc_sum`.
pub(crate) fn register(connection: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_scalar_function("crc_sum", -1, flags, |call| {
        Ok((0..call.len()).map(|argument| i64::from(crc(call.get_raw(argument)))).sum::<i64>())
    })
}

fn crc(value: ValueRef<'_>) -> u32 {
    match value {
        ValueRef::Null => 0,
        ValueRef::Integer(number) => crc32fast::hash(&number.to_le_bytes()),
        ValueRef::Real(number) => crc32fast::hash(&number.to_le_bytes()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => crc32fast::hash(bytes),
    }
}
