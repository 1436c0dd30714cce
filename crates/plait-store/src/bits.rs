//! A set of slots in one segment.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Bits(Vec<u64>);

impl Bits {
    pub fn empty(slots: usize) -> Self {
        Self(vec![0; slots.div_ceil(64)])
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytemuck::pod_collect_to_vec(bytes))
    }

    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline]
    pub fn contains(&self, slot: usize) -> bool {
        self.0[slot / 64] >> (slot % 64) & 1 == 1
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub fn insert(&mut self, slots: Range<usize>) {
        self.update(slots, |word, mask| *word |= mask);
    }

    pub fn remove(&mut self, slots: Range<usize>) {
        self.update(slots, |word, mask| *word &= !mask);
    }

    pub fn intersect(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }

    pub fn subtract(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= !other);
    }

    /// The members, ascending.
    pub fn slots(&self) -> Vec<u16> {
        let mut slots = Vec::with_capacity(self.count());
        for (index, &(mut word)) in self.0.iter().enumerate() {
            let base = (index * 64) as u16;
            if word == u64::MAX {
                slots.extend((0..64).map(|bit| base + bit));
                continue;
            }
            while word != 0 {
                slots.push(base + word.trailing_zeros() as u16);
                word &= word - 1;
            }
        }
        slots
    }

    #[inline]
    fn update(&mut self, slots: Range<usize>, apply: impl Fn(&mut u64, u64)) {
        let mut slot = slots.start;
        while slot < slots.end {
            let width = (64 - slot % 64).min(slots.end - slot);
            apply(&mut self.0[slot / 64], u64::MAX >> (64 - width) << (slot % 64));
            slot += width;
        }
    }
}
