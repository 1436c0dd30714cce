//! What an evaluation is asked to do.

use plait_core::access::Caller;
use plait_core::query::Options;
use plait_core::time::Timestamp;

use crate::trec::Run;
use crate::{Metric, Variant};

/// What to compare, and how.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The pipelines to run. Without any, all that the index can run, except the reranked one
    /// unless the settings ask for it.
    pub variants: Vec<Variant>,
    /// Other engines' results, to score beside them.
    pub runs: Vec<Run>,
    /// The first is the one that is tested and tuned. Without any, [`Metric::defaults`].
    pub metrics: Vec<Metric>,
    /// The settings that all searches share, over the index's own.
    pub options: Options,
    /// Conditions on every search, as `--filter` spells them.
    pub filter: Vec<String>,
    /// Preferences of every search, as `--prefer` spells them.
    pub prefer: Vec<String>,
    /// When the questions that name no date are asked, instead of now.
    pub as_of: Option<Timestamp>,
    /// Who asks the questions that name no caller.
    pub caller: Caller,
    /// Leave out a document whose id is the question's own, as ArguAna and Quora need.
    pub ignore_identical_ids: bool,
    /// Keep the opening of each listed passage, for the HTML page.
    pub keep_previews: bool,
    /// Keep whole rankings, to write them as runs.
    pub keep_rankings: bool,
}

impl Plan {
    pub(crate) fn metrics(&self, k: usize) -> Vec<Metric> {
        if self.metrics.is_empty() { Metric::defaults(k) } else { self.metrics.clone() }
    }
}
