//! The postings of some terms within a visible set.

use std::borrow::Cow;
use std::hint::select_unpredictable;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x32, mask16x32, u8x32, u16x32};
use plait_core::analysis::Term;
use plait_core::passage::PassageRef;

use super::part::Part;
use crate::bits::Bits;
use crate::error::Result;
use crate::segment::Postings;

/// Some postings of one term in one part.
pub(super) struct List<'a> {
    /// The term's place among those that were asked for.
    pub term: usize,
    pub slots: Cow<'a, [u16]>,
    pub strengths: Cow<'a, [u8]>,
}

/// Looking one slot up in a list takes about as long as walking this many of its postings.
const POSTINGS_PER_LOOKUP: usize = 128;

/// Buffers for narrowing lists.
#[derive(Default)]
pub(super) struct Room {
    places: Vec<u32>,
    slots: Vec<u16>,
    strengths: Vec<u8>,
}

impl List<'_> {
    /// The postings in a set of slots, which is given in both forms. They ascend if `members` do.
    pub fn within<'a>(&self, members: &[u16], set: &Bits, room: &'a mut Room) -> List<'a> {
        let (slots, strengths) = (&*self.slots, &*self.strengths);
        if room.slots.len() < slots.len() {
            room.slots.resize(slots.len(), 0);
            room.strengths.resize(slots.len(), 0);
        }
        let (kept_slots, kept_strengths) = (&mut room.slots[..], &mut room.strengths[..]);
        let mut end = 0;
        if members.len() * POSTINGS_PER_LOOKUP < slots.len() {
            room.places.resize(members.len(), 0);
            search_together(members, slots, &mut room.places);
            for (&member, &place) in members.iter().zip(&room.places) {
                if slots[place as usize] == member {
                    (kept_slots[end], kept_strengths[end]) = (member, strengths[place as usize]);
                    end += 1;
                }
            }
        } else {
            // Writing every posting and advancing only past members leaves no branch to mispredict.
            let (slots, strengths) = (slots.as_chunks(), strengths.as_chunks());
            dispatch!(Level::new(), simd => {
                for (slots, strengths) in slots.0.iter().zip(strengths.0) {
                    let mask = set.contains_each(simd, slots);
                    let slots = u16x32::load_array_ref(simd, slots);
                    let slots = slots.compress(mask16x32::from_bitmask(simd, mask));
                    slots.store_slice(&mut kept_slots[end..end + 32]);
                    let strengths = u8x32::load_array_ref(simd, strengths);
                    let strengths = strengths.compress(mask8x32::from_bitmask(simd, mask));
                    strengths.store_slice(&mut kept_strengths[end..end + 32]);
                    end += mask.count_ones() as usize;
                }
            });
            for (&slot, &strength) in slots.1.iter().zip(strengths.1) {
                (kept_slots[end], kept_strengths[end]) = (slot, strength);
                end += usize::from(set.contains(slot.into()));
            }
        }
        let (slots, strengths) = (room.slots[..end].into(), room.strengths[..end].into());
        List { term: self.term, slots, strengths }
    }

    fn into_owned(self) -> List<'static> {
        let (slots, strengths) = (self.slots.into_owned(), self.strengths.into_owned());
        List { term: self.term, slots: slots.into(), strengths: strengths.into() }
    }
}

/// For each part, the lists that have a visible posting, in the order of `terms`.
pub(super) fn visible_lists<'a>(parts: &'a [Part], terms: &[Term]) -> Result<Vec<Vec<List<'a>>>> {
    // All are looked up before any is read, so that they come from memory together.
    let found = parts.iter().map(|part| part.postings(terms)).collect::<Result<Vec<_>>>()?;
    let mut room = Room::default();
    let lists = parts.iter().zip(found).map(|(part, found)| {
        let mut lists = Vec::with_capacity(found.len());
        for (term, Postings { slots, strengths }) in found {
            let mut list = List { term, slots: slots.into(), strengths: strengths.into() };
            if !part.is_whole() {
                list = list.within(part.slots(), &part.visible, &mut room).into_owned();
            }
            lists.extend((!list.slots.is_empty()).then_some(list));
        }
        lists
    });
    Ok(lists.collect())
}

/// Sets each of `places` to where its one of `few` is in `many`, if it is there. The binary searches
/// take each step together, so that none waits for another's load. With 16-bit places, the
/// compiler would branch.
pub(super) fn search_together(few: &[u16], many: &[u16], places: &mut [u32]) {
    places.fill(0);
    let mut size = many.len();
    while size > 1 {
        let half = size / 2;
        for (place, &slot) in places.iter_mut().zip(few) {
            let middle = *place + half as u32;
            *place = select_unpredictable(many[middle as usize] <= slot, middle, *place);
        }
        size -= half;
    }
}

/// For each term, the passages that hold it, in order; or `None` if more than `limit` do.
pub(super) fn holders(
    parts: &[Part],
    terms: &[Term],
    limit: usize,
) -> Result<Vec<Option<Vec<PassageRef>>>> {
    if terms.is_empty() {
        return Ok(Vec::new());
    }
    let lists = visible_lists(parts, terms)?;
    let mut counts = vec![0; terms.len()];
    lists.iter().flatten().for_each(|list| counts[list.term] += list.slots.len());
    let mut holders: Vec<_> = counts.iter().map(|&count| (count <= limit).then(Vec::new)).collect();
    for (part, lists) in parts.iter().zip(&lists) {
        for list in lists {
            let Some(own) = &mut holders[list.term] else { continue };
            for &slot in list.slots.iter() {
                own.push(part.segment.name(slot)?.passage()?);
            }
        }
    }
    holders.iter_mut().flatten().for_each(|own| own.sort_unstable());
    Ok(holders)
}
