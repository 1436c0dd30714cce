//! A search's first round trip: the index's state, the versions in force, and BM25's statistics.
//!
//! The statistics must leave out superseded versions, which only this trip makes known. So it
//! counts them in, asks for each version's share, and takes theirs off.

use std::cmp::Reverse;

use plait_core::access::Scope;
use plait_core::analysis::Term;
use plait_core::bm25::{Bm25, Summand};
use plait_core::store::Clause;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::FILTERS_PER_SEARCH;
use crate::ClusterStore;
use crate::error::Result;
use crate::labels;
use crate::passages::{found, holding, over_passages, rows, rows_by, with_passage};
use crate::request::{cached, read};
use crate::state::State;

/// What is known of one visible set.
pub(super) struct Survey {
    /// The query for it.
    pub visible: Value,
    pub dimension: Option<usize>,
    /// When each readable version that has begun did so, by its number.
    pub versions: FxHashMap<i64, i64>,
    passages: u64,
    words: u64,
    /// How many passages hold one of these forms.
    holders: FxHashMap<Vec<Term>, u64>,
}

impl Survey {
    /// Surveys `scope` for clauses with these forms, and refuses a caller that does not suit the
    /// index.
    pub fn take(
        store: &ClusterStore,
        scope: Scope<'_>,
        clauses: &[&[Term]],
    ) -> plait_core::Result<Self> {
        let counted = labels::visible(scope, &[]);
        let in_series = json!({"exists": {"field": "series"}});
        let shares = json!({
            "filter": {"exists": {"field": "p.version"}},
            "aggs": rows_by(include_str!("../scripts/share.painless"), json!({})),
        });
        let sums = ["passages", "words"].map(|field| (field, json!({"sum": {"field": field}})));
        let sums = Value::from_iter(sums);

        let versions = rows_by(include_str!("../scripts/version.painless"), json!({}));
        let mut of_dated = json!({"versions": {"filter": in_series, "aggs": versions}});
        if !clauses.is_empty() {
            let passages = json!({"nested": {"path": "p"}, "aggs": {"shares": shares}});
            let mut sums = sums.clone();
            sums["versions"] = json!({"filter": in_series, "aggs": {"p": passages}});
            of_dated["counted"] = json!({"filter": counted, "aggs": sums});
        }
        let dated = json!({"bool": {"filter": [labels::begun(scope), labels::dated()]}});
        let mut searches = vec![State::along_with(&dated, &of_dated)];
        if !clauses.is_empty() {
            // Most documents have no dates, and adding them up is the same work for every query.
            let timeless = json!({"size": 0, "query": labels::timeless(scope), "aggs": sums});
            searches.push(cached(timeless));
        }
        for part in clauses.chunks(FILTERS_PER_SEARCH) {
            let each = Value::from_iter(part.iter().map(|forms| holding(forms)));
            let each = json!({"filters": {"filters": each}, "aggs": {"shares": shares}});
            searches
                .push(over_passages(&[&counted, &with_passage(&holding(&part.concat()))], each));
        }

        let replies = store.search_all(searches)?;
        let settings = store.state_in(&replies[0])?.in_service()?.settings;
        scope.caller.check(settings.access)?;
        let versions = rows(&replies[0]["aggregations"]["versions"])?;
        let superseded = superseded(versions.clone());
        let mut survey = Self {
            visible: labels::visible(scope, &superseded),
            dimension: settings.dimension,
            versions: versions.into_iter().map(|[_, from, number]| (number, from)).collect(),
            passages: 0,
            words: 0,
            holders: FxHashMap::default(),
        };
        survey.count(clauses, &replies, &superseded.into_iter().collect())?;
        Ok(survey)
    }

    /// `replies` are the sums over dated documents and over the others, and then the counts for
    /// each part of `clauses`.
    fn count(
        &mut self,
        clauses: &[&[Term]],
        replies: &[Value],
        superseded: &FxHashSet<i64>,
    ) -> Result<()> {
        let surplus = |bucket: &Value| -> Result<[u64; 2]> {
            let rows = rows::<[i64; 3]>(&bucket["shares"])?
                .into_iter()
                .filter(|it| superseded.contains(&it[0]));
            Ok(rows.fold([0; 2], |sum, row| [sum[0] + row[1] as u64, sum[1] + row[2] as u64]))
        };
        let [dated, timeless, rest @ ..] = replies else { return Ok(()) };
        let (dated, timeless) = (&dated["aggregations"]["counted"], &timeless["aggregations"]);
        let sum = |name: &str| -> Result<u64> {
            Ok((read::<f64>(&dated[name]["value"])? + read::<f64>(&timeless[name]["value"])?)
                as u64)
        };
        let [passages, words] = surplus(&dated["versions"]["p"])?;
        (self.passages, self.words) = (sum("passages")? - passages, sum("words")? - words);
        for (part, reply) in clauses.chunks(FILTERS_PER_SEARCH).zip(rest) {
            for (place, forms) in part.iter().enumerate() {
                let bucket = &found(reply)["buckets"][place];
                let holders = read::<u64>(&bucket["doc_count"])? - surplus(bucket)?[0];
                // A write may have come between the two counts.
                self.holders.insert(forms.to_vec(), holders.min(self.passages));
            }
        }
        Ok(())
    }

    pub fn covers(&self, forms: &[Term]) -> bool {
        self.holders.contains_key(forms)
    }

    pub fn bm25(&self) -> Bm25 {
        Bm25::new(self.passages, self.words)
    }

    /// What `clauses`, which the survey covers, add to a score.
    pub fn summands(&self, clauses: &[Clause<'_>]) -> Vec<Summand> {
        self.bm25().summands(clauses, clauses.iter().map(|it| self.holders[it.forms]))
    }
}

/// The numbers of those `versions` that began before another of their series.
fn superseded(mut versions: Vec<[i64; 3]>) -> Vec<i64> {
    versions.sort_unstable_by_key(|&[series, from, _]| (series, Reverse(from)));
    let series = versions.chunk_by(|a, b| a[0] == b[0]);
    let earlier = series.flat_map(|all| all.iter().filter(|version| version[1] < all[0][1]));
    earlier.map(|&[.., number]| number).collect()
}
