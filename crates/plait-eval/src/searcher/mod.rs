//! Puts questions to one snapshot of an index.

mod locate;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use plait::{Answer, Index, Llm};
use plait_core::access::Caller;
use plait_core::passage::PassageRef;
use plait_core::query::{Options, Query};
use plait_core::response::Response;
use plait_core::time::Timestamp;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::funnel::Fate;
use crate::judge::Judge;
use crate::question::Question;
use crate::{Dataset, Error, Plan, Problem, Result};

/// How many characters of a passage the HTML page shows.
const PREVIEW_LENGTH: usize = 240;

pub(crate) struct Searcher<'a> {
    index: &'a Index,
    plan: &'a Plan,
    /// The plan's settings on top of the index's.
    pub shared: Options,
    /// What "now" is for every question, so that no document takes effect halfway through.
    pub now: Timestamp,
    pub info: plait::Info,
    /// Whether there is a dense branch to compare.
    pub has_vectors: bool,
    token_counts: Memo<usize>,
    previews: Memo<Arc<str>>,
}

/// A question that is ready to be searched any number of times.
pub(crate) struct Asked<'a> {
    pub judge: Judge<'a>,
    /// For each judgment, what keeps any search from finding it.
    pub absent: Vec<Option<Fate>>,
    /// Judgments that do not fit the index.
    pub problems: Vec<Problem>,
    pub embed_ms: f64,
    query: Query,
    caller: &'a Caller,
}

impl Asked<'_> {
    pub fn has_vector(&self) -> bool {
        self.query.vector.is_some()
    }
}

impl<'a> Searcher<'a> {
    pub fn new(index: &'a Index, dataset: &Dataset, plan: &'a Plan) -> Result<Self> {
        dataset.check_searchable()?;
        let info = index.info()?;
        let brings_vectors = dataset.questions.iter().any(|question| question.vector.is_some());
        Ok(Self {
            index,
            plan,
            shared: Options { offset: Some(0), ..plan.options.or(index.options()) },
            now: plan.as_of.unwrap_or_else(Timestamp::now),
            has_vectors: info.model.is_some() || brings_vectors,
            info,
            token_counts: Memo::default(),
            previews: Memo::default(),
        })
    }

    /// Fails if the index is no longer the one that the first question saw.
    pub fn check_unchanged(&self) -> Result<()> {
        let unchanged = self.index.info()?.generation == self.info.generation;
        if unchanged { Ok(()) } else { Err(Error::IndexChanged) }
    }

    /// Looks up the question's judgments, and embeds it if `embed` says so.
    pub fn ask<'q>(&self, question: &'q Question, embed: bool) -> Result<Asked<'q>>
    where
        'a: 'q,
    {
        let prepare = || {
            let conditions = |shared: &[String], own: &[String]| {
                shared.iter().chain(own).map(|text| text.parse()).collect::<Result<_, _>>()
            };
            let mut query = Query {
                filters: conditions(&self.plan.filter, &question.filter)?,
                prefer: conditions(&self.plan.prefer, &question.prefer)?,
                as_of: Some(question.as_of.unwrap_or(self.now)),
                ..Query::new(&question.text)
            };
            // With a vector, a query of no words would be searched instead of called empty.
            let embed = embed && question.text.contains(char::is_alphanumeric);
            let started = Instant::now();
            query.vector = match &question.vector {
                None if embed => self.index.embed_query(&question.text)?,
                own => own.clone(),
            };
            let embed_ms = started.elapsed().as_secs_f64() * 1e3;

            let caller = question.caller.as_ref().unwrap_or(&self.plan.caller);
            let located = locate::judgments(self.index, question, &query, caller)?;
            let judge = Judge::new(question, located.targets, self.plan.ignore_identical_ids);
            let (absent, problems) = (located.absent, located.problems);
            Ok(Asked { judge, absent, problems, embed_ms, query, caller })
        };
        prepare().map_err(|error| blame(question, error))
    }

    pub fn search(&self, asked: &Asked, options: Options, explain: bool) -> Result<Response> {
        let query = Query { options, explain, ..asked.query.clone() };
        self.index.search(&query, asked.caller).map_err(|error| blame(asked.judge.question, error))
    }

    /// What `plait ask` says, under the settings that all variants share.
    pub fn answer(&self, asked: &Asked, llm: Option<&Llm>) -> Result<Answer> {
        let query = Query { options: self.shared, ..asked.query.clone() };
        self.index
            .ask(&query, asked.caller, llm)
            .map_err(|error| blame(asked.judge.question, error))
    }

    /// Forbidden ids that no question's tenant holds. They would pass any check, so are likely typos.
    pub fn unknown_forbidden(&self, questions: &[Question]) -> Result<Vec<Problem>> {
        let callers = questions.iter().filter_map(|question| question.caller.as_ref());
        let mut tenants: Vec<_> = callers.chain([&self.plan.caller]).map(Caller::tenant).collect();
        tenants.sort_unstable();
        tenants.dedup();
        let mut problems = Vec::new();
        for question in questions {
            for document in &question.forbidden {
                let mut holders =
                    tenants.iter().map(|&tenant| self.index.contains(document, tenant));
                if holders.find(|held| !matches!(held, Ok(false))).transpose()?.is_none() {
                    problems.push(question.place.problem(format!(
                        "the forbidden {document:?} is not in the index for any question's \
                         tenant; check the id"
                    )));
                }
            }
        }
        Ok(problems)
    }

    pub fn count_tokens(&self, text: &str) -> Result<usize> {
        self.token_counts.get(xxh3_64(text.as_bytes()), || Ok(self.index.count_tokens(text)?))
    }

    /// The opening of a passage, if the plan keeps them.
    pub fn preview(&self, asked: &Asked, passage: &PassageRef) -> Result<Option<Arc<str>>> {
        let read = || {
            let fetched = self.index.get(&passage.to_string(), asked.caller)?;
            let text = fetched.ok_or(Error::IndexChanged)?.text;
            let cut = text.chars().nth(PREVIEW_LENGTH).map(|_| '…');
            Ok(text.chars().take(PREVIEW_LENGTH).chain(cut).collect::<String>().into())
        };
        self.plan.keep_previews.then(|| self.previews.get(passage.address.0, read)).transpose()
    }
}

/// Refuses judgments of which the index holds no piece, since every figure would be zero.
pub(crate) fn check_fit(questions: &[Question], problems: &[Problem]) -> Result<()> {
    let judgments: usize = questions.iter().map(|question| question.judgments.len()).sum();
    match problems {
        [first, _, ..] if problems.len() == judgments => Err(Error::Invalid(format!(
            "none of the {judgments} judgments fits the index: {first}"
        ))),
        _ => Ok(()),
    }
}

/// Names the question in an error that may be its own doing.
fn blame(question: &Question, error: plait_core::Error) -> Error {
    use plait_core::Error::{CallerRequired, NoQueryVector, OpenIndex, VectorSize};
    match error {
        CallerRequired | OpenIndex(_) | NoQueryVector | VectorSize { .. } => {
            question.place.problem(error.to_string()).into()
        }
        other => other.into(),
    }
}

/// Results that many questions share.
#[derive(Default)]
struct Memo<T>(Mutex<FxHashMap<u64, T>>);

impl<T: Clone> Memo<T> {
    fn get(&self, key: u64, make: impl FnOnce() -> Result<T>) -> Result<T> {
        let lock = || self.0.lock().expect("nothing panics while it holds the lock");
        if let Some(known) = lock().get(&key) {
            return Ok(known.clone());
        }
        let made = make()?;
        lock().insert(key, made.clone());
        Ok(made)
    }
}
