//! Cuts a long stretch of text into pieces that fit.
//!
//! Among equally strong boundaries, a hash of the text that follows decides. Filling passages from
//! the top would let one added sentence move every later cut; this way most cuts outlive an edit.

use std::cmp::Reverse;
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::boundary::{self, Strength};
use super::budget::Room;
use crate::outline::Listing;

/// How many bytes after a boundary make up its hash.
const HASHED_BYTES: usize = 48;

/// A place where the text may be cut.
struct Place {
    at: usize,
    /// The tokens from the start of the stretch to here.
    tokens_before: usize,
    priority: (Strength, u64),
}

/// The pieces of `bytes`, in order.
pub(super) fn split(
    text: &str,
    bytes: Range<usize>,
    listings: &[Listing],
    room: &Room<'_>,
) -> Vec<Range<usize>> {
    if room.size(&text[bytes.clone()]) <= room.tokens {
        return vec![bytes];
    }
    let places = places(text, bytes, listings, room);
    let mut pieces = Vec::new();
    let mut pending = vec![(0, places.len() - 1)];
    while let Some((first, last)) = pending.pop() {
        if let Some(cut) = best_cut(&places[first..=last], room) {
            pending.extend([(first + cut, last), (first, first + cut)]);
            continue;
        }
        let earliest = places[first].tokens_before.saturating_sub(room.overlap);
        let start = places[..first].partition_point(|place| place.tokens_before < earliest);
        pieces.push(places[start].at..places[last].at);
    }
    pieces
}

/// The places in `bytes`, both ends included, close enough that the text between two always fits.
fn places(text: &str, bytes: Range<usize>, listings: &[Listing], room: &Room<'_>) -> Vec<Place> {
    let mut pending = boundary::boundaries(text, bytes.clone(), listings);
    pending.push((bytes.end, Strength::Paragraphs));
    pending.reverse();
    let (mut start, mut tokens_before) = (bytes.start, 0);
    let mut places = vec![Place { at: start, tokens_before, priority: (Strength::Paragraphs, 0) }];
    while let Some(&(at, strength)) = pending.last() {
        let size = room.size(&text[start..at]);
        if size > room.step()
            && let Some((middle, strength)) = boundary::near_middle(&text[start..at])
        {
            pending.push((start + middle, strength));
            continue;
        }
        pending.pop();
        start = at;
        tokens_before += size.max(1);
        let hash = xxh3_64(&text.as_bytes()[at..bytes.end.min(at + HASHED_BYTES)]);
        places.push(Place { at, tokens_before, priority: (strength, hash) });
    }
    places
}

/// The index of the place to cut at, unless the text that `places` spans fits as it is.
fn best_cut(places: &[Place], room: &Room<'_>) -> Option<usize> {
    let [first, inner @ .., last] = places else { return None };
    if last.tokens_before - first.tokens_before <= room.step() {
        return None;
    }
    let merit = |place: &Place| {
        let left = place.tokens_before - first.tokens_before;
        let right = last.tokens_before - place.tokens_before;
        let leaves_enough = left.min(right) >= room.least();
        // A small piece is better than a broken sentence.
        let keeps_sentences = place.priority.0 >= Strength::Sentences && left.min(right) >= 16;
        (
            (keeps_sentences, leaves_enough),
            leaves_enough.then_some(place.priority),
            Reverse(left.abs_diff(right)),
        )
    };
    inner.iter().enumerate().max_by_key(|(_, place)| merit(place)).map(|(index, _)| index + 1)
}
