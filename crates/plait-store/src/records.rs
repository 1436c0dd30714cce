//! How rows are read, and how keys and origins become columns.

use std::ops::Range;

use plait_core::access::Caller;
use plait_core::document::{Document, Metadata};
use plait_core::store::{Digest, DocumentKey, Entry, FolderId, Origin, Readers};
use plait_core::time::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::database::first;
use crate::error::{Result, StoreError};

/// A hot query compares the tenant with `? || ''`. An empty string is bound as a dangling pointer,
/// on which glibc's `memcmp` is a hundred times slower than on a copy.
pub(crate) fn key_columns(key: &DocumentKey) -> (&str, &str) {
    (key.tenant.as_deref().unwrap_or_default(), &key.id)
}

pub(crate) fn origin_columns(
    origin: Option<&Origin>,
) -> (Option<i64>, Option<&str>, Option<Digest>) {
    origin.map_or_else(Default::default, |o| (Some(o.folder.0), Some(&*o.path), o.stamp))
}

/// A document's entry, and its rows.
pub(crate) fn find_entry(
    connection: &Connection,
    key: &DocumentKey,
) -> Result<Option<(Entry, Range<u64>)>> {
    let mut select = connection.prepare_cached(
        "SELECT allow, source_allow, closed, digest, folder, path, stamp, first_row, passages
         FROM documents WHERE tenant = ? || '' AND id = ?",
    )?;
    let entry = |row: &Row<'_>| {
        let (folder, path): (Option<i64>, Option<String>) = (row.get(4)?, row.get(5)?);
        let (stamp, first_row): (_, u64) = (row.get(6)?, row.get(7)?);
        let origin =
            folder.zip(path).map(|(id, path)| Origin { folder: FolderId(id), path, stamp });
        let entry = Entry { digest: row.get(3)?, origin, readers: readers(row)? };
        Ok((entry, first_row..first_row + row.get::<_, u64>(8)?))
    };
    select.query_and_then(key_columns(key), entry)?.next().transpose()
}

/// Reads a row that starts with `allow, source_allow, closed`.
pub(crate) fn readers(row: &Row<'_>) -> Result<Readers> {
    let (allow, source_allow) = (json_column(row, 0)?, json_column(row, 1)?);
    Ok(Readers { allow, source_allow, is_closed: row.get(2)? })
}

/// A stored document, without its text.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StoredDocument {
    pub(crate) rows: Range<u64>,
    pub id: String,
    pub tenant: Option<String>,
    /// Who may read it now.
    pub allow: Vec<String>,
    pub series: Option<String>,
    pub effective_from: Option<Timestamp>,
    pub effective_until: Option<Timestamp>,
    pub title: Option<String>,
    pub context: Option<String>,
    pub requires: Vec<String>,
    pub metadata: Metadata,
}

/// A query for the columns that [`StoredDocument::from_row`] reads.
macro_rules! select_documents {
    ($condition:literal) => {
        concat!(
            "SELECT first_row, passages, id, nullif(tenant, ''), iif(closed, NULL, allow), series,
                    effective_from, effective_until, title, context, requires, metadata
             FROM documents WHERE ",
            $condition
        )
    };
}

impl StoredDocument {
    pub(crate) fn find(
        connection: &Connection,
        tenant: Option<&str>,
        id: &str,
    ) -> Result<Option<Self>> {
        let mut select =
            connection.prepare_cached(select_documents!("tenant = ? || '' AND id = ?"))?;
        let key = (tenant.unwrap_or_default(), id);
        select.query_row(key, |row| Ok(Self::from_row(row))).optional()?.transpose()
    }

    pub(crate) fn at(connection: &Connection, first_row: u64) -> Result<Self> {
        let mut select = connection.prepare_cached(select_documents!("first_row = ?"))?;
        let found = select.query_row([first_row], |row| Ok(Self::from_row(row))).optional()?;
        found.ok_or_else(|| StoreError::Corrupt("a passage has no document".into()))?
    }

    /// The documents that own any of `rows`, in row order.
    pub(crate) fn owning(connection: &Connection, rows: Range<u64>) -> Result<Vec<Self>> {
        let mut select = connection.prepare_cached(select_documents!(
            "first_row >= (SELECT document FROM passages WHERE row >= ?1 ORDER BY row LIMIT 1)
             AND first_row < ?2 ORDER BY first_row"
        ))?;
        select.query_and_then([rows.start, rows.end], Self::from_row)?.collect()
    }

    pub(crate) fn read_text(&self, connection: &Connection) -> Result<String> {
        let mut select = connection.prepare_cached(
            "SELECT ifnull(documents.text, passages.text)
             FROM documents JOIN passages ON row = first_row WHERE first_row = ?",
        )?;
        Ok(select.query_row([self.rows.start], first)?)
    }

    pub(crate) fn is_readable_by(&self, caller: &Caller) -> bool {
        caller.may_read(self.tenant.as_deref(), &self.allow)
    }

    /// Its fields without its readers, around `text`.
    pub(crate) fn with_text(self, text: String) -> Document {
        Document {
            tenant: self.tenant,
            series: self.series,
            effective_from: self.effective_from,
            effective_until: self.effective_until,
            title: self.title,
            context: self.context,
            requires: self.requires,
            metadata: self.metadata,
            ..Document::new(self.id, text)
        }
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        let first_row: u64 = row.get(0)?;
        let time = |column| -> Result<_> {
            let time = row.get::<_, Option<i64>>(column)?.map(Timestamp::from_microsecond);
            time.transpose().map_err(|error| StoreError::Corrupt(error.to_string()))
        };
        Ok(Self {
            rows: first_row..first_row + row.get::<_, u64>(1)?,
            id: row.get(2)?,
            tenant: row.get(3)?,
            allow: json_column(row, 4)?,
            series: row.get(5)?,
            effective_from: time(6)?,
            effective_until: time(7)?,
            title: row.get(8)?,
            context: row.get(9)?,
            requires: json_column(row, 10)?,
            metadata: json_column(row, 11)?,
        })
    }
}

/// Null stands for an empty list or map.
fn json_column<T: DeserializeOwned + Default>(row: &Row<'_>, column: usize) -> Result<T> {
    let text = row.get_ref(column)?.as_str_or_null()?;
    Ok(text.map(serde_json::from_str).transpose()?.unwrap_or_default())
}

pub(crate) fn to_json(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("lists and maps with string keys are valid JSON")
}
