//! The cluster store as a [`WritableStore`].

use std::path::Path;

use plait_core::Result;
use plait_core::store::{
    Applied, Change, CheckReport, Digest, DocumentKey, Entry, Folder, FolderId, IndexSettings,
    NewPassage, Record, Statistics, Synced, WritableStore,
};
use plait_core::vector::UnitVector;

use crate::ClusterStore;
use crate::document::{self, Head, TRUTH};
use crate::labels::Label;

impl WritableStore for ClusterStore {
    fn location(&self) -> &Path {
        &self.location
    }

    fn settings(&self) -> Result<IndexSettings> {
        Ok(self.state()?.settings)
    }

    fn edit_settings(&self, edit: &dyn Fn(&mut IndexSettings)) -> Result<IndexSettings> {
        Ok(self.edit_state(|state| edit(&mut state.settings))?.settings)
    }

    fn dimension(&self) -> Result<Option<usize>> {
        Ok(self.settled_dimension(&self.state()?.settings)?)
    }

    fn config(&self) -> Result<Option<String>> {
        Ok(self.state()?.config)
    }

    fn set_config(&self, text: &str) -> Result<()> {
        self.edit_state(|state| state.config = Some(text.to_owned()))?;
        Ok(())
    }

    fn entries(&self, keys: &[DocumentKey]) -> Result<Vec<Option<Entry>>> {
        Ok(self.look_up(keys, "head", |hit| Ok(Head::of(hit)?.entry))?)
    }

    fn vectors(&self, wanted: &[(Option<&str>, Digest)]) -> Result<Vec<Option<UnitVector>>> {
        Ok(self.reusable(wanted, ("p.embedded", |passage| passage.embedded), |_, vector| {
            Some(vector)
        })?)
    }

    fn situations(&self, wanted: &[(Option<&str>, Digest)]) -> Result<Vec<Option<String>>> {
        let made_from = |passage: &NewPassage| passage.situation.as_ref().map(|it| it.made_from);
        let text = |passage: NewPassage, _| passage.situation.map(|it| it.text);
        Ok(self.reusable(wanted, ("p.situated", made_from), text)?)
    }

    fn folders(&self) -> Result<Vec<Folder>> {
        Ok(self.load_folders()?)
    }

    fn set_folder(&self, prefix: &DocumentKey, path: &str) -> Result<FolderId> {
        let folders = self.edit_folders(|folders| {
            // No folder is ever removed, so the count is a new id.
            let id = FolderId(folders.len() as i64 + 1);
            match folders.iter_mut().find(|folder| folder.prefix == *prefix) {
                Some(folder) => path.clone_into(&mut folder.path),
                None => folders.push(Folder { id, prefix: prefix.clone(), path: path.to_owned() }),
            }
        })?;
        Ok(folders.iter().find(|folder| folder.prefix == *prefix).expect("it was just set").id)
    }

    fn synced(&self, folder: FolderId) -> Result<Vec<Synced>> {
        let synced = |Head { key, entry }| Some(Synced { key, origin: entry.origin? });
        Ok(self.heads(&Label::Folder(folder).query())?.into_iter().filter_map(synced).collect())
    }

    fn apply(&self, changes: Vec<(DocumentKey, Change)>) -> Result<Vec<Applied>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.write(&changes, self.admit(&changes)?)?)
    }

    fn restrict(&self, tenant: Option<&str>, allow: &[String]) -> Result<usize> {
        self.restrict_all(tenant, allow)
    }

    fn keys(&self, after: Option<&DocumentKey>, limit: usize) -> Result<Vec<DocumentKey>> {
        // Half of a restriction must not be copied.
        self.state()?.in_service()?;
        Ok(self.keys_after(after, limit)?)
    }

    fn records(&self, keys: &[DocumentKey]) -> Result<Vec<Option<Record>>> {
        Ok(self.look_up(keys, TRUTH, document::decode)?)
    }

    fn statistics(&self) -> Result<Statistics> {
        Ok(self.measure()?)
    }

    fn check(&self) -> Result<CheckReport> {
        self.examine()
    }

    fn compact(&self) -> Result<()> {
        Ok(self.expunge()?)
    }
}
