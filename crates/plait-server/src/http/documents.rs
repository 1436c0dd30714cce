//! `/v1/documents`. Every id here is looked up in the caller's tenant, and in no other.

use std::collections::HashSet;
use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, Request, State};
use axum::response::Response;
use plait::{AddOptions, Caller, Document, Fetched, Index, ReadError, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::app::App;
use super::body::{Body, reply};
use super::identity::Writer;
use super::openapi::Record;
use crate::Service;
use crate::auth::Identity;
use crate::problem::{Problem, without_flags};
use crate::request::{self, FetchRequest, Object, at_most};

const MAX_WRITTEN: usize = 10_000;
const MAX_FETCHED: usize = 200;
const MAX_FETCHED_BYTES: usize = 16 << 20;

/// Documents to add, or to put in place of those with their ids.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct UpsertRequest {
    #[schemars(with = "Vec<Record>", length(max = MAX_WRITTEN))]
    documents: Vec<Value>,
}

/// Documents and passages to fetch.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FetchManyRequest {
    #[schemars(length(max = MAX_FETCHED))]
    ids: Vec<String>,
    /// Judge `in_force` at this date or RFC 3339 time, instead of now.
    #[schemars(pattern(request::TIME))]
    as_of: Option<String>,
}

/// Documents to delete.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DeleteRequest {
    #[schemars(length(max = MAX_WRITTEN))]
    ids: Vec<String>,
}

/// Documents, and who may read them from now on.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AccessRequest {
    #[schemars(length(max = MAX_WRITTEN))]
    ids: Vec<String>,
    /// Principals. `["*"]` is everyone in the tenant, and `[]` is nobody.
    allow: Vec<String>,
}

/// What was fetched, in the order of the ids.
#[derive(Default, Serialize, JsonSchema)]
pub(super) struct FetchedMany {
    documents: Vec<Fetched>,
    /// The ids that do not exist for this caller.
    not_found: Vec<String>,
}

/// What a delete did.
#[derive(Serialize, JsonSchema)]
pub(super) struct Deleted {
    /// How many documents are gone.
    deleted: usize,
    /// The ids that the tenant does not have.
    not_found: Vec<String>,
}

/// What a change of access did.
#[derive(Serialize, JsonSchema)]
pub(super) struct Changed {
    /// How many documents have the new readers.
    changed: usize,
    /// The ids that the tenant does not have.
    not_found: Vec<String>,
}

pub(super) async fn fetch(
    State(app): State<Arc<App>>,
    identity: Identity,
    query: Result<Query<FetchRequest>, QueryRejection>,
) -> Result<Response, Problem> {
    let wrong = |error| Problem::invalid(format!("{error}; ask for ?id=ID, percent-encoded"));
    let Query(request) = query.map_err(wrong)?;
    app.read(identity, move |app, caller| reply(app.service.fetch(&request, caller)?)).await
}

pub(super) async fn fetch_many(
    State(app): State<Arc<App>>,
    identity: Identity,
    body: Body,
) -> Result<Response, Problem> {
    app.read(identity, |app, caller| {
        let FetchManyRequest { ids, as_of } = request::read(&body.object()?)?;
        let as_of = request::time(as_of.as_deref())?.unwrap_or_else(Timestamp::now);
        let (mut all, mut bytes) = (FetchedMany::default(), 0);
        for id in distinct(ids, MAX_FETCHED)? {
            // Checked before the next one, so that a single document may have any size.
            if bytes > MAX_FETCHED_BYTES {
                let mib = MAX_FETCHED_BYTES >> 20;
                return Err(Problem::invalid(format!("the texts exceed {mib} MiB; fetch fewer")));
            }
            match app.service.index.get_as_of(&id, caller, as_of)? {
                Some(fetched) => {
                    bytes += fetched.text.len();
                    all.documents.push(fetched);
                }
                None => all.not_found.push(id),
            }
        }
        reply(all)
    })
    .await
}

pub(super) async fn upsert(
    State(app): State<Arc<App>>,
    Writer(identity): Writer,
    request: Request,
) -> Result<Response, Problem> {
    // The place is taken first, which bounds the memory that batches can fill.
    let ticket = app.upserts.admit()?;
    let body = Body::receive(request, app.limits.batch_bytes, app.limits.timeout).await?;
    let app = Arc::clone(&app);
    let job = move || {
        let caller = app.caller(identity)?;
        let UpsertRequest { documents } = request::read(&body.object()?)?;
        app.upsert_threads.install(|| add(&app.service, documents, &caller))
    };
    ticket.finish(job).await
}

pub(super) async fn delete(
    State(app): State<Arc<App>>,
    writer: Writer,
    body: Body,
) -> Result<Response, Problem> {
    edit(app, writer, body, |index, fields, tenant| {
        let DeleteRequest { ids } = request::read(fields)?;
        let ids = distinct(ids, MAX_WRITTEN)?;
        let not_found = index.delete(&ids, tenant)?;
        reply(Deleted { deleted: ids.len() - not_found.len(), not_found })
    })
    .await
}

pub(super) async fn set_access(
    State(app): State<Arc<App>>,
    writer: Writer,
    body: Body,
) -> Result<Response, Problem> {
    edit(app, writer, body, |index, fields, tenant| {
        let AccessRequest { ids, allow } = request::read(fields)?;
        let ids = distinct(ids, MAX_WRITTEN)?;
        let not_found = index.set_access(&ids, tenant, &allow)?;
        reply(Changed { changed: ids.len() - not_found.len(), not_found })
    })
    .await
}

async fn edit(
    app: Arc<App>,
    Writer(identity): Writer,
    body: Body,
    change: fn(&Index, &Object, Option<&str>) -> Result<Response, Problem>,
) -> Result<Response, Problem> {
    let ticket = app.edits.admit()?;
    let app = Arc::clone(&app);
    let job = move || change(&app.service.index, &body.object()?, app.caller(identity)?.tenant());
    ticket.finish(job).await
}

/// A skipped document makes the status an error, so that no client takes it for stored.
fn add(service: &Service, values: Vec<Value>, caller: &Caller) -> Result<Response, Problem> {
    at_most(MAX_WRITTEN, values.len(), "documents")?;
    let (mut records, mut nameless) = (Vec::new(), Vec::new());
    for (place, value) in values.into_iter().enumerate() {
        match plait::document_from_json(value) {
            Err(error) if error.document().is_none() => {
                nameless.push(format!("documents[{place}]: {error}"));
            }
            record => records.push(record),
        }
    }
    // Broken records count too, since one can close the document that it names.
    let mut tenants = records.iter().filter_map(named_tenant);
    if let Some(other) = tenants.find(|&tenant| Some(tenant) != caller.tenant()) {
        return Err(Problem::forbidden(format!(
            "a document names the tenant {other:?}, which is not the caller's, so nothing was \
             written; leave the tenant out, and the token's applies"
        )));
    }
    let (tenant, contexts) = (caller.tenant().map(str::to_owned), service.context_writer()?);
    let options = AddOptions { tenant, contexts, ..Default::default() };
    let mut report = service.index.add_records(records, &options)?;
    report.skipped.extend(nameless);
    for message in report.skipped.iter_mut().chain(&mut report.warnings) {
        *message = without_flags(message);
    }
    let Some(first) = report.skipped.first() else { return reply(report) };
    let count = report.skipped.len();
    let detail = format!("{count} of the documents were skipped, and any others stored; {first}");
    Err(Problem::invalid(detail).with_report(report))
}

fn named_tenant(record: &Result<Document, ReadError>) -> Option<&str> {
    match record {
        Ok(document) => document.tenant.as_deref(),
        Err(error) => error.document()?.tenant.as_deref(),
    }
}

fn distinct(mut ids: Vec<String>, most: usize) -> Result<Vec<String>, Problem> {
    at_most(most, ids.len(), "ids")?;
    let mut seen = HashSet::new();
    ids.retain(|id| seen.insert(id.clone()));
    Ok(ids)
}
