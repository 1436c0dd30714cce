//! A bounded queue in front of the index, whose calls block.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::{JoinHandle, spawn, spawn_blocking};
use tokio::time::timeout;

use crate::problem::Problem;

/// Runs a few jobs at once, lets some more wait in order, and refuses the rest at once.
pub(crate) struct Lane {
    size: u32,
    places: Arc<Semaphore>,
    turns: Arc<Semaphore>,
    threads: Threads,
    patience: Duration,
}

/// Where a lane's jobs run.
#[derive(Clone, Copy)]
pub(crate) enum Threads {
    /// On those that the runtime starts for blocking calls.
    Pool,
    /// On the thread that read the request, which then writes the reply too. Waking another for
    /// each step takes longer than many a search. The runtime must have a thread to spare for each
    /// of the lane's workers.
    Runtime,
}

/// A place in a lane.
pub(crate) struct Ticket<'a> {
    lane: &'a Lane,
    place: OwnedSemaphorePermit,
}

impl Lane {
    /// `places` counts the jobs that run and those that wait.
    pub fn new(threads: Threads, workers: usize, places: usize, patience: Duration) -> Self {
        let size = u32::try_from(places.min(Semaphore::MAX_PERMITS)).unwrap_or(u32::MAX);
        let [places, turns] = [size as usize, workers].map(Semaphore::new).map(Arc::new);
        Self { size, places, turns, threads, patience }
    }

    pub fn admit(&self) -> Result<Ticket<'_>, Problem> {
        let place = Arc::clone(&self.places).try_acquire_owned();
        let busy = |_| Problem::unavailable("the server has too many requests; try again shortly");
        Ok(Ticket { lane: self, place: place.map_err(busy)? })
    }

    /// Gives up on `job` when the time is over, even if it has begun.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let finished = timeout(self.patience, self.admit()?.finish(job)).await;
        finished.map_err(|_| self.too_slow())?
    }

    /// Waits until no job is left.
    pub async fn empty(&self) {
        drop(self.places.acquire_many(self.size).await);
    }

    fn too_slow(&self) -> Problem {
        let limit = self.patience;
        Problem::unavailable(format!(
            "the request was given up after {limit:?}, and changed nothing; \
             try again, or ask for less"
        ))
    }
}

impl Ticket<'_> {
    /// Limits only the wait. A job that has begun is seen through, so that a writer always learns
    /// what became of its write.
    pub async fn finish<T: Send + 'static>(
        self,
        job: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let Self { lane, place } = self;
        let turn = timeout(lane.patience, Arc::clone(&lane.turns).acquire_owned()).await;
        let turn = turn.map_err(|_| lane.too_slow())?.map_err(Problem::internal)?;
        let running = lane.threads.start(move || {
            // A job cannot be stopped, so it counts even if its caller has left.
            let _held = (turn, place);
            job()
        });
        running.await.map_err(|_| Problem::internal("its thread panicked"))?
    }
}

impl Threads {
    /// The job is a task of its own, so that its request can time out on another thread.
    fn start<T: Send + 'static>(self, job: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        match self {
            Self::Pool => spawn_blocking(job),
            Self::Runtime => {
                // Tokio keeps the newest task for this thread, and wakes another thread for the
                // one before. Without that, none might watch sockets and timers during the job.
                spawn(async {});
                spawn(async { job() })
            }
        }
    }
}
