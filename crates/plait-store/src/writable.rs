//! The embedded store as a [`WritableStore`]. Each call is one transaction.

use std::path::Path;

use plait_core::Result;
use plait_core::store::{
    Applied, Change, CheckReport, Digest, DocumentKey, Entry, Folder, FolderId, IndexSettings,
    Record, Statistics, Synced, WritableStore,
};
use plait_core::vector::UnitVector;

use crate::lookup::Lookup;
use crate::{EmbeddedStore, FORMAT_VERSION, StoreError, config};

impl EmbeddedStore {
    fn look_up_each<Q, A>(
        &self,
        questions: &[Q],
        answer: impl Fn(&Lookup<'_>, &Q) -> Result<A, StoreError>,
    ) -> Result<Vec<A>> {
        let lookup = self.lookup()?;
        questions.iter().map(|question| Ok(answer(&lookup, question)?)).collect()
    }
}

impl WritableStore for EmbeddedStore {
    fn location(&self) -> &Path {
        &self.folder
    }

    fn settings(&self) -> Result<IndexSettings> {
        Ok(self.lookup()?.state.settings)
    }

    fn edit_settings(&self, edit: &dyn Fn(&mut IndexSettings)) -> Result<IndexSettings> {
        self.write(|writer| Ok(writer.edit_settings(edit)?))
    }

    fn dimension(&self) -> Result<Option<usize>> {
        Ok(self.lookup()?.dimension()?)
    }

    fn config(&self) -> Result<Option<String>> {
        Ok(config::read_config(&self.folder)?)
    }

    fn set_config(&self, text: &str) -> Result<()> {
        Ok(config::write(&self.folder, text)?)
    }

    fn entries(&self, keys: &[DocumentKey]) -> Result<Vec<Option<Entry>>> {
        self.look_up_each(keys, |lookup, key| lookup.entry(key))
    }

    fn vectors(&self, wanted: &[(Option<&str>, Digest)]) -> Result<Vec<Option<UnitVector>>> {
        self.look_up_each(wanted, |lookup, &(tenant, digest)| lookup.vector(tenant, digest))
    }

    fn situations(&self, wanted: &[(Option<&str>, Digest)]) -> Result<Vec<Option<String>>> {
        self.look_up_each(wanted, |lookup, &(tenant, digest)| lookup.situation(tenant, digest))
    }

    fn folders(&self) -> Result<Vec<Folder>> {
        Ok(self.lookup()?.folders()?)
    }

    fn set_folder(&self, prefix: &DocumentKey, path: &str) -> Result<FolderId> {
        self.write(|writer| Ok(writer.set_folder(prefix, path)?))
    }

    fn synced(&self, folder: FolderId) -> Result<Vec<Synced>> {
        Ok(self.lookup()?.synced(folder)?)
    }

    fn apply(&self, changes: Vec<(DocumentKey, Change)>) -> Result<Vec<Applied>> {
        // A sync that finds nothing new must not wait for another writer.
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        self.write(|writer| {
            // Each is freed once it is in the database, which makes room for building the segment.
            let apply = |(key, change)| writer.apply(&key, &change).map(Applied::found);
            changes.into_iter().map(apply).collect()
        })
    }

    fn restrict(&self, tenant: Option<&str>, allow: &[String]) -> Result<usize> {
        self.write(|writer| writer.restrict(tenant, allow))
    }

    fn keys(&self, after: Option<&DocumentKey>, limit: usize) -> Result<Vec<DocumentKey>> {
        Ok(self.lookup()?.keys(after, limit)?)
    }

    fn records(&self, keys: &[DocumentKey]) -> Result<Vec<Option<Record>>> {
        self.look_up_each(keys, |lookup, key| lookup.record(key))
    }

    fn statistics(&self) -> Result<Statistics> {
        let lookup = self.lookup()?;
        let (generation, counts) = (lookup.state.generation, lookup.counts()?);
        Ok(Statistics { format: FORMAT_VERSION, generation, counts, bytes: self.bytes() })
    }

    fn check(&self) -> Result<CheckReport> {
        match self.check_one_state() {
            Err(StoreError::Corrupt(problem)) => {
                Ok(CheckReport { problems: vec![problem], rebuilt_segments: 0 })
            }
            outcome => Ok(outcome?),
        }
    }

    fn compact(&self) -> Result<()> {
        self.write(|writer| Ok(writer.repack()?))?;
        Ok(self.purge()?)
    }
}
