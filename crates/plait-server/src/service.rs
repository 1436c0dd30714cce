//! Searching, asking and fetching, as both protocols do it.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use axum::http::StatusCode;
use plait::{Answer, Caller, Fetched, Index, Llm, Query, Response, Timestamp};

use crate::Result;
use crate::log::SearchLog;
use crate::problem::Problem;
use crate::request::{self, FetchRequest, SearchRequest};

/// The most hits that a request may ask for, unless [`Service::max_k`] says otherwise.
pub const DEFAULT_MAX_K: usize = 1_000;

/// Hears an answer as it is written, and may stop it.
pub(crate) type OnText<'a> = &'a mut dyn FnMut(&str) -> ControlFlow<()>;

/// An index, as it is offered to other programs.
pub struct Service {
    pub(crate) index: Index,
    pub(crate) max_k: usize,
    log: Option<SearchLog>,
    llm: Option<Arc<Llm>>,
}

impl Service {
    /// Offers `index`, and logs nothing.
    pub fn new(index: Index) -> Self {
        Self { index, max_k: DEFAULT_MAX_K, log: None, llm: None }
    }

    /// Refuses a request for more hits than this.
    #[must_use]
    pub fn max_k(self, max_k: usize) -> Self {
        Self { max_k, ..self }
    }

    /// Has this model write the answers. Without one, they are quoted from the hits.
    /// If it wrote the index's contexts, it writes those of new documents too.
    #[must_use]
    pub fn llm(self, llm: Option<Llm>) -> Self {
        Self { llm: llm.map(Arc::new), ..self }
    }

    /// Appends a line to the file at `path` for each search.
    pub fn log_to(self, path: &Path) -> Result<Self> {
        Ok(Self { log: Some(SearchLog::open(path)?), ..self })
    }

    /// The model for new passages' contexts. Another than the index's gets no documents.
    pub(crate) fn context_writer(&self) -> plait::Result<Option<Arc<Llm>>> {
        let Some(llm) = &self.llm else { return Ok(None) };
        Ok(self.index.context_model()?.filter(|name| name == llm.name()).map(|_| Arc::clone(llm)))
    }

    /// The query that `request` asks for, if it is within the limits.
    fn query(&self, request: &SearchRequest) -> Result<Query, Problem> {
        let query = request.to_query()?;
        match query.options.k {
            Some(k) if k > self.max_k => Err(Problem::invalid(format!(
                "k is {k}, and this server gives at most {} hits at once; page with `offset`",
                self.max_k
            ))),
            _ => Ok(query),
        }
    }

    pub(crate) fn search(
        &self,
        request: &SearchRequest,
        caller: &Caller,
    ) -> Result<Response, Problem> {
        self.logged(request, caller, |query| self.index.search(query, caller), |it| it)
    }

    pub(crate) fn ask(
        &self,
        request: &SearchRequest,
        caller: &Caller,
        on_text: Option<OnText<'_>>,
    ) -> Result<Answer, Problem> {
        let ask = |query: &Query| match on_text {
            Some(on_text) => self.index.ask_streaming(query, caller, self.llm.as_deref(), on_text),
            None => self.index.ask(query, caller, self.llm.as_deref()),
        };
        self.logged(request, caller, ask, |answer| &mut answer.search)
    }

    /// Runs the query, and logs the search that `search_of` finds in the result.
    fn logged<T>(
        &self,
        request: &SearchRequest,
        caller: &Caller,
        run: impl FnOnce(&Query) -> plait::Result<T>,
        search_of: fn(&mut T) -> &mut Response,
    ) -> Result<T, Problem> {
        let query = self.query(request)?;
        let Some(log) = &self.log else { return Ok(run(&query)?) };
        let wants_trace = query.explain;
        let mut result = run(&Query { explain: true, ..query })?;
        let response = search_of(&mut result);
        log.record(request, caller, response);
        response.trace.take_if(|_| !wants_trace);
        Ok(result)
    }

    pub(crate) fn fetch(
        &self,
        request: &FetchRequest,
        caller: &Caller,
    ) -> Result<Fetched, Problem> {
        let as_of = request::time(request.as_of.as_deref())?.unwrap_or_else(Timestamp::now);
        // The id is left out, so that a forbidden one and an unknown one get the same bytes.
        let unknown = "there is no such document or passage for this caller; check the id";
        let fetched = self.index.get_as_of(&request.id, caller, as_of)?;
        fetched.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, unknown))
    }
}
