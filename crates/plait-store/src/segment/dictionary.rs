//! A table from hashed keys to ranges of another section, read in place.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::file::{Section, SegmentFile};
use crate::error::Result;

const KEYS_PER_BUCKET: usize = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Entry {
    pub key: u64,
    pub start: u32,
    pub end: u32,
}

/// The entries grouped by bucket, and where each bucket starts.
pub(super) struct Dictionary {
    pub buckets: Vec<u32>,
    pub entries: Vec<Entry>,
}

impl Dictionary {
    pub fn new(mut entries: Vec<Entry>) -> Self {
        let count = entries.len() / KEYS_PER_BUCKET + 1;
        entries.sort_unstable_by_key(|entry| entry.key as u32);
        let mut buckets = vec![0; count + 1];
        for entry in &entries {
            buckets[bucket(entry.key, count) + 1] += 1;
        }
        for index in 0..count {
            buckets[index + 1] += buckets[index];
        }
        Self { buckets, entries }
    }
}

/// The range stored for `key`, which is empty if there is none.
#[inline]
pub(super) fn find(
    file: &SegmentFile,
    [buckets, entries]: [Section; 2],
    key: u64,
) -> Result<Range<usize>> {
    let index = bucket(key, file.len::<u32>(buckets).saturating_sub(1));
    let bounds: &[u32] = file.slice(buckets, index..index + 2)?;
    let entries: &[Entry] = file.slice(entries, bounds[0] as usize..bounds[1] as usize)?;
    let entry = entries.iter().find(|entry| entry.key == key);
    Ok(entry.map_or(0..0, |entry| entry.start as usize..entry.end as usize))
}

/// Uses the low half of the key, since a term's high bits are its field.
fn bucket(key: u64, count: usize) -> usize {
    ((u64::from(key as u32) * count as u64) >> 32) as usize
}
