//! What goes into the store and comes out of it, and how a `documents` row is read.

use std::ops::Range;

use plait_core::access::{Access, Caller};
use plait_core::document::{Document, Metadata};
use plait_core::model::ModelProfile;
use plait_core::passage::Tag;
use plait_core::time::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Result, StoreError};
use crate::vectors::UnitVector;

/// A cryptographic hash, cut to 128 bits.
pub type Digest = [u8; 16];

/// What holds for a whole index.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IndexSettings {
    /// The model that made the vectors, if one did.
    pub model: Option<ModelProfile>,
    /// The length of the vectors, once there are any.
    pub dimension: Option<usize>,
    /// Undecided until the first document arrives.
    pub access: Option<Access>,
}

/// Names a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DocumentKey<'a> {
    /// Its tenant.
    pub tenant: Option<&'a str>,
    /// Its id in that tenant.
    pub id: &'a str,
}

impl<'a> DocumentKey<'a> {
    /// The key of `document`.
    pub fn of(document: &'a Document) -> Self {
        Self { tenant: document.tenant.as_deref(), id: &document.id }
    }

    /// A hot query compares the tenant with `? || ''`. An empty string is bound as a dangling
    /// pointer, on which glibc's `memcmp` is a hundred times slower than on a copy.
    pub(crate) fn columns(self) -> (&'a str, &'a str) {
        (self.tenant.unwrap_or_default(), self.id)
    }
}

/// A folder that documents are synced from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FolderId(pub(crate) i64);

/// Where a sync found a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The folder.
    pub folder: FolderId,
    /// The file's path in it.
    pub path: String,
    /// The file's state when it was read, if it holds this document alone.
    pub stamp: Option<Digest>,
}

impl Origin {
    pub(crate) fn columns(origin: Option<&Self>) -> (Option<i64>, Option<&str>, Option<Digest>) {
        origin.map_or_else(Default::default, |o| (Some(o.folder.0), Some(&*o.path), o.stamp))
    }
}

/// A document that is ready to be stored.
#[derive(Clone, Debug)]
pub struct NewDocument {
    /// Its fields. The vector is taken from the passages.
    pub document: Document,
    /// Covers all that was used to make the passages, so that an equal one means "unchanged".
    pub digest: Digest,
    /// Where it came from, if from a sync.
    pub origin: Option<Origin>,
    /// In order. There is at least one.
    pub passages: Vec<NewPassage>,
}

/// A passage that is ready to be stored.
#[derive(Clone, Debug)]
pub struct NewPassage {
    /// Unique in its document.
    pub tag: Tag,
    /// Its place in the document's text, in bytes.
    pub bytes: Range<usize>,
    /// The same place, in code points.
    pub characters: Range<u32>,
    /// Its first and last line, from 1.
    pub lines: [u32; 2],
    /// The page that it starts on, from 1.
    pub page: Option<u32>,
    /// The headings above it.
    pub heading: String,
    /// Covers the text that the model read, so that the vector can be used again.
    pub embedded: Option<Digest>,
    /// Its vector.
    pub vector: Option<UnitVector>,
}

/// A stored document, without its text.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredDocument {
    pub(crate) rows: Range<u64>,
    /// Its id.
    pub id: String,
    /// Its tenant.
    pub tenant: Option<String>,
    /// Who may read it now.
    pub allow: Vec<String>,
    /// The series that it is a version of.
    pub series: Option<String>,
    /// When it takes effect.
    pub effective_from: Option<Timestamp>,
    /// When it stops being in force.
    pub effective_until: Option<Timestamp>,
    /// Its title.
    pub title: Option<String>,
    /// Its context.
    pub context: Option<String>,
    /// The documents that must accompany it.
    pub requires: Vec<String>,
    /// Its metadata.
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
    pub(crate) fn find(connection: &Connection, key: DocumentKey<'_>) -> Result<Option<Self>> {
        let mut select =
            connection.prepare_cached(select_documents!("tenant = ? || '' AND id = ?"))?;
        select.query_row(key.columns(), |row| Ok(Self::from_row(row))).optional()?.transpose()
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

    pub(crate) fn is_readable_by(&self, caller: &Caller) -> bool {
        caller.may_read(self.tenant.as_deref(), &self.allow)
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
