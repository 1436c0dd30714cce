//! Work on a whole index: counting, checking, compacting and restricting.

use std::time::Duration;

use plait_core::access::Access;
use plait_core::store::{Change, CheckReport, Counts, DocumentKey, Record, Statistics};
use serde_json::{Value, json};

use crate::ClusterStore;
use crate::document::{self, TRUTH};
use crate::error::{ClusterError, Result};
use crate::labels::Label;
use crate::lookup::PAGE;
use crate::request::{list, read};
use crate::schema::FORMAT_VERSION;

/// A merge answers when it is done, however large the index.
const MERGE_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);
const LEASE_PATIENCE: Duration = Duration::from_secs(100);

impl ClusterStore {
    pub(crate) fn measure(&self) -> Result<Statistics> {
        let (totals, stats) = (self.totals()?, self.shard_statistics()?);
        let generation = self.shards(&stats)?.map(|(_, copies)| writes_to(copies)).sum();
        let counts = Counts {
            documents: read(&totals["doc_count"])?,
            passages: read::<f64>(&totals["passages"]["value"])? as u64,
            tenants: read(&totals["tenants"]["value"])?,
            segments: read(&stats["_all"]["primaries"]["segments"]["count"])?,
        };
        let bytes = read(&stats["_all"]["total"]["store"]["size_in_bytes"])?;
        Ok(Statistics { format: FORMAT_VERSION, generation, counts, bytes })
    }

    fn shard_statistics(&self) -> Result<Value> {
        self.client.call("GET", &self.path("_stats/store,segments?level=shards"), None)
    }

    /// Each shard's number, and what `statistics` say of its copies.
    fn shards<'a>(
        &self,
        statistics: &'a Value,
    ) -> Result<impl Iterator<Item = (&'a str, &'a [Value])>> {
        let shards = statistics["indices"][&self.schema.index]["shards"].as_object();
        let shards = shards.filter(|shards| shards.len() as u64 == self.schema.shards);
        let shards =
            shards.ok_or_else(|| ClusterError::Unavailable("a shard is missing".into()))?;
        Ok(shards
            .iter()
            .map(|(number, copies)| (number.as_str(), list(copies).unwrap_or_default())))
    }

    fn totals(&self) -> Result<Value> {
        let totals = json!({"filter": Label::Document.query(), "aggs": {
            "passages": {"sum": {"field": "passages"}},
            "searchable": {"nested": {"path": "p"}},
            "tenants": {"cardinality": {"field": "tenant", "precision_threshold": 40_000}},
        }});
        let reply = self.search_one(json!({"size": 0, "aggs": {"totals": totals}}))?;
        Ok(reply["aggregations"]["totals"].clone())
    }

    pub(crate) fn examine(&self) -> plait_core::Result<CheckReport> {
        let mut problems = Vec::new();
        self.each_page(|keys| {
            let flaws = self.look_up(&keys, TRUTH, |hit| Ok(document::decode(hit).err()))?;
            let flaws = keys.iter().zip(flaws).filter_map(|(key, flaw)| Some((key, flaw??)));
            problems.extend(flaws.map(|(key, flaw)| format!("{}: {flaw}", key.id)));
            Ok(())
        })?;
        let totals = self.totals()?;
        let owned = read::<f64>(&totals["passages"]["value"])? as u64;
        let searchable: u64 = read(&totals["searchable"]["doc_count"])?;
        if owned != searchable {
            problems
                .push(format!("documents own {owned} passages, but {searchable} are searchable"));
        }
        Ok(CheckReport { problems, rebuilt_segments: 0 })
    }

    pub(crate) fn expunge(&self) -> Result<()> {
        self.await_leases()?;
        for api in ["_flush?force", "_forcemerge?only_expunge_deletes=true", "_refresh"] {
            let reply = self.client.send("POST", &self.path(api), &[], MERGE_TIMEOUT)?;
            if read::<u64>(&reply["_shards"]["failed"])? > 0 {
                return Err(ClusterError::Unavailable("a shard could not be compacted".into()));
            }
        }
        Ok(())
    }

    /// A merge keeps what was deleted while some copy holds a lease on that part of the history.
    /// Leases are renewed every half minute.
    fn await_leases(&self) -> Result<()> {
        let before = self.shard_statistics()?;
        self.persist(LEASE_PATIENCE, || {
            let now = self.shard_statistics()?;
            for ((number, then), (_, copies)) in self.shards(&before)?.zip(self.shards(&now)?) {
                let leases = copies.iter().flat_map(|it| list(&it["retention_leases"]["leases"]));
                let kept_from = leases.flatten().filter_map(|it| it["retaining_seq_no"].as_u64());
                if kept_from.min().is_some_and(|oldest| oldest < writes_to(then)) {
                    return Err(ClusterError::Unavailable(format!(
                        "shard {number} keeps deleted documents for a copy that is away"
                    )));
                }
            }
            Ok(())
        })
    }

    /// This takes many writes. Until the last, the index serves nobody, and a new call starts over.
    pub(crate) fn restrict_all(
        &self,
        tenant: Option<&str>,
        allow: &[String],
    ) -> plait_core::Result<usize> {
        let mut state = self.state()?;
        if !state.is_restricting {
            state.settings.restrict()?;
        }
        self.edit_state(|state| {
            state.settings.access = Some(Access::Restricted);
            state.is_restricting = true;
        })?;
        let tenant = tenant.map(str::to_owned);
        self.edit_folders(|all| {
            all.iter_mut().for_each(|it| it.prefix.tenant.clone_from(&tenant))
        })?;
        self.each_page(|keys| {
            let (mut moved, mut left) = (Vec::new(), Vec::new());
            for mut record in self.look_up(&keys, TRUTH, document::decode)?.into_iter().flatten() {
                let Record { content, readers } = &mut record;
                if content.document.tenant != tenant {
                    left.push((DocumentKey::of(&content.document), Change::Delete));
                }
                content.document.tenant.clone_from(&tenant);
                content.origin.iter_mut().for_each(|origin| origin.stamp = None);
                readers.allow = allow.to_vec();
                moved.push((DocumentKey::of(&content.document), Change::Restore(Box::new(record))));
            }
            [moved, left].iter().try_for_each(|changes| {
                let outcomes = self.write(changes, Some(Access::Restricted))?;
                outcomes.into_iter().try_for_each(|outcome| outcome.check().map(drop))
            })
        })?;
        self.edit_state(|state| state.is_restricting = false)?;
        Ok(read(&self.totals()?["doc_count"])?)
    }

    fn each_page(
        &self,
        visit: impl FnMut(Vec<DocumentKey>) -> plait_core::Result<()>,
    ) -> plait_core::Result<()> {
        plait_core::store::each_page(|after| Ok(self.keys_after(after, PAGE)?), visit)
    }
}

/// How many writes the shard with these copies has taken.
fn writes_to(copies: &[Value]) -> u64 {
    let newest = copies.iter().filter_map(|copy| copy["seq_no"]["max_seq_no"].as_u64()).max();
    newest.map_or(0, |number| number + 1)
}
