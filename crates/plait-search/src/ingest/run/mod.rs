//! One call's documents on their way into the store.

mod admit;
mod fill;

use plait_core::access::{Access, check_readers, check_tenant};
use plait_core::document::Document;
use plait_core::store::{
    Change, Digest, DocumentKey, Entry, IndexSettings, NewDocument, Origin, Readers, Record,
};
use plait_core::{Error, Result};
use plait_text::ReadError;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::batch::Batch;
use super::draft::Draft;
use super::{AddOptions, ContextWork, Report, contexts, prepare};
use crate::Index;

/// A group is large enough to keep all cores busy, and small enough to show progress.
const GROUP_DOCUMENTS: usize = 1024;
const GROUP_BYTES: usize = 2 << 20;
/// Past this many of one kind, warnings are only counted.
const MAX_WARNINGS: usize = 20;

pub(super) struct Incoming {
    pub document: Document,
    pub origin: Option<Origin>,
    /// Its file and line, for messages.
    pub place: Option<String>,
}

pub(super) struct Run<'a> {
    index: &'a Index,
    options: &'a AddOptions,
    access: Access,
    is_access_stored: bool,
    dimension: Option<usize>,
    has_met_vector: bool,
    /// New documents that nobody is to read, whatever their source says.
    withheld: FxHashSet<DocumentKey>,
    /// The model whose contexts passages get: this call's, or else the index's.
    context_model: Option<String>,
    is_context_model_stored: bool,
    group: Vec<Incoming>,
    group_bytes: usize,
    batch: Batch,
    blank: usize,
    truncated: usize,
    without_context: usize,
    /// New documents that were stored before they had all their contexts.
    added_early: usize,
    pub report: Report,
}

/// How a document of the group compares with the stored one.
enum Fate {
    Kept,
    /// It is the same, but comes from somewhere else now.
    Moved(Option<Origin>),
    Drafted,
}

impl<'a> Run<'a> {
    /// If the index is new, `restricts` says whether any document has an `allow` or a tenant.
    pub fn start(
        index: &'a Index,
        options: &'a AddOptions,
        restricts: impl FnOnce() -> bool,
    ) -> Result<Self> {
        check_tenant(options.tenant.as_deref())?;
        options.allow.as_deref().map_or(Ok(()), check_readers)?;
        let IndexSettings { access: stored, dimension, context_model, .. } =
            index.store.settings()?;
        let writer = options.contexts.as_ref().map(|llm| llm.name().to_owned());
        let access = match (stored, &options.allow, &options.tenant) {
            (Some(Access::Open), Some(_), _) => return Err(Error::OpenIndex("--allow")),
            (Some(Access::Open), _, Some(_)) => return Err(Error::OpenIndex("a tenant")),
            (Some(access), ..) => access,
            (None, None, None) if !restricts() => Access::Open,
            (None, ..) => Access::Restricted,
        };
        Ok(Self {
            index,
            options,
            access,
            is_access_stored: stored.is_some(),
            dimension,
            has_met_vector: false,
            withheld: FxHashSet::default(),
            is_context_model_stored: writer.is_none() || writer == context_model,
            report: Report {
                contexts: writer.as_ref().map(|_| ContextWork::default()),
                ..Report::default()
            },
            context_model: writer.or(context_model),
            group: Vec::new(),
            group_bytes: 0,
            batch: Batch::new(),
            blank: 0,
            truncated: 0,
            without_context: 0,
            added_early: 0,
        })
    }

    /// Takes a document, and says whether it was admitted.
    pub fn push(&mut self, mut incoming: Incoming) -> Result<bool> {
        self.settle_rules(&incoming.document)?;
        if let Err(error) = self.admit(&mut incoming.document) {
            self.report.skipped.push(format!("{}: {error}", incoming.name()));
            // Someone meant to restrict it, so it must not stay open.
            if matches!(error, Error::OpenIndex(_)) {
                self.change(DocumentKey { tenant: None, id: incoming.document.id }, Change::Close)?;
            }
            return Ok(false);
        }
        self.group_bytes += incoming.document.weight();
        self.group.push(incoming);
        if self.group.len() >= GROUP_DOCUMENTS.min(self.batch.room())
            || self.group_bytes >= GROUP_BYTES
        {
            self.work_off()?;
        }
        Ok(true)
    }

    /// Has this document, if it is pushed, stored with no readers.
    pub fn withhold(&mut self, key: DocumentKey) {
        self.withheld.insert(key);
    }

    /// Skips what could not be read. `before` are the indexed documents that came from its file.
    pub fn reject(&mut self, error: &ReadError, before: &[DocumentKey]) -> Result<()> {
        self.report.skipped.push(error.to_string());
        if !error.puts_access_in_doubt() {
            return Ok(());
        }
        let named = error.document().map(|document| DocumentKey {
            tenant: self.options.tenant.clone().or_else(|| document.tenant.clone()),
            id: document.id.clone(),
        });
        let same = if error.concerns_one_record() { &[] } else { before };
        let mut keys = same.iter().cloned().chain(named.filter(|key| !same.contains(key)));
        keys.try_for_each(|key| self.change(key, Change::Close))
    }

    /// Queues a change behind the documents that came before it.
    pub fn change(&mut self, key: DocumentKey, change: Change) -> Result<()> {
        if !self.group.is_empty() {
            self.work_off()?;
        }
        self.batch.push(key, Some(change));
        Ok(())
    }

    pub fn finish(mut self) -> Result<Report> {
        self.work_off()?;
        self.commit()?;
        if self.blank > MAX_WARNINGS {
            self.report.warnings.push(format!("{} documents in all are blank", self.blank));
        }
        if self.truncated > 0 {
            self.report.warnings.push(format!(
                "{} passages are longer than the model reads, so only words can find their ends; \
                 let plait chunk them, or shorten their titles",
                self.truncated
            ));
        }
        if self.without_context > 0 {
            self.report.warnings.push(format!(
                "{} passages have no context, unlike others in the index; index them again with \
                 --contextualize",
                self.without_context
            ));
        }
        let recounted = self.added_early.min(self.report.changed);
        self.report.changed -= recounted;
        self.report.added += recounted;
        Ok(self.report)
    }

    fn commit(&mut self) -> Result<()> {
        let conclude = if self.options.dry_run { Batch::preview } else { Batch::commit };
        conclude(&mut self.batch, &*self.index.store, &mut self.report)
    }

    /// Turns the group into changes, in its order.
    fn work_off(&mut self) -> Result<()> {
        let group = std::mem::take(&mut self.group);
        self.group_bytes = 0;
        let chunking = self.options.chunking;
        let digests: Vec<Digest> =
            group.par_iter().map(|it| prepare::content_digest(&it.document, chunking)).collect();

        let keys: Vec<_> = group.iter().map(|it| DocumentKey::of(&it.document)).collect();
        let entries = self.current_entries(&group, &keys, &digests)?;
        let (mut fates, mut drafts) = (Vec::new(), Vec::new());
        for ((incoming, digest), entry) in group.into_iter().zip(digests).zip(entries) {
            let name = incoming.name();
            let Incoming { document, origin, .. } = incoming;
            fates.push(match entry {
                Some(entry) if entry.origin == origin => Fate::Kept,
                Some(_) => Fate::Moved(origin),
                None => {
                    let new = NewDocument { document, digest, origin, passages: Vec::new() };
                    drafts.push(Draft { new, name, failure: None });
                    Fate::Drafted
                }
            });
        }

        if let Err(error) = self.fill(&mut drafts) {
            // What earlier groups have cost need not be spent again.
            self.commit()?;
            return Err(error);
        }
        let mut drafts = drafts.into_iter();
        for (key, fate) in keys.into_iter().zip(fates) {
            match fate {
                Fate::Kept => self.batch.push(key, None),
                Fate::Moved(origin) => self.batch.push(key, Some(Change::Move(origin))),
                Fate::Drafted => {
                    if let Some(change) = drafts.next().and_then(|draft| self.conclude(draft)) {
                        self.batch.push(key, Some(change));
                    }
                }
            }
        }
        if self.batch.is_due() {
            self.commit()?;
        }
        self.show_progress();
        Ok(())
    }

    /// The entry of each document whose stored version needs no change.
    fn current_entries(
        &self,
        group: &[Incoming],
        keys: &[DocumentKey],
        digests: &[Digest],
    ) -> Result<Vec<Option<Entry>>> {
        let mut entries = self.index.store.entries(keys)?;
        for ((entry, incoming), &digest) in entries.iter_mut().zip(group).zip(digests) {
            entry.take_if(|entry| !entry.is_current(&incoming.document, digest));
        }
        if let Some(llm) = &self.options.contexts {
            for (entry, record) in entries.iter_mut().zip(self.index.store.records(keys)?) {
                entry.take_if(|_| {
                    !record.is_some_and(|it| contexts::is_complete(llm.name(), &it.content))
                });
            }
        }
        Ok(entries)
    }

    fn context_work(&mut self) -> &mut ContextWork {
        self.report.contexts.get_or_insert_default()
    }

    /// A draft that failed changes nothing, so its old version stays whole.
    fn conclude(&mut self, Draft { new, name, failure }: Draft) -> Option<Change> {
        if let Some(error) = failure {
            self.report.skipped.push(format!("{name}: {error}"));
            return None;
        }
        if new.passages.is_empty() {
            self.blank += 1;
            if self.blank <= MAX_WARNINGS {
                self.report.warnings.push(format!("{name}: there is no text to search"));
            }
            return Some(Change::Delete);
        }
        self.report.passages += new.passages.len();
        Some(self.storing(new))
    }

    fn storing(&self, new: NewDocument) -> Change {
        if self.withheld.is_empty() || !self.withheld.contains(&DocumentKey::of(&new.document)) {
            return Change::Put(Box::new(new));
        }
        let readers = Readers { allow: Vec::new(), ..Readers::after_put(&new.document, None) };
        Change::Restore(Box::new(Record { content: new, readers }))
    }

    pub fn show_progress(&self) {
        self.options.progress.iter().for_each(|progress| progress(&self.report));
    }
}

impl Incoming {
    fn name(&self) -> String {
        self.place.clone().unwrap_or_else(|| format!("document {:?}", self.document.id))
    }
}
