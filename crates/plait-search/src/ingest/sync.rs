//! Bringing the index in line with files and folders.

use std::path::{Path, PathBuf};

use plait_core::Result;
use plait_core::store::{Change, DocumentKey, FolderId, Origin, Synced};
use plait_text::Record;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::folder::{File, Root};
use super::read_ahead::{Outcome, ReadAhead};
use super::revoked::Revoked;
use super::run::{Incoming, Run};
use super::spool::{STDIN, Spool};
use super::{AddOptions, Report};
use crate::Index;

pub(super) fn sync(index: &Index, paths: &[PathBuf], options: &AddOptions) -> Result<Report> {
    let has_stdin = paths.iter().any(|path| path == Path::new(STDIN));
    let spool = has_stdin.then(|| Spool::of_stdin(options.stdin_name.as_deref())).transpose()?;
    if let (Some(forecast), Some(_)) = (&options.forecast, &options.contexts) {
        forecast(&pass(index, paths, spool.as_ref(), &options.rehearsal())?);
    }
    pass(index, paths, spool.as_ref(), options)
}

/// `spool` holds standard input, if that is among the paths.
fn pass(
    index: &Index,
    paths: &[PathBuf],
    spool: Option<&Spool>,
    options: &AddOptions,
) -> Result<Report> {
    let list = |path: &PathBuf| match spool.filter(|_| path == Path::new(STDIN)) {
        Some(spool) => {
            let mut root = Root::list(&spool.path, options)?;
            root.prefix.truncate(options.prefix.as_ref().map_or(0, String::len));
            (root.path, root.is_tracked) = (path.clone(), false);
            Ok(root)
        }
        None => Root::list(path, options),
    };
    let mut roots = paths.iter().map(list).collect::<Result<Vec<_>>>()?;
    roots.dedup_by(|next, kept| kept.absorb(next));
    Root::check_distinct(&roots)?;

    let files = || roots.par_iter().flat_map(|root| &root.files);
    let restricts = || files().any(|file| plait_text::restricts(&file.path, &options.reading));
    let mut run = Run::start(index, options, restricts)?;
    run.report.files = roots.iter().map(|root| root.files.len()).sum();
    let (store, folders) = (&*index.store, index.store.folders()?);
    let claims = roots.iter().map(|root| root.claim(store, &folders, options));
    let claims = claims.collect::<Result<Vec<_>>>()?;

    let is_first = claims.iter().all(|(_, synced)| synced.is_empty());
    let seen = (!is_first).then(FxHashSet::default);
    let mut sync =
        Sync { run, options, seen, unconfirmed: Vec::new(), revoked: Revoked::default() };
    let mut stale = Vec::new();
    for (root, (folder, synced)) in roots.iter().zip(claims) {
        sync.note_gaps(root, !synced.is_empty());
        stale.extend(sync.survey(root, folder, synced));
    }
    if stale.iter().any(|file| file.before.is_empty()) {
        sync.revoked = Revoked::among(&sync.unconfirmed, store)?;
    }
    sync.read(stale)?;
    let mut report = sync.finish()?;
    spool.inspect(|spool| spool.hide_in(&mut report));
    Ok(report)
}

struct Sync<'a> {
    run: Run<'a>,
    options: &'a AddOptions,
    /// The documents that the sources hold. Not kept when there is nothing to remove.
    seen: Option<FxHashSet<DocumentKey>>,
    /// Indexed documents that go unless some source turns out to hold them.
    unconfirmed: Vec<DocumentKey>,
    revoked: Revoked,
}

/// A file that has to be read.
struct Stale<'a> {
    root: &'a Root,
    file: &'a File,
    origin: Option<Origin>,
    /// The indexed documents that came from it.
    before: Vec<DocumentKey>,
}

impl Sync<'_> {
    /// Tells what the listing of `root` lacks.
    fn note_gaps(&mut self, root: &Root, was_indexed: bool) {
        let (report, path) = (&mut self.run.report, root.path.display());
        report.skipped.extend_from_slice(&root.problems);
        if !root.unsupported.is_empty() {
            let extensions = Vec::from_iter(root.unsupported.iter().copied()).join(", .");
            report.warnings.push(format!(
                "{path} holds files that cannot be read (.{extensions}); unpack them, or save them \
                 as PDF, DOCX, PPTX, XLSX or text"
            ));
        }
        if root.files.is_empty() {
            let consequence = match was_indexed && !self.options.mirror {
                true => "; it may be unmounted, so missing files stay indexed until `plait delete`",
                false => "",
            };
            report.warnings.push(format!(
                "{path} holds no readable file that is not hidden, ignored or excluded{consequence}"
            ));
        }
    }

    /// Notes which files of `root` are unchanged or lost, and gives the others.
    fn survey<'r>(
        &mut self,
        root: &'r Root,
        folder: Option<FolderId>,
        synced: Vec<Synced>,
    ) -> Vec<Stale<'r>> {
        let options = self.options;
        let mut known: FxHashMap<String, Vec<_>> = FxHashMap::default();
        for Synced { key, origin } in synced {
            known.entry(origin.path).or_default().push((key, origin.stamp));
        }
        let stamps: Vec<_> = root.files.par_iter().map(|file| file.stamp(options)).collect();
        let mut stale = Vec::new();
        for (file, stamp) in root.files.iter().zip(stamps) {
            let before = known.remove(&file.name).unwrap_or_default();
            let is_unchanged = stamp.is_some() && matches!(&before[..], [(_, it)] if *it == stamp);
            let before = before.into_iter().map(|(key, _)| key);
            if is_unchanged {
                self.run.report.unchanged += 1;
                self.run.report.files_read += 1;
                self.seen.get_or_insert_default().extend(before);
            } else {
                let origin = folder.map(|folder| Origin { folder, path: file.name.clone(), stamp });
                stale.push(Stale { root, file, origin, before: before.collect() });
            }
        }
        let lost = known.into_iter().filter(|(name, _)| root.has_lost(name, options));
        self.unconfirmed.extend(lost.flat_map(|(_, keys)| keys).map(|(key, _)| key));
        stale
    }

    fn read(&mut self, stale: Vec<Stale<'_>>) -> Result<()> {
        let options = self.options;
        let files: Vec<_> =
            stale.iter().map(|it| (it.file.path.as_path(), it.root.id(it.file))).collect();
        std::thread::scope(|scope| {
            let mut reader = ReadAhead::start(scope, &files, &options.reading);
            stale.into_iter().try_for_each(|stale| self.file(stale, reader.next_file()))
        })
    }

    fn file(&mut self, stale: Stale<'_>, records: impl Iterator<Item = Outcome>) -> Result<()> {
        let mut is_clean = true;
        for record in records {
            is_clean &= match record {
                Ok(record) => self.record(record, &stale)?,
                Err(error) => self.run.reject(&error, &stale.before).map(|()| false)?,
            };
        }
        // A file that did not read cleanly may still hold what seems to be gone.
        if is_clean {
            self.unconfirmed.extend(stale.before);
        }
        self.run.report.files_read += 1;
        Ok(())
    }

    /// Says whether the record was admitted.
    fn record(
        &mut self,
        Record { document, line, warning }: Record,
        stale: &Stale<'_>,
    ) -> Result<bool> {
        let tenant = document.tenant.as_ref().or(self.options.tenant.as_ref());
        let key = || DocumentKey { tenant: tenant.cloned(), id: document.id.clone() };
        if let Some(seen) = &mut self.seen {
            seen.insert(key());
        }
        let path = stale.file.path.display();
        // A record keeps its id, and with it its readers, in whichever file it stands.
        if let (Some(origin), None, []) = (&stale.origin, line, &stale.before[..])
            && self.revoked.resemble(&document, origin.folder, self.options)
        {
            self.run.withhold(key());
            self.run.report.warnings.push(format!(
                "{path} resembles a removed file that readers were taken from, so nobody may read \
                 it; name the readers of {} with `plait access`",
                document.id
            ));
        }
        self.run.report.warnings.extend(warning.map(|warning| format!("{path}: {warning}")));
        let place = line.map_or_else(|| path.to_string(), |line| format!("{path}, line {line}"));
        // A stamp vouches for a whole file, which one record of it cannot.
        let stamped = |it: Origin| Origin { stamp: it.stamp.filter(|_| line.is_none()), ..it };
        let origin = stale.origin.clone().map(stamped);
        self.run.push(Incoming { document, origin, place: Some(place) })
    }

    /// Removals come last, so that a renamed file can use its old vectors.
    fn finish(mut self) -> Result<Report> {
        let seen = self.seen.unwrap_or_default();
        self.unconfirmed.sort_unstable();
        for key in self.unconfirmed.into_iter().filter(|key| !seen.contains(key)) {
            self.run.change(key, Change::Delete)?;
        }
        self.run.finish()
    }
}
