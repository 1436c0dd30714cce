//! The visible set. It is computed for every read, which costs less than the search that follows,
//! so there is no cache that could outlive a permission.

use std::cell::OnceCell;
use std::ops::Bound::Unbounded;

use plait_core::access::Scope;
use plait_core::filter::{Filter, Test};

use crate::bits::Bits;
use crate::error::Result;
use crate::labels::Label;
use crate::segment::{MAX_SLOTS, Segment};
use crate::snapshot::Snapshot;

/// What is visible in one segment.
pub(super) struct Part<'a> {
    pub segment: &'a Segment,
    pub visible: Bits,
    /// How many slots that is.
    pub count: usize,
    slots: OnceCell<Vec<u16>>,
}

static EVERY_SLOT: [u16; MAX_SLOTS] = {
    let (mut slots, mut slot) = ([0; MAX_SLOTS], 0);
    while slot < MAX_SLOTS {
        slots[slot] = slot as u16;
        slot += 1;
    }
    slots
};

impl<'a> Part<'a> {
    fn new(segment: &'a Segment, visible: Bits) -> Self {
        Self { segment, count: visible.count(), visible, slots: OnceCell::new() }
    }

    /// Whether nothing in the segment is hidden.
    pub fn is_whole(&self) -> bool {
        self.count == self.segment.slots()
    }

    /// The visible slots, ascending.
    pub fn slots(&self) -> &[u16] {
        if self.is_whole() {
            return &EVERY_SLOT[..self.count];
        }
        self.slots.get_or_init(|| self.visible.slots())
    }

    /// How many words the visible passages hold.
    pub fn words(&self) -> Result<u64> {
        let lengths = self.segment.lengths()?;
        let sum = |slots: &[u16]| slots.iter().map(|&s| u64::from(lengths[usize::from(s)])).sum();
        if 2 * self.count <= lengths.len() {
            return Ok(sum(self.slots()));
        }
        let mut hidden = Bits::empty(lengths.len());
        if !self.is_whole() {
            hidden.insert(0..lengths.len());
            hidden.subtract(&self.visible);
        }
        Ok(self.segment.words() - sum(&hidden.slots()))
    }
}

/// Applies permissions, then dates, then filters. The order matters: a filter must not bring back a
/// superseded version.
pub(super) fn parts<'a>(snapshot: &'a Snapshot, scope: Scope<'_>) -> Result<Vec<Part<'a>>> {
    let tenant = scope.caller.tenant();
    let grants: Vec<u64> = if scope.caller.is_admin() {
        vec![Label::Tenant(tenant).key()]
    } else {
        scope.caller.grants().map(|principal| Label::Reader { tenant, principal }.key()).collect()
    };
    let mut sets = Vec::with_capacity(snapshot.segments.len());
    for (segment, span) in snapshot.segments.iter().zip(&snapshot.spans) {
        let mut readable = segment.labelled(&grants, (Unbounded, Unbounded))?;
        readable.intersect(&span.live);
        sets.push(readable);
    }
    snapshot.timeline()?.keep_in_force(&mut sets, scope.as_of);
    for filter in scope.filters {
        apply(filter, snapshot, &mut sets)?;
    }
    let parts = snapshot.segments.iter().zip(sets);
    Ok(parts.map(|(segment, visible)| Part::new(segment, visible)).collect())
}

fn apply(filter: &Filter, snapshot: &Snapshot, sets: &mut [Bits]) -> Result<()> {
    let key = &filter.key;
    let (labels, bounds) = match filter.test {
        Test::AnyOf(ref atoms) => {
            let labels = atoms.iter().map(|atom| Label::Value { key, atom }.key());
            (labels.collect(), (Unbounded, Unbounded))
        }
        Test::Within(scale, low, high) => (vec![Label::Position { key, scale }.key()], (low, high)),
    };
    for (segment, set) in snapshot.segments.iter().zip(sets) {
        let matching = segment.labelled(&labels, bounds)?;
        if filter.negated {
            set.subtract(&matching);
        } else {
            set.intersect(&matching);
        }
    }
    Ok(())
}
