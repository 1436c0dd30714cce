//! Nearest vectors in a visible set: a scan of sketches, then exact scores for those that could be
//! among the best.
//!
//! Which passages get an exact score is decided by thresholds on values that each passage has by
//! itself. So neither hidden passages nor the order of storage can change the result.

use std::borrow::Cow;
use std::ops::Bound::Unbounded;

use plait_core::Error;
use plait_core::passage::Candidate;

use super::top::{Spot, Top, rank};
use super::visible::Part;
use crate::error::Result;
use crate::labels::Label;
use crate::vectors::{Sketcher, UnitVector, cosine, dot, prefetch};

/// A search looks at least this deep, since it is the end of its list that it can miss.
const MIN_DEPTH: usize = 64;
/// With at most this many times the depth visible, all are scored and no sketch is read.
const EXHAUSTIVE_FACTOR: usize = 4;
/// How many vectors are on their way from memory while one is scored.
const LOOKAHEAD: usize = 4;

pub(super) fn search(
    parts: &[Part<'_>],
    sketcher: Option<&Sketcher>,
    query: &UnitVector,
    depth: usize,
) -> plait_core::Result<Vec<Candidate>> {
    let has_vector = Label::HasVector.key();
    let slots = parts.iter().map(|part| slots_with(has_vector, part));
    let slots = slots.collect::<Result<Vec<_>>>()?;
    let count: usize = slots.iter().map(|slots| slots.len()).sum();
    // With no vector visible, the index's dimension is none of this caller's business.
    let Some(sketcher) = sketcher.filter(|_| count > 0) else { return Ok(Vec::new()) };
    if sketcher.dimension() != query.dimension() {
        return Err(Error::VectorSize { expected: sketcher.dimension(), given: query.dimension() });
    }

    let wanted = depth.max(MIN_DEPTH);
    let mut best = Top::new(wanted, i32::MIN);
    if count <= EXHAUSTIVE_FACTOR * wanted {
        let spots = slots.iter().enumerate().flat_map(|(part, slots)| {
            slots.iter().map(move |&slot| Spot { part: part as u32, slot })
        });
        score(parts, query, spots, &mut best)?;
    } else {
        let probe = sketcher.probe(&query.0);
        let mut bounds = Vec::with_capacity(count);
        for (part, slots) in parts.iter().zip(&slots).filter(|(_, slots)| !slots.is_empty()) {
            probe.bounds(part.segment.sketches()?, slots, &mut bounds);
        }
        // The most promising passages set the score to beat...
        let mut promising = Top::new(2 * wanted, reached_by(2 * wanted, &bounds));
        reaching(&slots, &bounds, promising.floor(), |bound, spot| promising.offer(bound, spot));
        promising.prune();
        let scored_from = promising.floor();
        score(parts, query, promising.finish().into_iter().map(|(_, spot)| spot), &mut best)?;
        best.prune();
        // ...and whichever others might beat it are scored as well.
        let to_beat = cosine(best.floor()) as f32;
        let mut contenders = Vec::new();
        reaching(&slots, &bounds, to_beat, |bound, spot| {
            contenders.extend((bound < scored_from).then_some(spot));
        });
        score(parts, query, contenders, &mut best)?;
    }
    let best = best.finish().into_iter().map(|(dot, spot)| (cosine(dot), spot, ()));
    Ok(rank(parts, best, depth)?.0)
}

fn slots_with<'a>(label: u64, part: &'a Part<'_>) -> Result<Cow<'a, [u16]>> {
    if part.count == 0 {
        return Ok(Cow::default());
    }
    let mut labelled = part.segment.labelled(&[label], (Unbounded, Unbounded))?;
    labelled.intersect(&part.visible);
    Ok(if labelled == part.visible { part.slots().into() } else { labelled.slots().into() })
}

/// A value that at least `wanted` of the bounds reach, and as a rule not many more. It depends on
/// their order, so it may save work but must decide nothing.
fn reached_by(wanted: usize, bounds: &[f32]) -> f32 {
    let mut maxima = vec![f32::MIN; 4 * wanted];
    for row in bounds.chunks(maxima.len()) {
        for (maximum, &bound) in maxima.iter_mut().zip(row) {
            *maximum = if bound > *maximum { bound } else { *maximum };
        }
    }
    *maxima.select_nth_unstable_by(wanted - 1, |a, b| b.total_cmp(a)).1
}

/// Visits each passage whose bound reaches `floor`.
#[inline]
fn reaching(
    slots: &[Cow<'_, [u16]>],
    mut bounds: &[f32],
    floor: f32,
    mut visit: impl FnMut(f32, Spot),
) {
    const GROUP: usize = 16;
    for (part, slots) in slots.iter().enumerate() {
        let own;
        (own, bounds) = bounds.split_at(slots.len());
        let (groups, rest) = own.as_chunks::<GROUP>();
        let mut visit_group = |start: usize, group: &[f32]| {
            let flags = group.iter().rev().map(|&bound| u32::from(bound >= floor));
            let mut reached = flags.fold(0, |mask, flag| mask << 1 | flag);
            while reached != 0 {
                let at = start + reached.trailing_zeros() as usize;
                visit(own[at], Spot { part: part as u32, slot: slots[at] });
                reached &= reached - 1;
            }
        };
        for (index, group) in groups.iter().enumerate() {
            // Few reach the floor, and this test of a whole group vectorises.
            if group.iter().fold(false, |any, &bound| any | (bound >= floor)) {
                visit_group(index * GROUP, group);
            }
        }
        visit_group(groups.len() * GROUP, rest);
    }
}

fn score(
    parts: &[Part<'_>],
    query: &UnitVector,
    spots: impl IntoIterator<Item = Spot>,
    best: &mut Top<i32, Spot>,
) -> Result<()> {
    let locate = |spot: Spot| Ok((spot, parts[spot.part as usize].segment.vector(spot.slot)?));
    let vectors = spots.into_iter().map(locate).collect::<Result<Vec<_>>>()?;
    for (index, &(spot, vector)) in vectors.iter().enumerate() {
        if let Some((_, ahead)) = vectors.get(index + LOOKAHEAD) {
            prefetch(ahead);
        }
        best.offer(dot(&query.0, vector), spot);
    }
    Ok(())
}
