//! What all requests share, and the way from an identity to the index.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use plait::{Access, Caller};

use super::Limits;
use super::metrics::Metrics;
use crate::auth::{Identity, Verifier};
use crate::lane::{Lane, Threads};
use crate::problem::Problem;
use crate::{Error, Result, Service};

/// Each batch that waits is held in memory.
const WAITING_BATCHES: usize = 16;
const ANSWERS_AT_ONCE: usize = 32;

pub(super) struct App {
    pub service: Service,
    /// The length of the model's vectors.
    pub dimension: Option<usize>,
    pub verifier: Option<Verifier>,
    pub limits: Limits,
    pub metrics: Metrics,
    /// Searches and fetches.
    pub reads: Lane,
    /// Answers, which mostly wait for a language model and must not hold up searches meanwhile.
    pub answers: Lane,
    /// One at a time, since each uses every core.
    pub upserts: Lane,
    /// Deletes and access changes, so that a revocation does not wait for a batch to be embedded.
    pub edits: Lane,
    /// Health checks, so that a busy server is not taken for a dead one.
    pub probes: Lane,
    /// Upserts have their own threads, or a search's parallel work would queue behind theirs.
    pub upsert_threads: rayon::ThreadPool,
    is_restricted: AtomicBool,
}

impl App {
    pub fn new(service: Service, verifier: Option<Verifier>, limits: Limits) -> Result<Self> {
        let Limits { workers, in_flight, timeout, .. } = limits;
        // A model that cannot load should stop the start, and no caller should wait for it.
        let dimension = service.index.embed_query("ready")?.map(|vector| vector.len());
        Ok(Self {
            service,
            dimension,
            verifier,
            limits,
            metrics: Metrics::new(),
            reads: Lane::new(Threads::Runtime, workers, in_flight, timeout),
            answers: Lane::new(Threads::Pool, ANSWERS_AT_ONCE, in_flight, timeout),
            upserts: Lane::new(Threads::Pool, 1, WAITING_BATCHES, timeout),
            edits: Lane::new(Threads::Pool, 1, in_flight, timeout),
            probes: Lane::new(Threads::Pool, 1, in_flight, timeout),
            upsert_threads: rayon::ThreadPoolBuilder::new().build().map_err(Error::system)?,
            is_restricted: AtomicBool::new(false),
        })
    }

    /// Runs `job` among the reads, for the caller that `identity` is on this index.
    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        identity: Identity,
        job: impl FnOnce(&Self, &Caller) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let app = Arc::clone(self);
        self.reads.run(move || job(&app, &app.reader(identity)?)).await
    }

    /// Like [`caller`](Self::caller), but spares a server without a key the question to the index.
    /// Its caller is anonymous, whom a search or fetch of a restricted index refuses in any case.
    pub fn reader(&self, identity: Identity) -> Result<Caller, Problem> {
        if self.verifier.is_some() { self.caller(identity) } else { Ok(identity.caller) }
    }

    /// Who `identity` is on the index as it is now, which another process may have restricted.
    /// This blocks.
    pub fn caller(&self, identity: Identity) -> Result<Caller, Problem> {
        match self.access()? {
            Some(Access::Restricted) if self.verifier.is_none() => {
                Err(plait::Error::CallerRequired.into())
            }
            Some(Access::Open) if identity.caller.tenant().is_some() => Err(Problem::forbidden(
                "the token names a tenant, but this index is open and has none; \
                 use a token without one, or restrict the index",
            )),
            Some(Access::Open) => Ok(Caller::anonymous()),
            _ => Ok(identity.caller),
        }
    }

    /// A restriction is for good, so the index is not asked again after that.
    fn access(&self) -> plait::Result<Option<Access>> {
        if self.is_restricted.load(Ordering::Relaxed) {
            return Ok(Some(Access::Restricted));
        }
        let access = self.service.index.access()?;
        self.is_restricted.fetch_or(access == Some(Access::Restricted), Ordering::Relaxed);
        Ok(access)
    }
}
