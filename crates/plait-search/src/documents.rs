//! Ranking whole documents, as TREC runs do.

use plait_core::Result;
use plait_core::access::Caller;
use plait_core::fusion::Scored;
use plait_core::query::{Options, Query};
use plait_core::response::Response;
use plait_core::settings::{MAX_DEPTH, Settings};
use rustc_hash::FxHashSet;

use crate::Index;

impl Index {
    /// The ids of k documents, each ranked by its best passage, whatever the outcome.
    ///
    /// The candidates may be passages of fewer than k documents. Unless a depth or window is set,
    /// deeper searches then supply the rest, which rank last with a score of 0.
    pub fn rank_documents(&self, query: &Query, caller: &Caller) -> Result<Vec<Scored<String>>> {
        let options = query.options.or(self.options());
        let Settings { k, offset, window: mut depth, .. } = Settings::resolve(options)?;
        let limits = [options.depth, options.lexical_depth, options.dense_depth, options.window];

        let (mut ranked, mut seen) = (Vec::new(), FxHashSet::default());
        let mut extend = |response: &Response, score: fn(f64) -> f64| {
            let new = response.documents().filter(|best| seen.insert(best.item.document.clone()));
            ranked.extend(new.map(|best| Scored {
                item: best.item.document.to_string(),
                score: score(best.score),
            }));
            ranked.len() < offset + k
        };
        let mut response = self.search(query, caller)?;
        let mut is_short = extend(&response, |score| score) && limits == [None; 4];
        while is_short && response.ranking.len() >= depth && depth < MAX_DEPTH {
            depth = MAX_DEPTH.min(4 * depth);
            let (depth, window) = (Some(depth), Some(depth));
            let options = Options { k: Some(1), rerank: Some(false), depth, window, ..options };
            response = self.search(&Query { options, ..query.clone() }, caller)?;
            is_short = extend(&response, |_| 0.0);
        }
        Ok(ranked.into_iter().skip(offset).take(k).collect())
    }
}
