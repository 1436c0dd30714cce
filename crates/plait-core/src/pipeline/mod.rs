//! The one function that answers a query, for every interface and every store.
//!
//! ```text
//! route ─► exact │ lexical │ dense ─► fuse ─► rerank ─► evidence rules ─► assemble ─► outcome
//! ```

mod assembly;
mod branches;
mod budget;
mod confidence;
mod evidence;
mod recheck;
mod references;
mod rerank;
mod route;
mod search;
mod texts;
mod weights;

use std::time::Instant;

use self::recheck::{Recheck, Vetted};
use self::search::Search;
use crate::access::{Authorizer, Caller, Scope};
use crate::analysis::Analyzer;
use crate::model::{Embedder, ModelProfile, Reranker, Role};
use crate::query::{Options, Query};
use crate::response::Response;
use crate::settings::Settings;
use crate::store::{Store, View};
use crate::time::Timestamp;
use crate::{Error, Result};

/// The longest query, in bytes.
pub const MAX_QUERY_BYTES: usize = 100_000;

/// An index's models. Each is asked for only when a query needs it, so it can load late.
pub trait Models {
    /// What the index recorded of its embedder, if it has one.
    fn profile(&self) -> Option<&ModelProfile>;

    /// The embedder, if the index has one.
    fn embedder(&self) -> Result<Option<&dyn Embedder>>;

    /// The reranker.
    fn reranker(&self) -> Result<&dyn Reranker>;

    /// The tokens in `text`, by the embedder's count or else by an estimate.
    fn count_tokens(&self, text: &str) -> Result<usize>;
}

/// The parts that a search runs on.
#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    /// Holds the documents.
    pub store: &'a dyn Store,
    /// The one that made the store's terms.
    pub analyzer: &'a dyn Analyzer,
    /// Embeds and reranks.
    pub models: &'a dyn Models,
    /// Has the last word on access.
    pub authorizer: Option<&'a dyn Authorizer>,
    /// The index's settings, which a query's own override.
    pub options: Options,
}

impl Pipeline<'_> {
    /// Finds the evidence for `query` among what `caller` may see.
    pub fn search(&self, query: &Query, caller: &Caller) -> Result<Response> {
        let started = Instant::now();
        if query.text.len() > MAX_QUERY_BYTES {
            return Err(Error::Invalid(format!(
                "the query has {} bytes, and the limit is {MAX_QUERY_BYTES}; search for a part of it",
                query.text.len()
            )));
        }
        let settings = Settings::resolve(query.options.or(self.options))?;
        let analyzed = self.analyzer.query(&query.text);
        let route =
            route::choose(query, &analyzed, settings.mode, self.models.profile().is_some())?;

        let (mut embedding, mut embed_ms) = (None, 0.0);
        if route::needs_vector(route) && query.vector.is_none() {
            embedding = timed(&mut embed_ms, || self.embed_query(&query.text))?;
        }
        let given = query.vector.as_deref().filter(|_| route::needs_vector(route));
        let vector = given.or(embedding.as_ref().map(|embedding| &*embedding.vector));
        let search = Search { pipeline: self, query, analyzed: &analyzed, vector, settings, route };
        let (mut response, recheck_ms) =
            self.read_vetted(query, caller, |view, recheck| search.run(view, recheck))?;
        if embedding.as_ref().is_some_and(|embedding| embedding.truncated) {
            let warning = "the query is longer than the embedder reads, which ignored its end";
            response.warnings.push(warning.into());
        }
        response.embedding = embedding.map(|embedding| embedding.vector);
        response.timings_ms.embed = embed_ms;
        response.timings_ms.recheck = recheck_ms;
        response.timings_ms.total = started.elapsed().as_secs_f64() * 1e3;
        Ok(response)
    }

    /// The embedding of a query's text, if the index has a model.
    pub fn embed_query(&self, text: &str) -> Result<Option<crate::model::Embedding>> {
        let Some(embedder) = self.models.embedder()? else { return Ok(None) };
        Ok(embedder.embed(&[text], Role::Query)?.pop())
    }

    /// Runs `read` on what `caller` may see under the query's filters and date, less whatever the
    /// authorizer denies. Also gives the milliseconds that the authorizer took.
    pub fn read<T>(
        &self,
        query: &Query,
        caller: &Caller,
        read: impl Fn(&dyn View) -> Result<T>,
    ) -> Result<(T, f64)> {
        self.read_vetted(query, caller, |view, _| read(view))
    }

    fn read_vetted<T>(
        &self,
        query: &Query,
        caller: &Caller,
        read: impl Fn(&dyn View, Recheck<'_>) -> Result<T>,
    ) -> Result<(T, f64)> {
        let as_of = query.as_of.unwrap_or_else(Timestamp::now);
        let mut result = None;
        self.store.read(Scope { caller, as_of, filters: &query.filters }, &mut |view| {
            result = Some(match self.authorizer {
                Some(authorizer) => Vetted::settle(view, authorizer, caller, &read)?,
                None => (read(view, &|| Ok(true))?, 0.0),
            });
            Ok(())
        })?;
        Ok(result.expect("a store that succeeds has run the read"))
    }
}

/// Adds the time that `work` takes to `milliseconds`.
fn timed<T>(milliseconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    *milliseconds += started.elapsed().as_secs_f64() * 1e3;
    result
}
