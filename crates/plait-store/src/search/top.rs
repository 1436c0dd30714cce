//! Keeping the best of a stream. Everything that ties with the last one kept is kept too, so the
//! result never depends on the order of the stream.

use plait_core::fusion::Scored;
use plait_core::passage::Candidate;

use super::visible::Part;
use crate::error::Result;

/// A passage within a view.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub part: u32,
    pub slot: u16,
}

pub(super) struct Top<S, T> {
    wanted: usize,
    kept: Vec<(S, T)>,
    prune_at: usize,
    floor: S,
}

impl<S: Copy + PartialOrd, T> Top<S, T> {
    /// Keeps the `wanted` best of those that score `floor` or more.
    pub fn new(wanted: usize, floor: S) -> Self {
        Self { wanted, kept: Vec::with_capacity(3 * wanted), prune_at: 3 * wanted, floor }
    }

    /// No lower score can be among the best.
    #[inline]
    pub fn floor(&self) -> S {
        self.floor
    }

    #[inline]
    pub fn offer(&mut self, score: S, item: T) {
        if score >= self.floor {
            self.kept.push((score, item));
            if self.kept.len() >= self.prune_at {
                self.prune();
            }
        }
    }

    /// Raises the floor to the score of the last one wanted, if there are that many.
    #[cold]
    pub fn prune(&mut self) {
        if self.kept.len() >= self.wanted {
            let best_first =
                |a: &(S, T), b: &(S, T)| b.0.partial_cmp(&a.0).expect("scores compare");
            let floor = self.kept.select_nth_unstable_by(self.wanted - 1, best_first).1.0;
            self.kept.retain(|(score, _)| *score >= floor);
            self.floor = floor;
            // Many ties must not make every offer prune.
            self.prune_at = self.prune_at.max(2 * self.kept.len());
        }
    }

    pub fn finish(mut self) -> Vec<(S, T)> {
        self.prune();
        self.kept
    }
}

/// Names the passages, puts them in the total order, and cuts the list at `depth`.
pub(super) fn rank<T>(
    parts: &[Part<'_>],
    scored: impl IntoIterator<Item = (f64, Spot, T)>,
    depth: usize,
) -> Result<(Vec<Candidate>, Vec<T>)> {
    let scored: Vec<_> = scored.into_iter().collect();
    for (_, spot, _) in &scored {
        parts[spot.part as usize].segment.prefetch_passage(spot.slot)?;
    }
    let name = |(score, spot, extra): (f64, Spot, T)| {
        Ok((Scored { item: parts[spot.part as usize].segment.passage(spot.slot)?, score }, extra))
    };
    let mut named = scored.into_iter().map(name).collect::<Result<Vec<_>>>()?;
    named.sort_unstable_by(|(a, _), (b, _)| a.cmp_best_first(b));
    Ok(named.into_iter().take(depth).unzip())
}
