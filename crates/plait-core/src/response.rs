//! The answer to a search, in the shape that every interface gives.

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::Metadata;
use crate::passage::Candidate;
use crate::settings::Settings;
use crate::trace::{Loss, StageTrace};

/// The answer to a search.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Response {
    /// Whether there is evidence.
    pub outcome: Outcome,
    /// Which branches ran.
    pub route: Route,
    /// The evidence, best first. Empty unless the outcome is [`Outcome::Evidence`].
    pub hits: Vec<Hit>,
    /// The best candidates, when the outcome is [`Outcome::NoEvidence`].
    pub near_misses: Vec<Hit>,
    /// Identifiers that are in the query and in no visible document.
    pub missing_identifiers: Vec<String>,
    /// From 0 to 1, how strongly the raw signals say that the evidence is there.
    pub confidence: f64,
    /// Documents that a hit requires and that this response does not hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    /// Texts that a model could not read to their end.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The settings that were used.
    pub settings: Settings,
    /// How long each stage took.
    pub timings_ms: Timings,
    /// Every stage's output, if the query asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Vec<StageTrace>>,
    /// Every candidate in its final order, whatever the outcome, before k and the budget cut it.
    #[serde(skip)]
    pub ranking: Vec<Candidate>,
    /// The query's embedding, if the search had to make one.
    #[serde(skip)]
    pub embedding: Option<Vec<f32>>,
}

impl Response {
    /// The response to an empty query, which the stages of any other fill in.
    pub(crate) fn empty(route: Route, settings: Settings, explain: bool) -> Self {
        Self {
            outcome: Outcome::EmptyQuery,
            route,
            hits: Vec::new(),
            near_misses: Vec::new(),
            missing_identifiers: Vec::new(),
            confidence: 0.0,
            left_out: Vec::new(),
            warnings: Vec::new(),
            settings,
            timings_ms: Timings::default(),
            trace: explain.then(Vec::new),
            ranking: Vec::new(),
            embedding: None,
        }
    }

    /// The ranked documents, each at its best passage, whatever the outcome.
    pub fn documents(&self) -> impl Iterator<Item = &Candidate> {
        let mut seen = FxHashSet::default();
        self.ranking.iter().filter(move |candidate| seen.insert(candidate.item.document.as_str()))
    }
}

/// Whether a search found evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It did.
    Evidence,
    /// Nothing visible answers the query.
    NoEvidence,
    /// The query was blank, or only punctuation.
    EmptyQuery,
}

/// Which branches a query went through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    /// The exact field alone, for a query of identifiers.
    Lookup,
    /// Both ranked branches.
    Hybrid,
    /// BM25 without vectors.
    Lexical,
    /// Vectors without BM25.
    Dense,
    /// None, for an empty query.
    None,
}

/// A delivered passage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    /// The passage's id.
    pub id: String,
    /// Its document's id.
    pub document: String,
    /// The document's title.
    pub title: Option<String>,
    /// The headings above the passage.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub heading: String,
    /// The document's text from `start` to `end`.
    pub text: String,
    /// In code points.
    pub start: u32,
    /// In code points, exclusive.
    pub end: u32,
    /// The first and last line, from 1.
    pub lines: [u32; 2],
    /// The page, in a document that has pages.
    pub page: Option<u32>,
    /// Comparable only within this response.
    pub score: f64,
    /// Where each branch had it.
    pub ranks: Ranks,
    /// The document's metadata.
    pub metadata: Metadata,
    /// The rule that put it here, if its score alone did not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub because: Option<Because>,
    /// The ids of overlapping passages that `text` was widened to hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged: Vec<String>,
    /// Other places that hold the same text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub duplicates: Vec<Source>,
}

/// A passage's rank in each branch, from 1. `None` where the branch missed it or did not run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ranks {
    /// Among the passages that hold the query's identifiers.
    pub exact: Option<usize>,
    /// By BM25.
    pub lexical: Option<usize>,
    /// By cosine.
    pub dense: Option<usize>,
}

/// The evidence rule that placed a hit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "rule", rename_all = "snake_case")]
pub enum Because {
    /// It holds a rare identifier from the query.
    Identifier {
        /// As the query spells it.
        name: String,
    },
    /// A better passage names its document, or an identifier that it holds.
    Named {
        /// The id of that passage.
        by: String,
        /// As that passage spells it.
        name: String,
    },
    /// Another hit's document requires its document.
    Required {
        /// The id of that hit.
        by: String,
    },
    /// It meets the query's preferences better than a passage that says nearly the same.
    Preferred {
        /// The id of that passage.
        over: String,
    },
}

/// Where a copy of a hit stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    /// The copy's passage id.
    pub id: String,
    /// Its document's id.
    pub document: String,
    /// In code points.
    pub start: u32,
    /// In code points, exclusive.
    pub end: u32,
    /// The first and last line, from 1.
    pub lines: [u32; 2],
}

/// A required document that was not delivered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct LeftOut {
    /// Its id.
    pub document: String,
    /// The id of the hit that requires it.
    pub required_by: String,
    /// What kept it out.
    pub why: Loss,
}

/// Milliseconds by stage. A stage that did not run took 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Timings {
    /// Embedding the query, and loading the model if this was its first use.
    pub embed: f64,
    /// The exact branch.
    pub exact: f64,
    /// BM25.
    pub lexical: f64,
    /// The vector scan.
    pub dense: f64,
    /// The cross-encoder.
    pub rerank: f64,
    /// Fusion, evidence rules, reading text and assembly.
    pub assemble: f64,
    /// The authorizer.
    pub recheck: f64,
    /// The whole search, with finding the visible set.
    pub total: f64,
}
