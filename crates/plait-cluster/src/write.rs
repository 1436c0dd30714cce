//! Making changes. Each document is read, changed here, and written whole if nobody else wrote it
//! meanwhile. That can be repeated, so it is the one answer to conflicts, back-pressure, lost
//! replies and lost nodes.

use std::borrow::Cow;
use std::sync::Mutex;
use std::thread;

use plait_core::Error;
use plait_core::access::Access;
use plait_core::store::{Applied, Change, DocumentKey, NewDocument, Readers, Record};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::ClusterStore;
use crate::bulk::{Action, Shown};
use crate::document::{self, Head, TRUTH};
use crate::error::{ClusterError, Result};
use crate::labels::{self, Label, id_of};
use crate::lookup::PAGE;

/// How many requests are under way at once.
const WRITERS: usize = 4;
const BULK_BYTES: usize = 8 << 20;
/// Below OpenSearch's limits on a request and on a string in it.
const MAX_DOCUMENT_BYTES: usize = 45 << 20;

/// All the changes to one document.
struct Job<'a> {
    key: &'a DocumentKey,
    /// Each with its place among all changes.
    changes: Vec<(usize, &'a Change)>,
    /// Those of the document that this one may be under a new name.
    inherited: Option<Readers>,
    /// Whether each change found the document, on the first try: a repeat finds its own work.
    found: Vec<bool>,
    refusal: Option<String>,
    is_done: bool,
}

impl ClusterStore {
    /// Decides the index's access and dimension if `changes` are the first to, and refuses those
    /// that do not suit them.
    pub(crate) fn admit(
        &self,
        changes: &[(DocumentKey, Change)],
    ) -> plait_core::Result<Option<Access>> {
        let mut settings = self.state()?.in_service()?.settings;
        for (_, change) in changes {
            let new = match change {
                Change::Put(new) => new,
                Change::Restore(record) => &record.content,
                _ => continue,
            };
            if let Change::Put(_) = change {
                let needed = Access::needed_by(&new.document);
                if settings.access.is_none() {
                    settings =
                        self.edit_state(|it| _ = it.settings.decide_access(needed))?.settings;
                }
                settings.decide_access(needed).admit(&new.document)?;
            }
            for vector in new.passages.iter().filter_map(|passage| passage.vector.as_ref()) {
                if settings.dimension != Some(vector.dimension()) {
                    settings.dimension = Some(self.adopt_dimension(vector.dimension())?);
                }
            }
        }
        Ok(settings.access)
    }

    fn adopt_dimension(&self, given: usize) -> plait_core::Result<usize> {
        let before = self.state()?.settings;
        let mut dimension = self.settled_dimension(&before)?;
        if dimension.is_none() {
            let state = self.edit_state(|state| {
                if state.settings.dimension == before.dimension {
                    state.settings.dimension = Some(given);
                }
            })?;
            dimension = state.settings.dimension;
        }
        match dimension {
            Some(expected) if expected != given => Err(Error::VectorSize { expected, given }),
            _ => Ok(given),
        }
    }

    /// Makes changes that have been admitted.
    pub(crate) fn write(
        &self,
        changes: &[(DocumentKey, Change)],
        access: Option<Access>,
    ) -> Result<Vec<Applied>> {
        self.check_analyzer()?;
        let mut jobs = jobs(changes);
        jobs.chunks_mut(PAGE).try_for_each(|jobs| self.look_for_renames(jobs))?;
        // Deletions wait, so that a renamed file is never gone under both of its names.
        let (mut deletions, mut others): (Vec<_>, Vec<_>) =
            jobs.drain(..).partition(|job| matches!(job.changes[..], [(_, Change::Delete)]));
        self.work_off(&mut others, access)?;
        self.work_off(&mut deletions, access)?;

        let mut outcomes: Vec<_> = changes.iter().map(|_| Applied::NotFound).collect();
        for job in others.into_iter().chain(deletions) {
            for (&(place, _), &found) in job.changes.iter().zip(&job.found) {
                let refused = job.refusal.clone().map(|why| Applied::Refused(Error::Invalid(why)));
                outcomes[place] = refused.unwrap_or(Applied::found(found));
            }
        }
        Ok(outcomes)
    }

    fn look_for_renames(&self, jobs: &mut [Job<'_>]) -> Result<()> {
        let labels: Vec<_> = jobs.iter().filter_map(Job::rename_label).collect();
        if labels.is_empty() {
            return Ok(());
        }
        let mut heads = self.heads(&labels::any_of(labels.into_iter()))?;
        heads.sort_unstable_by(|a, b| b.key.cmp(&a.key));
        let by_label = heads.into_iter().filter_map(|Head { key, entry }| {
            let label = Label::SetByHand(key.tenant.as_deref(), entry.origin?.folder, entry.digest);
            Some((label.text(), entry.readers))
        });
        let by_label: FxHashMap<_, _> = by_label.collect();
        for job in jobs {
            job.inherited = job.rename_label().and_then(|it| by_label.get(&it.text()).cloned());
        }
        Ok(())
    }

    fn work_off(&self, jobs: &mut [Job<'_>], access: Option<Access>) -> Result<()> {
        let writers = WRITERS.min(jobs.len().div_ceil(PAGE));
        let additions = if writers > 1 { Shown::OnRefresh } else { Shown::AtOnce };
        let queue = Mutex::new(jobs.chunks_mut(PAGE));
        let next = || queue.lock().expect("taking a chunk cannot panic").next();
        let work = || -> Result<()> {
            while let Some(jobs) = next() {
                let attempt = || self.attempt(jobs, access, additions);
                let outcome = self.persist(self.client.address.timeout, attempt);
                outcome.inspect_err(|_| while next().is_some() {})?;
            }
            Ok(())
        };
        thread::scope(|scope| {
            let others: Vec<_> = (1..writers).map(|_| scope.spawn(work)).collect();
            let outcomes = others.into_iter().map(|it| it.join().expect("a writer panicked"));
            work().and(outcomes.collect::<Result<()>>())
        })?;
        if additions == Shown::OnRefresh { self.refresh() } else { Ok(()) }
    }

    /// Tries once each job that is not done.
    fn attempt(
        &self,
        jobs: &mut [Job<'_>],
        access: Option<Access>,
        additions: Shown,
    ) -> Result<()> {
        let jobs: Vec<_> = jobs.iter_mut().filter(|job| !job.is_done).collect();
        let ids: Vec<_> = jobs.iter().map(|job| id_of(job.key)).collect();
        let fields = if jobs.iter().all(|job| job.replaces_content()) { "head" } else { TRUTH };
        let stored = self.get_all(&ids, fields)?;
        // Whatever may take access away is confirmed by each copy, for each document.
        let only_adds =
            stored.iter().all(Option::is_none) && jobs.iter().all(|job| job.only_puts());
        let shown = if only_adds { additions } else { Shown::AtOnce };

        let (mut outcome, mut waiting, mut bytes) = (Ok(()), Vec::new(), 0);
        for ((job, id), stored) in jobs.into_iter().zip(&ids).zip(&stored) {
            let Some(action) = self.action(job, id, stored.as_ref(), access)? else {
                job.refusal = Some(format!(
                    "with its terms and vectors it is larger than the {} MiB that a cluster takes \
                     as one document; split it",
                    MAX_DOCUMENT_BYTES >> 20
                ));
                job.is_done = true;
                continue;
            };
            bytes += action.0.len();
            waiting.push((job, action));
            if bytes >= BULK_BYTES {
                outcome = outcome.and(self.submit(std::mem::take(&mut waiting), shown)?);
                bytes = 0;
            }
        }
        outcome.and(self.submit(waiting, shown)?)
    }

    /// What carries out `job`, unless the result would be too large.
    fn action(
        &self,
        job: &mut Job<'_>,
        id: &str,
        stored: Option<&Value>,
        access: Option<Access>,
    ) -> Result<Option<Action>> {
        // Even a document that is not there is deleted: a search may still see it, if an earlier
        // deletion failed halfway.
        let Some((new, readers)) = job.result(stored)? else {
            return Ok(Some(Action::replace(id, stored, None)));
        };
        let fields = self.encode((job.key, &new, &readers), access, MAX_DOCUMENT_BYTES);
        let action = fields.map(|fields| Action::replace(id, stored, Some(&fields)));
        Ok(action.filter(|action| action.0.len() <= MAX_DOCUMENT_BYTES))
    }

    /// The inner error is the first failure of a single action.
    fn submit(&self, waiting: Vec<(&mut Job<'_>, Action)>, shown: Shown) -> Result<Result<()>> {
        if waiting.is_empty() {
            return Ok(Ok(()));
        }
        let (jobs, actions): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
        let mut first = Ok(());
        for (job, outcome) in jobs.into_iter().zip(self.bulk(&actions, shown)?) {
            match outcome {
                Ok(()) => job.is_done = true,
                Err(error @ ClusterError::Rejected(_)) => {
                    (job.refusal, job.is_done) = (Some(error.to_string()), true);
                }
                Err(error) => first = first.and(Err(error)),
            }
        }
        Ok(first)
    }
}

fn jobs(changes: &[(DocumentKey, Change)]) -> Vec<Job<'_>> {
    let (mut jobs, mut places) = (Vec::new(), FxHashMap::default());
    for (place, (key, change)) in changes.iter().enumerate() {
        let own = *places.entry(key).or_insert_with(|| {
            let (changes, inherited, found, refusal) = Default::default();
            jobs.push(Job { key, changes, inherited, found, refusal, is_done: false });
            jobs.len() - 1
        });
        jobs[own].changes.push((place, change));
    }
    jobs
}

impl<'a> Job<'a> {
    fn replaces_content(&self) -> bool {
        matches!(self.changes[0].1, Change::Put(_) | Change::Restore(_) | Change::Delete)
    }

    fn only_puts(&self) -> bool {
        self.changes.iter().all(|(_, it)| matches!(it, Change::Put(_) | Change::Restore(_)))
    }

    fn rename_label(&self) -> Option<Label<'a>> {
        let Change::Put(new) = self.changes[0].1 else { return None };
        let origin = new.origin.as_ref().filter(|_| new.document.allow.is_some())?;
        Some(Label::SetByHand(self.key.tenant.as_deref(), origin.folder, new.digest))
    }

    /// What the changes make of the `stored` document.
    fn result(
        &mut self,
        stored: Option<&Value>,
    ) -> Result<Option<(Cow<'a, NewDocument>, Readers)>> {
        let (mut content, mut readers) = match stored {
            None => (None, None),
            Some(hit) if self.replaces_content() => (None, Some(Head::of(hit)?.entry.readers)),
            Some(hit) => {
                let Record { content, readers } = document::decode(hit)?;
                (Some(Cow::Owned(content)), Some(readers))
            }
        };
        for &(_, change) in &self.changes {
            if self.found.len() < self.changes.len() {
                self.found.push(readers.is_some());
            }
            match (change, content.as_mut().zip(readers.as_mut())) {
                (Change::Put(new), _) => {
                    let previous = readers.or_else(|| self.inherited.clone());
                    readers = Some(Readers::after_put(&new.document, previous));
                    content = Some(Cow::Borrowed(&**new));
                }
                (Change::Restore(record), _) => {
                    readers = Some(record.readers.clone());
                    content = Some(Cow::Borrowed(&record.content));
                }
                (Change::Delete, _) => (content, readers) = (None, None),
                (_, None) => {}
                (Change::Move(origin), Some((new, _))) => new.to_mut().origin.clone_from(origin),
                (Change::SetReaders(allow), Some((_, readers))) => readers.allow.clone_from(allow),
                (Change::Close, Some((new, readers))) => {
                    readers.is_closed = true;
                    new.to_mut().origin.iter_mut().for_each(|origin| origin.stamp = None);
                }
            }
        }
        Ok(content.zip(readers))
    }
}
