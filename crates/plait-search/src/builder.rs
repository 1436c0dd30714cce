//! Opening and creating an index.

use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLock};

use plait_core::Result;
use plait_core::access::{Access, Authorizer};
use plait_core::model::{Embedder, ModelProfile, Reranker};
use plait_core::store::IndexSettings;
use plait_models::remote::{NamedBy, is_other_model, is_remote};
use plait_models::{DEFAULT_EMBEDDER, DEFAULT_RERANKER, canonical_name};

use crate::Index;
use crate::config::Config;
use crate::loader::Loader;
use crate::location::Location;
use crate::models::{Lazy, LazyModels, NO_MODEL, check_same};

/// The choices for opening or creating an index. See [`Index::builder`].
#[must_use]
pub struct IndexBuilder {
    location: PathBuf,
    model: Option<Model>,
    access: Option<Access>,
    reranker: Option<Arc<dyn Reranker>>,
    authorizer: Option<Arc<dyn Authorizer>>,
}

enum Model {
    Named(String),
    Given(Arc<dyn Embedder>),
}

impl Model {
    fn load(self, loader: &Loader) -> Result<Option<Arc<dyn Embedder>>> {
        Ok(match self {
            Self::Named(name) if name == NO_MODEL => None,
            Self::Named(name) => Some(loader.embedder(&name, NamedBy::User)?),
            Self::Given(embedder) => Some(embedder),
        })
    }

    /// Refuses any model but the one that an index has `recorded`.
    fn load_same(
        self,
        loader: &Loader,
        recorded: Option<&ModelProfile>,
    ) -> Result<Option<Arc<dyn Embedder>>> {
        if let (Self::Named(name), Some(recorded)) = (&self, recorded)
            && name != NO_MODEL
        {
            return loader.same_embedder(name, NamedBy::User, recorded).map(Some);
        }
        let embedder = self.load(loader)?;
        check_same(recorded, embedder.as_ref().map(|embedder| embedder.profile()))?;
        Ok(embedder)
    }
}

impl Index {
    /// Opens the index at `location`, with the model that it was built with.
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        Self::builder(location).open()
    }

    /// Starts to open or create the index at `location`: a folder, or a cluster's URL.
    pub fn builder(location: impl AsRef<Path>) -> IndexBuilder {
        let location = location.as_ref().to_owned();
        IndexBuilder { location, model: None, access: None, reranker: None, authorizer: None }
    }

    /// An index in the user's cache that belongs to `source` and `model`. It starts empty, and
    /// keeps what is added for the next time.
    pub fn cached(source: &Path, model: Option<&str>) -> Result<Self> {
        let source = crate::ingest::locate(source)?;
        let model = model.unwrap_or(DEFAULT_EMBEDDER);
        let indexes = plait_models::cache_dir()?.join("indexes");
        let folder_for = |identity: &str| {
            let mut key = blake3::Hasher::new();
            key.update(source.as_os_str().as_encoded_bytes()).update(identity.as_bytes());
            indexes.join(&key.finalize().to_hex()[..32])
        };
        if is_remote(model) {
            return Self::following(&folder_for(model), model);
        }
        match Model::Named(model.to_owned()).load(&Loader::default())? {
            Some(embedder) => {
                Self::builder(folder_for(&embedder.profile().fingerprint)).embedder(embedder)
            }
            None => Self::builder(folder_for("")).model(NO_MODEL),
        }
        .create()
    }

    /// Measuring a remote model takes hundreds of texts, so a cached index keeps the result, and
    /// starts over only when the server has changed its model.
    fn following(folder: &Path, model: &str) -> Result<Self> {
        let create = || Self::builder(folder).model(model).create();
        let index = create()?;
        match index.embed_query("unchanged?") {
            Err(error) if is_other_model(&error) => {
                drop(index);
                Self::destroy(folder).and_then(|()| create())
            }
            checked => checked.map(|_| index),
        }
    }
}

impl IndexBuilder {
    /// The embedder: a hub name, a folder, `english`, `none`, or `NAME@URL` for one on an
    /// OpenAI-compatible server. An index that was built with another refuses it.
    pub fn model(self, name: impl Into<String>) -> Self {
        Self { model: Some(Model::Named(name.into())), ..self }
    }

    /// An embedder of your own, in place of [`model`](Self::model).
    pub fn embedder(self, embedder: Arc<dyn Embedder>) -> Self {
        Self { model: Some(Model::Given(embedder)), ..self }
    }

    /// Makes a new index open or restricted from the start. Otherwise the first documents decide.
    pub fn access(self, access: Access) -> Self {
        Self { access: Some(access), ..self }
    }

    /// A reranker of your own.
    pub fn reranker(self, reranker: Arc<dyn Reranker>) -> Self {
        Self { reranker: Some(reranker), ..self }
    }

    /// A recheck of access, in place of any that `plait.toml` names.
    pub fn authorizer(self, authorizer: Arc<dyn Authorizer>) -> Self {
        Self { authorizer: Some(authorizer), ..self }
    }

    /// Opens the index, which must exist.
    pub fn open(self) -> Result<Index> {
        let store = Location::parse(&self.location)?.open()?;
        let config = Config::load(&*store)?;
        let IndexSettings { model: mut profile, mut access, copying_from, .. } =
            store.settings()?;
        if let Some(source) = copying_from {
            let target = store.location().display();
            return Err(plait_core::Error::Invalid(format!(
                "{target} is an unfinished copy; finish it with `plait copy {source} {target}`"
            )));
        }
        if let (None, Some(wanted)) = (access, self.access) {
            access = store.edit_settings(&|settings| _ = settings.decide_access(wanted))?.access;
        }
        if let (Some(Access::Open), Some(Access::Restricted)) = (access, self.access) {
            return Err(plait_core::Error::OpenIndex("a restriction"));
        }

        let recorded = profile.as_ref().map(|profile| profile.name.as_str());
        // The index's own model can wait, unless naming its server is to give that the key.
        let is_due = |model: &Model| match model {
            Model::Named(name) => is_remote(name) || Some(&*canonical_name(name)) != recorded,
            Model::Given(_) => true,
        };
        let (loader, mut embedder) = (Loader::new(&config), None);
        if let Some(model) = self.model.filter(is_due) {
            embedder = model.load_same(&loader, profile.as_ref())?;
            let given = embedder.as_ref().map(|embedder| embedder.profile());
            // The same model in a new place: later commands should look for it there.
            if let Some((profile, given)) = profile.as_mut().zip(given)
                && profile.name != given.name
            {
                profile.name.clone_from(&given.name);
                store.edit_settings(&|settings| settings.model = Some(profile.clone()))?;
            }
        }

        let configured = config.authorizer.map(|it| Arc::new(it.connect()) as Arc<dyn Authorizer>);
        Ok(Index {
            store,
            models: LazyModels {
                loader,
                profile,
                embedder: Lazy::new(embedder),
                reranker_name: config.reranker.unwrap_or_else(|| DEFAULT_RERANKER.to_owned()),
                reranker: Lazy::new(self.reranker),
            },
            authorizer: self.authorizer.or(configured),
            options: RwLock::new(config.search),
        })
    }

    /// Opens the index, after making it if there is none. A model that cannot be loaded leaves
    /// nothing behind.
    pub fn create(mut self) -> Result<Index> {
        let location = Location::parse(&self.location)?;
        if !location.holds_index()? {
            let default = || Model::Named(DEFAULT_EMBEDDER.to_owned());
            let loader = Loader::new(&Config::awaiting(&self.location)?);
            let embedder = self.model.take().unwrap_or_else(default).load(&loader)?;
            let model = embedder.as_ref().map(|embedder| embedder.profile().clone());
            let dimension = model.as_ref().map(|model| model.dimension);
            let access = self.access;
            location.create(&IndexSettings { model, dimension, access, ..Default::default() })?;
            self.model = Some(embedder.map_or(Model::Named(NO_MODEL.to_owned()), Model::Given));
        }
        self.open()
    }
}
