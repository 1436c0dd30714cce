//! Sending writes, and finding out what became of each.

use serde_json::{Value, json};

use crate::ClusterStore;
use crate::error::{ClusterError, Result};
use crate::request::{items, push_line, read};

/// One write, as its lines in a bulk request.
pub(crate) struct Action(pub Vec<u8>);

impl Action {
    /// Gives a document these `fields`, or deletes it. This fails if it is no longer as `stored`,
    /// so neither another writer nor a request that arrives late can undo a revocation.
    pub fn replace(id: &str, stored: Option<&Value>, fields: Option<&Value>) -> Self {
        let mut target = json!({ "_id": id });
        if let Some(stored) = stored {
            target["if_seq_no"] = stored["_seq_no"].clone();
            target["if_primary_term"] = stored["_primary_term"].clone();
        }
        let verb = match (fields, stored) {
            (None, _) => "delete",
            (Some(_), None) => "create",
            (Some(_), Some(_)) => "index",
        };
        let mut lines = Vec::new();
        push_line(&mut lines, &json!({ verb: target }));
        fields.inspect(|fields| push_line(&mut lines, fields));
        Self(lines)
    }
}

/// When searches get to see a write.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shown {
    /// It succeeds only if every copy of its shard shows it.
    AtOnce,
    /// After [`ClusterStore::refresh`]. Showing writes makes a segment, so it pays to collect them.
    OnRefresh,
}

impl ClusterStore {
    /// Sends `actions` once. One succeeds only if every copy of its shard has it on disk.
    pub(crate) fn bulk(&self, actions: &[Action], shown: Shown) -> Result<Vec<Result<()>>> {
        let (timeout, refresh) = (self.client.address.timeout, shown == Shown::AtOnce);
        // Without `require_alias`, a write to a dropped index would make a new one.
        let path =
            format!("_bulk?refresh={refresh}&require_alias=true&timeout={}ms", timeout.as_millis());
        let body = actions.iter().map(|action| &action.0[..]).collect::<Vec<_>>().concat();
        let reply = self.client.send("POST", &self.path(&path), &body, timeout)?;
        Ok(items(reply, "items", actions.len())?.iter().map(outcome).collect())
    }

    /// Has every copy show all that it has.
    pub(crate) fn refresh(&self) -> Result<()> {
        let timeout = self.client.address.timeout;
        self.persist(timeout, || {
            let reply = self.client.send("POST", &self.path("_refresh"), &[], timeout)?;
            let count = |name| read::<u64>(&reply["_shards"][name]);
            if count("failed")? > 0 || count("successful")? < self.schema.shards {
                return Err(ClusterError::Unavailable("a shard does not show a write yet".into()));
            }
            Ok(())
        })
    }
}

fn outcome(item: &Value) -> Result<()> {
    let item = item.as_object().and_then(|verbs| verbs.values().next()).unwrap_or(item);
    ClusterError::check_item(item)?;
    // The copy that failed is being taken out of service. Once it is, a repeat succeeds.
    match read::<u64>(&item["_shards"]["failed"])? {
        0 => Ok(()),
        _ => Err(ClusterError::Unavailable("a copy of a shard missed a write".into())),
    }
}
