//! Copying an index, within a store or from one to another. Nothing is embedded again.

use std::path::Path;
use std::sync::Arc;

use plait_core::store::{Change, DocumentKey, FolderId, IndexSettings, Record, WritableStore};
use plait_core::{Error, Result};
use plait_store::{EmbeddedStore, StoreError, config_path};
use plait_text::TextAnalyzer;
use rustc_hash::FxHashMap;

use crate::Index;
use crate::location::Location;

/// The most documents that are compared and written at a time.
const PAGE: usize = 4096;
/// There are fewer at first, and fewer again once they weigh more than this.
const BATCH_BYTES: usize = 16 << 20;
const SMALLEST_BATCH: usize = 64;
/// One pass copies and one verifies. The others catch up with writes to the source.
const MAX_PASSES: usize = 5;

/// How far a copy to or from a cluster has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CopyProgress {
    /// From 1. The copy is done when a pass finds no difference.
    pub pass: usize,
    /// How many documents this pass has compared.
    pub compared: usize,
    /// How many all passes have written or removed.
    pub changed: usize,
}

impl Index {
    /// Copies the index to a new folder or URL, and verifies the copy. Searches may go on meanwhile,
    /// and from folder to folder so may writes.
    ///
    /// A copy to or from a cluster cannot be opened until it is complete. If it is interrupted, the
    /// same call takes it up again.
    pub fn copy_to(&self, to: impl AsRef<Path>) -> Result<()> {
        self.copy_with_progress(to, |_| {})
    }

    /// Like [`copy_to`](Self::copy_to), and tells `progress` after each batch of documents.
    pub fn copy_with_progress(
        &self,
        to: impl AsRef<Path>,
        progress: impl Fn(CopyProgress),
    ) -> Result<()> {
        let to = Location::parse(to.as_ref())?;
        if let (Location::Folder(from), Location::Folder(to)) =
            (Location::parse(self.location())?, &to)
        {
            return back_up(&from, to);
        }
        let target = begin(&*self.store, &to)?;
        let (source, target) = (&*self.store, &*target);
        let mut transfer =
            Transfer { source, target, progress: &progress, done: Default::default() };
        for _ in 0..MAX_PASSES {
            if transfer.pass()? == 0 {
                let settings = source.settings()?;
                check_unchanged(&settings, target)?;
                return target.edit_settings(&|it| it.clone_from(&settings)).map(drop);
            }
        }
        let advice = "the copy is not complete, because the index keeps changing; pause writes to \
                      it, and run the same command again";
        Err(Error::Store(advice.into()))
    }
}

fn back_up(from: &Path, to: &Path) -> Result<()> {
    EmbeddedStore::open(from, Arc::new(TextAnalyzer))?.backup(to)?;
    let report = EmbeddedStore::open(to, Arc::new(TextAnalyzer))?.check()?;
    report.problems.into_iter().next().map_or(Ok(()), |it| Err(StoreError::Corrupt(it).into()))
}

/// Opens the unfinished copy of `source` at `to`, after making it if there is none.
fn begin(source: &dyn WritableStore, to: &Location) -> Result<Box<dyn WritableStore>> {
    let (settings, config) = (source.settings()?, source.config()?);
    let copying_from = Some(source.location().display().to_string());
    if !to.holds_index()? {
        to.create(&IndexSettings { copying_from: copying_from.clone(), ..settings.clone() })?;
    }
    let target = to.open()?;
    if target.settings()?.copying_from != copying_from {
        return Err(StoreError::Occupied(target.location().to_owned()).into());
    }
    check_unchanged(&settings, &*target)?;
    match (config, target.config()?) {
        (Some(text), None) => target.set_config(&text)?,
        (Some(text), Some(other)) if text != other => {
            return Err(StoreError::OtherConfig(config_path(target.location())).into());
        }
        _ => {}
    }
    Ok(target)
}

/// What has been copied is of no use if the source has been restricted or rebuilt since.
fn check_unchanged(source: &IndexSettings, target: &dyn WritableStore) -> Result<()> {
    let essence = |it: &IndexSettings| (it.access, it.model.clone().map(|model| model.fingerprint));
    if essence(source) == essence(&target.settings()?) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "the index's access or model has changed since the copy began; `plait drop --index {}` and \
         copy it again",
        target.location().display()
    )))
}

struct Transfer<'a> {
    source: &'a dyn WritableStore,
    target: &'a dyn WritableStore,
    progress: &'a dyn Fn(CopyProgress),
    done: CopyProgress,
}

impl Transfer<'_> {
    /// Compares every document in full, and mends each difference. Gives their number.
    fn pass(&mut self) -> Result<usize> {
        let (source, target, before) = (self.source, self.target, self.done.changed);
        self.done = CopyProgress { pass: self.done.pass + 1, compared: 0, changed: before };
        each_page(target, |keys| {
            let entries = source.entries(&keys)?;
            let gone = keys.into_iter().zip(entries).filter(|(_, entry)| entry.is_none());
            self.apply(gone.map(|(key, _)| (key, Change::Delete)).collect())
        })?;
        let folders = self.copy_folders()?;
        let mut batch = SMALLEST_BATCH;
        each_page(source, |keys| {
            let mut rest = &keys[..];
            while !rest.is_empty() {
                let keys = rest.split_off(..batch.min(rest.len())).expect("it is that long");
                let is_light = self.align(keys, &folders)? < BATCH_BYTES;
                batch = if is_light { 4 * batch } else { batch / 2 }.clamp(SMALLEST_BATCH, PAGE);
            }
            Ok(())
        })?;
        Ok(self.done.changed - before)
    }

    /// Makes these documents the same as in the source. Gives their weight.
    fn align(
        &mut self,
        keys: &[DocumentKey],
        folders: &FxHashMap<FolderId, FolderId>,
    ) -> Result<usize> {
        let mut wanted = self.source.records(keys)?;
        wanted.iter_mut().flatten().for_each(|record| rename_folder(record, folders));
        let bytes = wanted.iter().flatten().map(|it| it.content.document.weight()).sum();
        let records = wanted.into_iter().zip(self.target.records(keys)?);
        let changes = keys.iter().zip(records).filter_map(|(key, (wanted, present))| {
            let restore = |record| Change::Restore(Box::new(record));
            (wanted != present).then(|| (key.clone(), wanted.map_or(Change::Delete, restore)))
        });
        self.done.compared += keys.len();
        self.apply(changes.collect())?;
        Ok(bytes)
    }

    /// Gives the target's id for each of the source's folders.
    fn copy_folders(&self) -> Result<FxHashMap<FolderId, FolderId>> {
        let present = self.target.folders()?.into_iter().map(|it| ((it.prefix, it.path), it.id));
        let present: FxHashMap<_, _> = present.collect();
        let mut ids = FxHashMap::default();
        for folder in self.source.folders()? {
            let place = (folder.prefix, folder.path);
            let add = || self.target.set_folder(&place.0, &place.1);
            ids.insert(folder.id, present.get(&place).copied().map_or_else(add, Ok)?);
        }
        Ok(ids)
    }

    fn apply(&mut self, changes: Vec<(DocumentKey, Change)>) -> Result<()> {
        let ids: Vec<_> = changes.iter().map(|(key, _)| key.id.clone()).collect();
        for (id, outcome) in ids.iter().zip(self.target.apply(changes)?) {
            outcome.check().map_err(|error| Error::Invalid(format!("document {id:?}: {error}")))?;
        }
        self.done.changed += ids.len();
        (self.progress)(self.done);
        Ok(())
    }
}

/// A folder that is newer than `folders` is left out. The next pass puts that right.
fn rename_folder(record: &mut Record, folders: &FxHashMap<FolderId, FolderId>) {
    record.content.origin = record.content.origin.take().and_then(|mut origin| {
        origin.folder = *folders.get(&origin.folder)?;
        Some(origin)
    });
}

fn each_page(
    store: &dyn WritableStore,
    visit: impl FnMut(Vec<DocumentKey>) -> Result<()>,
) -> Result<()> {
    plait_core::store::each_page(|after| store.keys(after, PAGE), visit)
}
