//! Searches and reads by id, each either complete or an error. Left to itself, OpenSearch answers
//! from whichever shards it has.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::ClusterStore;
use crate::client::persist;
use crate::error::{ClusterError, Result};

/// Long enough for a replica to take over, and short enough for someone who waits.
const SEARCH_PATIENCE: Duration = Duration::from_secs(5);
const CACHE: &str = "request_cache";

/// Lets each shard remember its answer to `search`. It forgets when a write becomes visible, so the
/// answer is never stale.
pub(crate) fn cached(mut search: Value) -> Value {
    search[CACHE] = true.into();
    search
}

impl ClusterStore {
    /// The path of an API of this index. It goes through the alias, so it never reaches a later
    /// index of the same name.
    pub(crate) fn path(&self, api: &str) -> String {
        format!("{}/{api}", self.schema.meta.alias)
    }

    /// Repeats `attempt` while the cluster is unavailable. A node that is just joining says of any
    /// index that it is gone, so that is believed only from the cluster manager.
    pub(crate) fn persist<T>(
        &self,
        patience: Duration,
        mut attempt: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        persist(patience, || match attempt() {
            Err(ClusterError::Dropped) => {
                self.client.send("GET", &self.schema.meta.alias, &[], patience)?;
                Err(ClusterError::Unavailable("a node does not know the index yet".into()))
            }
            outcome => outcome,
        })
    }

    /// Runs `searches` in one round trip.
    pub(crate) fn search_all(&self, searches: Vec<Value>) -> Result<Vec<Value>> {
        let (wanted, timeout) = (searches.len(), self.client.address.timeout);
        let mut body = Vec::new();
        for mut search in searches {
            let is_cached = search.as_object_mut().and_then(|it| it.remove(CACHE)).is_some();
            let header = json!({"allow_partial_search_results": false, CACHE: is_cached});
            search["timeout"] = format!("{}ms", timeout.as_millis()).into();
            search["track_total_hits"] = false.into();
            push_line(&mut body, &header);
            push_line(&mut body, &search);
        }
        self.persist(timeout.min(SEARCH_PATIENCE), || {
            let reply = self.client.send("POST", &self.path("_msearch"), &body, timeout)?;
            let replies = items(reply, "responses", wanted)?;
            replies.iter().try_for_each(|reply| self.check_complete(reply))?;
            Ok(replies)
        })
    }

    pub(crate) fn search_one(&self, search: Value) -> Result<Value> {
        Ok(self.search_all(vec![search])?.remove(0))
    }

    /// The stored `fields` of each document that is there, as its primary shard has them now.
    pub(crate) fn get_all(&self, ids: &[String], fields: &str) -> Result<Vec<Option<Value>>> {
        let path = self.path(&format!("_mget?preference=_primary&stored_fields={fields}"));
        let timeout = self.client.address.timeout;
        let mut documents = Vec::with_capacity(ids.len());
        for ids in ids.chunks(crate::lookup::PAGE) {
            let body = json!({ "ids": ids }).to_string();
            documents.extend(self.persist(timeout, || {
                let reply = self.client.send("POST", &path, body.as_bytes(), timeout)?;
                let found = items(reply, "docs", ids.len())?.into_iter().map(|item| {
                    ClusterError::check_item(&item)?;
                    Ok(read::<bool>(&item["found"])?.then_some(item))
                });
                found.collect::<Result<Vec<_>>>()
            })?);
        }
        Ok(documents)
    }

    fn check_complete(&self, reply: &Value) -> Result<()> {
        ClusterError::check_item(reply)?;
        let (answered, shards) =
            (read::<u64>(&reply["_shards"]["successful"])?, self.schema.shards);
        if read(&reply["timed_out"])? {
            Err(ClusterError::Unavailable("a search timed out".into()))
        } else if answered != shards || reply["_shards"]["failed"] != 0 {
            Err(ClusterError::Unavailable(format!("{answered} of {shards} shards answered")))
        } else {
            Ok(())
        }
    }
}

/// The list `name` of a batch's reply, which must have one item for each that was sent.
pub(crate) fn items(mut reply: Value, name: &str, wanted: usize) -> Result<Vec<Value>> {
    match reply.get_mut(name).map(Value::take) {
        Some(Value::Array(items)) if items.len() == wanted => Ok(items),
        _ => Err(ClusterError::Malformed(format!("it lacks some of its {name}"))),
    }
}

/// A part of a reply as a `T`. One that is absent is an error, never a zero or an empty list.
pub(crate) fn read<'a, T: Deserialize<'a>>(part: &'a Value) -> Result<T> {
    Ok(T::deserialize(part)?)
}

pub(crate) fn list(part: &Value) -> Result<&[Value]> {
    part.as_array().map(Vec::as_slice).ok_or_else(|| ClusterError::Malformed("no list".into()))
}

/// The hits of a search, or of a `top_hits` aggregation.
pub(crate) fn hits(reply: &Value) -> Result<&[Value]> {
    list(&reply["hits"]["hits"])
}

/// The text in a hit's field.
pub(crate) fn field<'a>(hit: &'a Value, name: &str) -> Result<&'a str> {
    read(&hit["fields"][name][0])
}

pub(crate) fn push_line(body: &mut Vec<u8>, line: &impl serde::Serialize) {
    serde_json::to_writer(&mut *body, line).expect("requests have string keys");
    body.push(b'\n');
}
