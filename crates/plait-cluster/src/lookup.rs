//! The operator's and the indexer's questions. These see everything.

use plait_core::store::{Digest, DocumentKey, IndexSettings, NewPassage};
use plait_core::vector::UnitVector;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::ClusterStore;
use crate::document::{Card, Head, reuse_number, vector};
use crate::error::Result;
use crate::labels::{Label, id_of};
use crate::passages::{found, over_passages, rows, rows_by, with_passage};
use crate::request::hits;

/// How many documents one request reads or writes.
pub(crate) const PAGE: usize = 256;
/// The most hits that OpenSearch gives at once, unless told otherwise.
const MAX_HITS: usize = 10_000;

impl ClusterStore {
    /// Reads the stored `fields` of each document that is there.
    pub(crate) fn look_up<T>(
        &self,
        keys: &[DocumentKey],
        fields: &str,
        parse: impl Fn(&Value) -> Result<T>,
    ) -> Result<Vec<Option<T>>> {
        let found = self.get_all(&keys.iter().map(id_of).collect::<Vec<_>>(), fields)?;
        found.iter().map(|hit| hit.as_ref().map(&parse).transpose()).collect()
    }

    /// The heads of all documents that match `query`.
    pub(crate) fn heads(&self, query: &Value) -> Result<Vec<Head>> {
        self.heads_after(query, None, usize::MAX)
    }

    pub(crate) fn keys_after(
        &self,
        after: Option<&DocumentKey>,
        limit: usize,
    ) -> Result<Vec<DocumentKey>> {
        let heads = self.heads_after(&Label::Document.query(), after, limit)?;
        Ok(heads.into_iter().map(|head| head.key).collect())
    }

    /// The first `limit` matches that come `after` a document, in the order of their `_id`.
    fn heads_after(
        &self,
        query: &Value,
        after: Option<&DocumentKey>,
        limit: usize,
    ) -> Result<Vec<Head>> {
        let mut heads: Vec<Head> = Vec::new();
        loop {
            let size = MAX_HITS.min(limit - heads.len());
            let mut search =
                json!({"query": query, "size": size, "sort": ["key"], "stored_fields": ["head"]});
            if let Some(last) = heads.last().map(|head| &head.key).or(after) {
                search["search_after"] = json!([id_of(last)]);
            }
            let reply = self.search_one(search)?;
            let page = hits(&reply)?;
            heads.extend(page.iter().map(Head::of).collect::<Result<Vec<_>>>()?);
            if page.len() < size || heads.len() == limit {
                return Ok(heads);
            }
        }
    }

    /// For each tenant and digest, what `take` makes of a passage that has them in `field`.
    /// `digest_of` says which digest it really has, since the field holds only half a hash.
    pub(crate) fn reusable<T: Clone>(
        &self,
        wanted: &[(Option<&str>, Digest)],
        (field, digest_of): (&str, fn(&NewPassage) -> Option<Digest>),
        take: fn(NewPassage, UnitVector) -> Option<T>,
    ) -> Result<Vec<Option<T>>> {
        let numbers: Vec<_> = wanted.iter().map(|&(tenant, it)| reuse_number(tenant, it)).collect();
        let one_of_each = rows_by(include_str!("scripts/reuse.painless"), json!({"field": field}));
        let mut known = FxHashMap::default();
        for numbers in numbers.chunks(4 * PAGE) {
            let any = json!({"terms": {field: numbers}});
            let passages = json!({"filter": any, "aggs": one_of_each});
            let reply = self.search_one(over_passages(&[&with_passage(&any)], passages))?;
            for (number, card, encoded) in rows::<(i64, String, String)>(found(&reply))? {
                let Card(_, passage, _) = serde_json::from_str(&card)?;
                known.insert((number, digest_of(&passage)), take(passage, vector(&encoded)?));
            }
        }
        let keys = numbers.into_iter().zip(wanted.iter().map(|&(_, digest)| Some(digest)));
        Ok(keys.map(|key| known.get(&key).cloned().flatten()).collect())
    }

    /// The length that vectors must have. Without a model, it is free while no vector is stored.
    pub(crate) fn settled_dimension(&self, settings: &IndexSettings) -> Result<Option<usize>> {
        if settings.dimension.is_none() || settings.model.is_some() {
            return Ok(settings.dimension);
        }
        let any = json!({"query": Label::HasVectors.query(), "size": 1, "stored_fields": "_none_"});
        let is_settled = !hits(&self.search_one(any)?)?.is_empty();
        Ok(settings.dimension.filter(|_| is_settled))
    }
}
