//! The handle on an index, and searching through it.

use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

use plait_core::Result;
use plait_core::access::{Authorizer, Caller};
use plait_core::model::ModelProfile;
use plait_core::passage::PassageRef;
use plait_core::pipeline::{Models, Pipeline};
use plait_core::query::{Options, Query};
use plait_core::response::Response;
use plait_core::settings::Settings;
use plait_core::store::WritableStore;
use plait_text::TextAnalyzer;

use crate::config::Config;
use crate::models::LazyModels;

/// An index of documents. Every call sees all writes that returned before it, from any process.
pub struct Index {
    pub(crate) store: Box<dyn WritableStore>,
    pub(crate) models: LazyModels,
    pub(crate) authorizer: Option<Arc<dyn Authorizer>>,
    pub(crate) options: RwLock<Options>,
}

impl Index {
    /// Finds the evidence for `query` among the documents that `caller` may see.
    pub fn search(&self, query: &Query, caller: &Caller) -> Result<Response> {
        self.pipeline().search(query, caller)
    }

    /// The vector that a search for `text` would use, if the index has a model.
    pub fn embed_query(&self, text: &str) -> Result<Option<Vec<f32>>> {
        Ok(self.pipeline().embed_query(text)?.map(|embedding| embedding.vector))
    }

    /// The tokens in `text`, as a token budget counts them.
    pub fn count_tokens(&self, text: &str) -> Result<usize> {
        self.models.count_tokens(text)
    }

    /// The passages of `document`, if `caller` sees it under `query`'s filters and date.
    pub fn passages_of(
        &self,
        document: &str,
        query: &Query,
        caller: &Caller,
    ) -> Result<Vec<PassageRef>> {
        Ok(self.pipeline().read(query, caller, |view| view.passages_of(document))?.0)
    }

    /// The search settings from `plait.toml`.
    pub fn options(&self) -> Options {
        *self.options.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Replaces the search settings, here and in `plait.toml`.
    pub fn save_options(&self, options: Options) -> Result<()> {
        Settings::resolve(options)?;
        Config::save_search(&*self.store, options)?;
        *self.options.write().unwrap_or_else(PoisonError::into_inner) = options;
        Ok(())
    }

    /// The model that made the index's vectors, if it has one.
    pub fn model(&self) -> Option<&ModelProfile> {
        self.models.profile()
    }

    /// Its folder, or its URL without login and options.
    pub fn location(&self) -> &Path {
        self.store.location()
    }

    fn pipeline(&self) -> Pipeline<'_> {
        Pipeline {
            store: &*self.store,
            analyzer: &TextAnalyzer,
            models: &self.models,
            authorizer: self.authorizer.as_deref(),
            options: self.options(),
        }
    }
}

impl std::fmt::Debug for Index {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Index").field(&self.location()).finish()
    }
}
