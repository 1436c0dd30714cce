//! Work in pieces, some of which idle cores may take off the thread that needs them.
//!
//! That thread never waits. A helper that starts late finds nothing left, and a piece that one has
//! not finished in time is done again. So a pool that is busy indexing holds up no search.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::part::get_or_try_init;
use crate::error::Result;

pub(super) struct Shared<T> {
    work: Box<dyn Fn(usize) -> Result<T> + Send + Sync>,
    results: Vec<OnceLock<T>>,
    next: AtomicUsize,
}

impl<T: Send + Sync + 'static> Shared<T> {
    /// Asks up to `helpers` threads of rayon's pool to start on the pieces.
    pub fn start(
        pieces: usize,
        helpers: usize,
        work: impl Fn(usize) -> Result<T> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let results = (0..pieces).map(|_| OnceLock::new()).collect();
        let shared = Arc::new(Self { work: Box::new(work), results, next: AtomicUsize::new(0) });
        // Small work must not even start the pool.
        for _ in (0..helpers).take_while(|helper| helper + 1 < rayon::current_num_threads()) {
            let shared = Arc::downgrade(&shared);
            // The owner meets any error again, in `finish`.
            rayon::spawn(move || drop(shared.upgrade().map(|shared| shared.take_pieces())));
        }
        shared
    }

    /// Does what is left, and gives every piece's result.
    pub fn finish(&self) -> Result<Vec<&T>> {
        self.take_pieces()?;
        (0..self.results.len()).map(|piece| self.result(piece)).collect()
    }

    fn take_pieces(&self) -> Result<()> {
        let pieces = std::iter::repeat_with(|| self.next.fetch_add(1, Relaxed));
        pieces
            .take_while(|&it| it < self.results.len())
            .try_for_each(|it| self.result(it).map(drop))
    }

    fn result(&self, piece: usize) -> Result<&T> {
        get_or_try_init(&self.results[piece], || (self.work)(piece))
    }
}
