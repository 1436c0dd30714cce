//! A hash table from bytes to numbers that is searched where it lies in a pack.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::Result;
use crate::pack::{Pack, PackWriter, Section};

/// An empty key marks a free slot.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    key_start: u32,
    key_length: u32,
    /// Some bits of the key's hash, which spare most misses a look at the key.
    tag: u32,
    value: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Table {
    slots: Section<[u32; 4]>,
    keys: Section<u8>,
    longest_key: usize,
}

impl Table {
    /// Of two entries with the same key, the later one counts.
    pub fn pack<K: AsRef<[u8]>>(entries: &[(K, u32)], writer: &mut PackWriter) -> Result<Self> {
        let mut slots = vec![Slot::zeroed(); (entries.len() * 2 + 1).next_power_of_two()];
        let (mut keys, mut longest_key) = (Vec::new(), 0);
        for (key, value) in entries {
            let key = key.as_ref();
            let (at, tag) = find(&slots, &keys, key);
            slots[at] = Slot {
                key_start: keys.len() as u32,
                key_length: key.len() as u32,
                tag,
                value: *value,
            };
            keys.extend_from_slice(key);
            longest_key = longest_key.max(key.len());
        }
        Ok(Self {
            slots: writer.push(bytemuck::cast_slice(&slots))?,
            keys: writer.push(&keys)?,
            longest_key,
        })
    }

    pub fn get(&self, pack: &Pack, key: &[u8]) -> Option<u32> {
        if key.len() > self.longest_key {
            return None;
        }
        let slots: &[Slot] = bytemuck::cast_slice(pack.get(self.slots));
        let slot = slots[find(slots, pack.get(self.keys), key).0];
        (slot.key_length > 0).then_some(slot.value)
    }

    /// In bytes.
    pub fn longest_key(&self) -> usize {
        self.longest_key
    }
}

/// The slot that holds `key`, or the free one where it belongs, and the key's tag.
fn find(slots: &[Slot], keys: &[u8], key: &[u8]) -> (usize, u32) {
    let hash = xxh3_64(key);
    let (mut at, tag) = (hash as usize, (hash >> 32) as u32);
    loop {
        at &= slots.len() - 1;
        let slot = slots[at];
        let stored = || &keys[slot.key_start as usize..][..slot.key_length as usize];
        if slot.key_length == 0 || (slot.tag == tag && stored() == key) {
            return (at, tag);
        }
        at += 1;
    }
}
