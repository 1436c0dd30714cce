//! Bringing the index in line with files and folders.

use std::path::PathBuf;
use std::sync::mpsc::sync_channel;

use plait_core::Result;
use plait_core::access::Access;
use plait_store::{FolderId, Origin, Synced};
use plait_text::{ReadError, ReadOptions, Record};
use rustc_hash::{FxHashMap, FxHashSet};

use super::batch::{Change, Key};
use super::folder::{File, Root};
use super::run::{Incoming, Run};
use super::{AddOptions, Report};
use crate::Index;

/// How many records of a file are parsed ahead of their use, in one go.
const READ_AHEAD: usize = 256;

pub(super) fn sync(index: &Index, paths: &[PathBuf], options: &AddOptions) -> Result<Report> {
    let roots = paths.iter().map(|path| Root::list(path, options)).collect::<Result<Vec<_>>>()?;
    // Records bring their own ids, so a file of them that is named directly is just a batch.
    let is_tracked = |root: &Root| {
        let is_batch = |file: &File| plait_text::holds_records(&file.path);
        root.is_folder || options.mirror || !root.files.iter().all(is_batch)
    };
    Root::check_distinct(&roots.iter().filter(|root| is_tracked(root)).collect::<Vec<_>>())?;

    let reading = ReadOptions { encoding: options.encoding.clone() };
    let mut run = Run::start(index, options, || restricts(&roots, &reading))?;
    run.report.files = roots.iter().map(|root| root.files.len()).sum();
    let claim = |root: &Root| root.claim(&index.store, options);
    let claims = roots.iter().map(|root| is_tracked(root).then(|| claim(root)).transpose());
    let claims = claims.collect::<Result<Vec<_>>>()?;

    let is_first = claims.iter().flatten().all(|(_, synced)| synced.is_empty());
    let seen = (!is_first).then(FxHashSet::default);
    let mut sync = Sync { run, options, reading, seen, unconfirmed: Vec::new() };
    for ((root, claim), path) in roots.iter().zip(claims).zip(paths) {
        if root.files.is_empty() {
            sync.run.report.warnings.push(format!(
                "{} holds no Markdown, text or JSON Lines file that is not hidden or ignored",
                path.display()
            ));
        }
        sync.root(root, claim)?;
    }
    sync.finish()
}

/// Whether any document has an `allow` or a tenant, or was meant to.
fn restricts(roots: &[Root], reading: &ReadOptions) -> bool {
    let mut files = roots.iter().flat_map(|root| &root.files);
    files.any(|file| {
        let mut records = plait_text::read(&file.path, &file.name, reading).into_iter().flatten();
        records.any(|record| match record {
            Ok(record) => Access::needed_by(&record.document) == Access::Restricted,
            Err(error) => error.concerns_access_field(),
        })
    })
}

struct Sync<'a> {
    run: Run<'a>,
    options: &'a AddOptions,
    reading: ReadOptions,
    /// The documents that the sources hold. Not kept when there is nothing to remove.
    seen: Option<FxHashSet<Key>>,
    /// Indexed documents that go unless some source turns out to hold them.
    unconfirmed: Vec<Key>,
}

impl Sync<'_> {
    fn root(&mut self, root: &Root, claim: Option<(Option<FolderId>, Vec<Synced>)>) -> Result<()> {
        self.run.report.skipped.extend_from_slice(&root.problems);
        let (folder, synced) = claim.unzip();
        let mut known: FxHashMap<String, Vec<_>> = FxHashMap::default();
        for Synced { tenant, id, origin } in synced.into_iter().flatten() {
            known.entry(origin.path).or_default().push((Key { tenant, id }, origin.stamp));
        }
        for file in &root.files {
            let before = known.remove(&file.name).unwrap_or_default();
            let stamp = file.stamp(self.options);
            if stamp.is_some() && matches!(&before[..], [(_, stored)] if *stored == stamp) {
                self.run.report.unchanged += 1;
                self.seen.get_or_insert_default().extend(before.into_iter().map(|(key, _)| key));
            } else {
                let origin = folder.flatten().map(|folder| Origin {
                    folder,
                    path: file.name.clone(),
                    stamp,
                });
                let before: Vec<Key> = before.into_iter().map(|(key, _)| key).collect();
                // A file that did not read cleanly may still hold what seems to be gone.
                if self.file(file, &root.id(file), origin.as_ref(), &before)? {
                    self.unconfirmed.extend(before);
                }
            }
            self.run.report.files_read += 1;
        }
        // An unmounted drive looks like an empty folder.
        let is_whole = root.problems.is_empty() && (self.options.mirror || !root.files.is_empty());
        if root.is_folder && is_whole {
            self.unconfirmed.extend(known.into_values().flatten().map(|(key, _)| key));
        }
        Ok(())
    }

    /// Says whether all of the file was taken.
    fn file(
        &mut self,
        file: &File,
        id: &str,
        origin: Option<&Origin>,
        before: &[Key],
    ) -> Result<bool> {
        let mut records = match plait_text::read(&file.path, id, &self.reading) {
            Ok(records) => records,
            Err(error) => return self.reject(&error, &[]),
        };
        if !plait_text::holds_records(&file.path) {
            return records.try_fold(true, |_, record| self.record(record, file, origin, before));
        }
        // Parsing vectors takes as long as storing them, so the two run side by side.
        std::thread::scope(|scope| {
            let (sender, receiver) = sync_channel::<Vec<_>>(16);
            scope.spawn(move || {
                let next = || Some(records.by_ref().take(READ_AHEAD).collect::<Vec<_>>());
                let mut groups = std::iter::from_fn(next).take_while(|group| !group.is_empty());
                groups.try_for_each(|group| sender.send(group))
            });
            let mut records = receiver.into_iter().flatten();
            records.try_fold(true, |clean, record| {
                Ok(self.record(record, file, origin, &[])? && clean)
            })
        })
    }

    /// `same` are the indexed documents that this record is known to stand for.
    fn record(
        &mut self,
        record: Result<Record, ReadError>,
        file: &File,
        origin: Option<&Origin>,
        same: &[Key],
    ) -> Result<bool> {
        let Record { document, line } = match record {
            Ok(record) => record,
            Err(error) => return self.reject(&error, same),
        };
        if let Some(seen) = &mut self.seen {
            let tenant = document.tenant.clone().or_else(|| self.options.tenant.clone());
            seen.insert(Key { tenant, id: document.id.clone() });
        }
        let path = file.path.display();
        let place = line.map_or_else(|| path.to_string(), |line| format!("{path}, line {line}"));
        self.run.push(Incoming { document, origin: origin.cloned(), place: Some(place) })
    }

    fn reject(&mut self, error: &ReadError, same: &[Key]) -> Result<bool> {
        self.run.report.skipped.push(error.to_string());
        if error.puts_access_in_doubt() {
            let named = error.document().map(|document| Key {
                tenant: self.options.tenant.clone().or_else(|| document.tenant.clone()),
                id: document.id.clone(),
            });
            for key in same.iter().cloned().chain(named.filter(|key| !same.contains(key))) {
                self.run.change(key, Change::Close)?;
            }
        }
        Ok(false)
    }

    /// Removals come last, so that a renamed file can use its old vectors.
    fn finish(mut self) -> Result<Report> {
        let seen = self.seen.unwrap_or_default();
        for key in self.unconfirmed.into_iter().filter(|key| !seen.contains(key)) {
            self.run.change(key, Change::Delete)?;
        }
        self.run.finish()
    }
}
