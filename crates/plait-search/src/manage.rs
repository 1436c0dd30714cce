//! The operator's calls. They take no caller, and see everything.

use std::path::Path;

use plait_core::access::{Access, check_readers, check_tenant};
use plait_core::store::{Change, CheckReport, Counts, DocumentKey, Statistics};
use plait_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::Index;
use crate::config::Config;
use crate::location::Location;

/// What an index is and holds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Info {
    /// The version of its stored form.
    pub format: u32,
    /// Rises with every write.
    pub generation: u64,
    /// `None` until the first document decides it.
    pub access: Option<Access>,
    /// Its embedder.
    pub model: Option<ModelInfo>,
    /// The language model that writes its contexts.
    pub context_model: Option<String>,
    /// The length of its vectors.
    pub dimension: Option<usize>,
    /// How much it holds.
    #[serde(flatten)]
    pub counts: Counts,
    /// Its size on disk.
    pub bytes: u64,
}

/// Which model made an index's vectors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelInfo {
    /// A hub name or a folder.
    pub name: String,
    /// Covers everything that shapes a vector.
    pub fingerprint: String,
}

impl Index {
    /// What the index is and holds.
    pub fn info(&self) -> Result<Info> {
        let settings = self.store.settings()?;
        let Statistics { format, generation, counts, bytes } = self.store.statistics()?;
        Ok(Info {
            format,
            generation,
            access: settings.access,
            model: settings.model.map(|m| ModelInfo { name: m.name, fingerprint: m.fingerprint }),
            context_model: settings.context_model,
            dimension: self.store.dimension()?,
            counts,
            bytes,
        })
    }

    /// Whether the index is open or restricted. `None` until the first document decides it.
    pub fn access(&self) -> Result<Option<Access>> {
        Ok(self.store.settings()?.access)
    }

    /// The name of the language model that wrote the passages' contexts, if one did.
    pub fn context_model(&self) -> Result<Option<String>> {
        Ok(self.store.settings()?.context_model)
    }

    /// Whether the index holds this document, whoever may read it.
    pub fn contains(&self, document: &str, tenant: Option<&str>) -> Result<bool> {
        Ok(self.store.entries(&[DocumentKey::new(tenant, document)])?[0].is_some())
    }

    /// Deletes documents, in a folder all at once. Gives the ids that were not there.
    pub fn delete(&self, ids: &[impl AsRef<str>], tenant: Option<&str>) -> Result<Vec<String>> {
        self.change_each(ids, tenant, &Change::Delete)
    }

    /// Replaces the readers of documents, in a folder all at once, and embeds nothing. Gives the ids
    /// that were not there. The new readers hold until a document is added with another `allow`.
    pub fn set_access(
        &self,
        ids: &[impl AsRef<str>],
        tenant: Option<&str>,
        allow: &[String],
    ) -> Result<Vec<String>> {
        check_readers(allow)?;
        self.change_each(ids, tenant, &Change::SetReaders(allow.to_vec().into()))
    }

    /// Turns an open index into a restricted one, and embeds nothing. Every document moves to
    /// `tenant` and gets these readers. Gives their number.
    pub fn restrict(&self, tenant: Option<&str>, allow: &[String]) -> Result<usize> {
        check_tenant(tenant)?;
        check_readers(allow)?;
        self.store.restrict(tenant, allow)
    }

    /// Reads the whole index and checks it. Damaged derived files are rebuilt on the way.
    pub fn check(&self) -> Result<CheckReport> {
        self.store.check()
    }

    /// Rewrites the index, after which no file of it holds anything that was deleted or replaced.
    pub fn compact(&self) -> Result<()> {
        self.store.compact()
    }

    /// The text of the index's `plait.toml`, which is empty if it has none.
    pub fn config(&self) -> Result<String> {
        Ok(self.store.config()?.unwrap_or_default())
    }

    /// Checks the settings in `text`, and makes them the `plait.toml` of the index at `location`.
    /// Handles that are open keep the old ones.
    pub fn set_config(location: impl AsRef<Path>, text: &str) -> Result<()> {
        Config::parse(text, Path::new("the new settings"))?;
        Location::parse(location.as_ref())?.open()?.set_config(text)
    }

    /// `location` as it may be shown: a URL loses its login and options.
    pub fn display_location(location: impl AsRef<Path>) -> Result<String> {
        Ok(Location::parse(location.as_ref())?.to_string())
    }

    /// Removes the index at `location`. Other files in its folder stay, `plait.toml` among them.
    pub fn destroy(location: impl AsRef<Path>) -> Result<()> {
        Location::parse(location.as_ref())?.destroy()
    }

    /// Gives the ids that were not there.
    fn change_each(
        &self,
        ids: &[impl AsRef<str>],
        tenant: Option<&str>,
        change: &Change,
    ) -> Result<Vec<String>> {
        check_tenant(tenant)?;
        if self.access()? == Some(Access::Open) {
            match (tenant, change) {
                (Some(_), _) => return Err(Error::OpenIndex("a tenant")),
                (_, Change::SetReaders(_)) => return Err(Error::OpenIndex("a change of access")),
                _ => {}
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        let ids: Vec<_> = ids.iter().map(AsRef::as_ref).filter(|&id| seen.insert(id)).collect();
        let changes = ids.iter().map(|id| (DocumentKey::new(tenant, id), change.clone()));
        let mut unknown = Vec::new();
        for (id, outcome) in ids.iter().zip(self.store.apply(changes.collect())?) {
            unknown.extend((!outcome.check()?).then(|| id.to_string()));
        }
        Ok(unknown)
    }
}
