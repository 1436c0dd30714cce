//! The scan of the visible sketches, and finding the passages whose bounds are high.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x32};

use super::part::Part;
use super::shared::Shared;
use super::top::Spot;
use crate::error::Result;
use crate::vectors::{Bounds, GROUP, Probe};

/// How many sketches a thread takes at a time.
const PIECE: usize = 4096;
/// Fewer sketches than this are scanned before another core has woken.
const SKETCHES_PER_HELPER: usize = 32_768;

/// Some of a part's [`slots_with_vectors`](Part::slots_with_vectors).
struct Piece {
    part: u16,
    places: Range<usize>,
}

impl Piece {
    fn slots<'a>(&self, parts: &'a [Part]) -> Result<&'a [u16]> {
        Ok(&parts[usize::from(self.part)].slots_with_vectors()?[self.places.clone()])
    }
}

/// A scan that other cores may be working on.
pub(super) struct Scan {
    pieces: Arc<[Piece]>,
    bounds: Arc<Shared<Bounds>>,
}

impl Scan {
    pub fn start(parts: &Arc<[Part]>, probe: Probe) -> Result<Self> {
        let (mut pieces, mut sketches) = (Vec::new(), 0);
        for (index, part) in (0..).zip(parts.iter()) {
            let count = part.slots_with_vectors()?.len();
            let piece = |start| Piece { part: index, places: start..count.min(start + PIECE) };
            pieces.extend((0..count).step_by(PIECE).map(piece));
            sketches += count;
        }
        let pieces: Arc<[Piece]> = pieces.into();
        let (parts, to_scan) = (Arc::clone(parts), Arc::clone(&pieces));
        let bounds = Shared::start(pieces.len(), sketches / SKETCHES_PER_HELPER, move |index| {
            let piece = &to_scan[index];
            let sketches = parts[usize::from(piece.part)].segment.sketches(probe.lines())?;
            Ok(probe.bounds(sketches, piece.slots(&parts)?))
        });
        Ok(Self { pieces, bounds })
    }

    pub fn finish<'a>(&'a self, parts: &'a [Part]) -> Result<Scanned<'a>> {
        let pieces = self.pieces.iter().zip(self.bounds.finish()?);
        let pieces = pieces.map(|(piece, bounds)| Ok((piece.part, piece.slots(parts)?, bounds)));
        pieces.collect::<Result<_>>().map(Scanned)
    }
}

/// For each piece, its part, its slots and their bounds.
pub(super) struct Scanned<'a>(Vec<(u16, &'a [u16], &'a Bounds)>);

impl Scanned<'_> {
    /// A value that at least `wanted` of the bounds reach, and as a rule not many more. It depends
    /// on their order, so it may save work but must decide nothing.
    pub fn reached_by(&self, wanted: usize) -> i16 {
        let mut maxima = vec![[i16::MIN; GROUP]; (4 * wanted).div_ceil(GROUP)];
        dispatch!(Level::new(), simd => {
            let mut column = 0;
            for &(.., bounds) in &self.0 {
                for group in bounds {
                    let maximum = i16x32::load_array_ref(simd, &maxima[column]);
                    maxima[column] = maximum.max(i16x32::load_array_ref(simd, group)).to_array();
                    column = if column + 1 == maxima.len() { 0 } else { column + 1 };
                }
            }
        });
        *maxima.as_flattened_mut().select_nth_unstable_by(wanted - 1, |a, b| b.cmp(a)).1
    }

    /// The passages whose bound is `floor` or more.
    pub fn reaching(&self, floor: i16) -> Vec<(i16, Spot)> {
        // The least value only fills up groups.
        let floor = floor.max(i16::MIN + 1);
        let (mut found, mut masks) = (Vec::with_capacity(PIECE / 4), [(0, 0); PIECE / GROUP + 1]);
        for &(part, slots, bounds) in &self.0 {
            // Writing every mask and advancing only past those with a bit leaves no branch.
            let mut end = 0;
            dispatch!(Level::new(), simd => {
                for (group, bounds) in (0u32..).zip(bounds) {
                    let mask = i16x32::load_array_ref(simd, bounds).simd_ge(floor).to_bitmask();
                    masks[end] = (group, mask as u32);
                    end += usize::from(mask != 0);
                }
            });
            for &(group, mut mask) in &masks[..end] {
                while mask != 0 {
                    let at = group as usize * GROUP + mask.trailing_zeros() as usize;
                    found.push((bounds.as_flattened()[at], Spot { part, slot: slots[at] }));
                    mask &= mask - 1;
                }
            }
        }
        found
    }
}
