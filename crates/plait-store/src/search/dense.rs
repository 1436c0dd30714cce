//! Nearest vectors in a visible set: a scan of sketches, then exact scores for those that could be
//! among the best.
//!
//! Which passages get an exact score is decided by thresholds on values that each passage has by
//! itself. So neither hidden passages nor the order of storage can change the result.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use plait_core::Error;
use plait_core::passage::Candidate;

use super::part::Part;
use super::scan::{Scan, Scanned};
use super::top::{Spot, Top};
use crate::error::Result;
use crate::vectors::{Probe, Sketcher, UnitVector, cosine, dot, prefetch};

/// A search looks at least this deep, since it is the end of its list that it can miss.
const MIN_DEPTH: usize = 64;
/// With at most this many times the depth visible, all are scored and no sketch is read.
const EXHAUSTIVE_FACTOR: usize = 4;
/// How many vectors are on their way from memory while one is scored.
const LOOKAHEAD: usize = 8;

/// A search that has begun. A long scan goes on while the caller does something else.
pub(super) struct DenseSearch {
    query: UnitVector,
    depth: usize,
    /// `None` if so little is visible that all of it is scored.
    scan: Option<Scan>,
}

impl DenseSearch {
    pub fn start(
        parts: &Arc<[Part]>,
        sketcher: Option<&Sketcher>,
        query: UnitVector,
        depth: usize,
    ) -> plait_core::Result<Self> {
        let counts = parts.iter().map(|part| Ok(part.slots_with_vectors()?.len()));
        let count = counts.sum::<Result<usize>>()?;
        let mut scan = None;
        // With no vector visible, the index's dimension is none of this caller's business.
        if let Some(sketcher) = sketcher.filter(|_| count > 0) {
            let (expected, given) = (sketcher.dimension(), query.dimension());
            if expected != given {
                return Err(Error::VectorSize { expected, given });
            }
            if count > EXHAUSTIVE_FACTOR * depth.max(MIN_DEPTH) {
                scan = Some(Scan::start(parts, sketcher.probe(&query.0))?);
            }
        }
        Ok(Self { query, depth, scan })
    }

    pub fn finish(self, parts: &[Part]) -> Result<Vec<Candidate>> {
        let wanted = self.depth.max(MIN_DEPTH);
        let best = match &self.scan {
            Some(scan) => score_likely(parts, &self.query, &scan.finish(parts)?, wanted)?,
            None => score_all(parts, &self.query, wanted)?,
        };
        Ok(best.rank(parts, self.depth, cosine)?.0)
    }
}

fn score_all(parts: &[Part], query: &UnitVector, wanted: usize) -> Result<Top> {
    let mut spots = Vec::new();
    for (index, part) in (0..).zip(parts) {
        spots.extend(part.slots_with_vectors()?.iter().map(|&slot| Spot { part: index, slot }));
    }
    let mut best = Top::new(wanted, i32::MIN);
    score(parts, query, &spots, &mut best)?;
    Ok(best)
}

fn score_likely(
    parts: &[Part],
    query: &UnitVector,
    scanned: &Scanned<'_>,
    wanted: usize,
) -> Result<Top> {
    // The most promising passages set the score to beat...
    let mut promising = Top::new(2 * wanted, i32::MIN);
    let likely = scanned.reaching(scanned.reached_by(2 * wanted)).into_iter();
    promising.offer_all(likely.map(|(bound, spot)| (bound.into(), spot)));
    promising.prune();
    let scored_from = promising.floor();
    let spots: Vec<_> = promising.finish().into_iter().map(|(_, spot)| spot).collect();
    let mut best = Top::new(wanted, i32::MIN);
    score(parts, query, &spots, &mut best)?;
    best.prune();
    // ...and whichever others might beat it are scored as well.
    let to_beat = (cosine(best.floor()) as f32 * Probe::BOUND_SCALE) as i16;
    let contenders = scanned.reaching(to_beat).into_iter();
    let unscored = contenders.filter(|&(bound, _)| i32::from(bound) < scored_from);
    score(parts, query, &unscored.map(|(_, spot)| spot).collect::<Vec<_>>(), &mut best)?;
    Ok(best)
}

fn score(parts: &[Part], query: &UnitVector, spots: &[Spot], best: &mut Top) -> Result<()> {
    let mut vectors = Vec::with_capacity(spots.len());
    for spot in spots {
        vectors.push(parts[usize::from(spot.part)].segment.vector(spot.slot, query.dimension())?);
    }
    vectors.iter().take(LOOKAHEAD).for_each(|vector| prefetch(vector));
    // Offering has unpredictable branches, which would hold up the loads.
    let mut dots = Vec::with_capacity(spots.len());
    dispatch!(Level::new(), simd => {
        for (index, vector) in vectors.iter().enumerate() {
            prefetch(vectors.get(index + LOOKAHEAD).copied().unwrap_or_default());
            dots.push(dot(simd, &query.0, vector));
        }
    });
    best.offer_all(dots.into_iter().zip(spots.iter().copied()));
    Ok(())
}
