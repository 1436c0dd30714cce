//! A set of slots in one segment.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u16x32};

use crate::segment::MAX_SLOTS;

/// The slots whose bits fill two vector registers.
const WINDOW: usize = 1024;
const WINDOW_WORDS: usize = WINDOW / 64;

/// It has whole windows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Bits(Vec<u64>);

impl Bits {
    pub fn empty(slots: usize) -> Self {
        Self(vec![0; slots.div_ceil(WINDOW) * WINDOW_WORDS])
    }

    pub fn of(members: &[u16]) -> Self {
        let mut words = [0; MAX_SLOTS / 64];
        members.iter().for_each(|&slot| words[usize::from(slot) / 64] |= 1 << (slot % 64));
        Self(words.into())
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut words = bytemuck::pod_collect_to_vec(bytes);
        words.resize(words.len().next_multiple_of(WINDOW_WORDS), 0);
        Self(words)
    }

    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline]
    pub fn contains(&self, slot: usize) -> bool {
        self.0.get(slot / 64).is_some_and(|word| word >> (slot % 64) & 1 == 1)
    }

    /// A bit for each of `slots`, which ascend, that is a member. The work grows with their span.
    #[inline(always)]
    pub fn contains_each<S: Simd>(&self, simd: S, slots: &[u16; 32]) -> u64 {
        let windows: &[[[u8; 64]; 2]] = bytemuck::cast_slice(&self.0);
        let [first, last] = [slots[0], slots[31]].map(|slot| usize::from(slot) / WINDOW);
        let slots = u16x32::load_array_ref(simd, slots);
        let window_of = slots >> WINDOW.ilog2();
        let byte_of = ((slots & (WINDOW as u16 - 1)) >> 3).to_bytes();
        let mut bytes = u16x32::splat(simd, 0);
        for (index, [low, high]) in (first as u16..).zip(windows.get(first..=last).unwrap_or(&[])) {
            let (low, high) = (u8x64::load_array_ref(simd, low), u8x64::load_array_ref(simd, high));
            let own = low.concat_swizzle_dyn(high, byte_of).bitcast::<u16x32<S>>();
            bytes = window_of.simd_eq(index).select(own, bytes);
        }
        ((bytes >> (slots & 7)) & 1).simd_eq(1).to_bitmask()
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub fn insert(&mut self, slots: Range<usize>) {
        if slots.end == slots.start + 1 {
            // Scattered permissions make this by far the commonest case.
            self.0[slots.start / 64] |= 1 << (slots.start % 64);
        } else {
            self.update(slots, |word, mask| *word |= mask);
        }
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
        /// Writing this many at a time, wanted or not, spares most of the unpredictable branches.
        const BURST: usize = 8;
        let (mut slots, mut end) = (vec![0; self.count() + BURST], 0);
        for (index, &(mut word)) in self.0.iter().enumerate().filter(|(_, word)| **word != 0) {
            let (base, start) = ((index * 64) as u16, end);
            end += word.count_ones() as usize;
            if word == u64::MAX {
                slots[start..end].iter_mut().zip(0..64).for_each(|(slot, bit)| *slot = base + bit);
                continue;
            }
            for burst in (start..end).step_by(BURST) {
                for slot in &mut slots[burst..burst + BURST] {
                    *slot = base | word.trailing_zeros() as u16;
                    word &= word.wrapping_sub(1);
                }
            }
        }
        slots.truncate(end);
        slots
    }

    #[inline]
    fn update(&mut self, slots: Range<usize>, apply: impl Fn(&mut u64, u64)) {
        let Some(last) = slots.clone().next_back() else { return };
        let (head, tail) = (u64::MAX << (slots.start % 64), u64::MAX >> (63 - last % 64));
        match &mut self.0[slots.start / 64..=last / 64] {
            [first, middle @ .., last] => {
                apply(first, head);
                middle.iter_mut().for_each(|word| apply(word, u64::MAX));
                apply(last, tail);
            }
            only => apply(&mut only[0], head & tail),
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn testing_many_slots_at_once_agrees_with_testing_each() {
        let mut random = fastrand::Rng::with_seed(1);
        let members: Vec<u16> = (0..=u16::MAX).filter(|_| random.bool()).collect();
        let set = Bits::of(&members);
        for span in [32, 100, 1_000, 5_000, 65_536].repeat(20) {
            let start = random.usize(0..=MAX_SLOTS - span);
            let mut slots = [0; 32].map(|_| (start + random.usize(0..span)) as u16);
            slots.sort_unstable();
            let bit = |(at, slot)| u64::from(members.binary_search(slot).is_ok()) << at;
            let expected: u64 = slots.iter().enumerate().map(bit).sum();
            for level in [Level::new(), Level::baseline()] {
                assert_eq!(dispatch!(level, simd => set.contains_each(simd, &slots)), expected);
            }
        }
    }
}
