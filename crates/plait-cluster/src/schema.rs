//! The index as OpenSearch sees it: making one, and refusing one that cannot keep the promises.

use plait_core::store::IndexSettings;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::client::Client;
use crate::error::{ClusterError, Result};
use crate::request::read;

/// The version of the mapping, and of what is stored under it.
pub(crate) const FORMAT_VERSION: u32 = 1;
/// Bounds a document's passages, and a caller's principals and superseded versions.
const MAX_LIST: usize = 1 << 22;

/// What never changes about an index.
pub(crate) struct Schema {
    /// Its name, if the URL gave an alias for it.
    pub index: String,
    pub shards: u64,
    pub meta: Meta,
    settings: Value,
}

/// plait's part of the mapping.
#[derive(Serialize, Deserialize)]
pub(crate) struct Meta {
    format: u32,
    pub analyzer: u32,
    /// Belongs to this index alone, and goes when it does.
    pub alias: String,
    /// The [`IndexSettings`] until they first change, so that an index never exists without any.
    pub first_settings: String,
}

impl Schema {
    pub fn load(client: &Client) -> Result<Self> {
        let address = &client.address;
        let reply = match client.call("GET", &format!("{}?flat_settings", address.name), None) {
            Err(ClusterError::Dropped) => return Err(ClusterError::Missing(address.to_string())),
            reply => reply?,
        };
        let foreign = || ClusterError::Foreign(address.to_string());
        let only = reply.as_object().filter(|all| all.len() == 1).and_then(|all| all.iter().next());
        let (index, description) = only.ok_or_else(foreign)?;
        let meta = &description["mappings"]["_meta"]["plait"];
        let format = meta["format"].as_u64().ok_or_else(foreign)?;
        if format > FORMAT_VERSION.into() {
            return Err(ClusterError::NewerFormat(format));
        }
        let (meta, settings): (Meta, _) = (read(meta)?, description["settings"].clone());
        if description["aliases"].get(&meta.alias).is_none() {
            return Err(ClusterError::Unsafe(format!(
                "the index has lost its alias; give it back with PUT /{index}/_alias/{}",
                meta.alias
            )));
        }
        let shards = read::<&str>(&settings["index.number_of_shards"])?.parse();
        Ok(Self { index: index.clone(), shards: shards.map_err(|_| foreign())?, meta, settings })
    }

    pub fn check_safety(&self, client: &Client) -> Result<()> {
        let is = |name: &str, value: &str| {
            self.settings[name].as_str().is_some_and(|it| it.eq_ignore_ascii_case(value))
        };
        if is("index.replication.type", "SEGMENT") {
            let advice = "the index uses segment replication, whose replicas show revoked documents \
                          for a while; make it on a cluster that allows document replication";
            return Err(ClusterError::Unsafe(advice.into()));
        }
        if is("index.translog.durability", "async") {
            let advice = "the index can lose acknowledged writes; set its index.translog.durability \
                          to request";
            return Err(ClusterError::Unsafe(advice.into()));
        }
        // Without replicas there is no copy that could fall behind.
        if is("index.number_of_replicas", "0") || client.address.allows_stale_reads {
            return Ok(());
        }
        check_cut_off_nodes_fall_silent(client)
    }
}

fn check_cut_off_nodes_fall_silent(client: &Client) -> Result<()> {
    let path = "_cluster/settings?include_defaults&filter_path=*.cluster.no_cluster_manager_block";
    let reply = client.call("GET", path, None)?;
    let mut levels = ["transient", "persistent", "defaults"].into_iter();
    if levels.find_map(|it| reply[it]["cluster"]["no_cluster_manager_block"].as_str())
        == Some("all")
    {
        return Ok(());
    }
    Err(ClusterError::Unsafe(
        "a node that is cut off from this cluster would go on showing revoked documents; prevent \
         that with PUT /_cluster/settings {\"persistent\": {\"cluster.no_cluster_manager_block\": \
         \"all\"}}, or accept it by ending the URL in ?stale_reads=allow"
            .into(),
    ))
}

pub(crate) fn create(client: &Client, settings: &IndexSettings, analyzer: u32) -> Result<()> {
    let address = &client.address;
    let meta = Meta {
        format: FORMAT_VERSION,
        analyzer,
        alias: format!("{}.plait-{:016x}", address.name, random()),
        first_settings: serde_json::to_string(settings)?,
    };
    match client.call("PUT", &address.name, Some(&definition(client, &meta))) {
        Err(ClusterError::Rejected(why)) if why.starts_with("resource_already_exists") => Ok(()),
        outcome => outcome.map(drop),
    }
}

/// Not from `fastrand`, which the program may have seeded.
fn random() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(std::time::SystemTime::now())
}

fn definition(client: &Client, meta: &Meta) -> Value {
    let mut settings = json!({
        "number_of_shards": client.address.shards,
        "replication.type": "DOCUMENT",
        "translog.durability": "request",
        "max_terms_count": MAX_LIST,
        "mapping.nested_objects.limit": MAX_LIST,
        "merge.policy.expunge_deletes_allowed": 0,
    });
    match client.address.replicas {
        Some(replicas) => settings["number_of_replicas"] = replicas.into(),
        None => settings["auto_expand_replicas"] = "0-1".into(),
    }
    let mut mapping: Value =
        serde_json::from_str(include_str!("mapping.json")).expect("the mapping is JSON");
    mapping["_meta"] = json!({ "plait": meta });
    json!({"settings": {"index": settings}, "mappings": mapping, "aliases": {&meta.alias: {}}})
}
