//! One visible set, and the answers that have been fetched for it.

use plait_core::access::Scope;
use plait_core::analysis::{PassageTerms, Term};
use plait_core::fusion::Scored;
use plait_core::passage::{Candidate, PassageRef};
use plait_core::store::{Clause, Digest, LexicalMatches, Plan, digest};
use plait_core::vector::{UnitVector, cosine};
use plait_core::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::shelf::Shelf;
use super::survey::Survey;
use super::{FILTERS_PER_SEARCH, questions};
use crate::ClusterStore;
use crate::document::Content;
use crate::labels::{self, id_of};
use crate::lookup::PAGE;
use crate::passages::{best, found};
use crate::request::{hits, list, read};

/// How many documents one search checks again. OpenSearch limits the buckets of a reply.
const RECHECKS_PER_SEARCH: usize = 10_000;

pub(super) struct Visit<'a> {
    store: &'a ClusterStore,
    scope: Scope<'a>,
    survey: Option<Survey>,
    pub shelf: Shelf,
    lexical: FxHashMap<Digest, LexicalMatches>,
    dense: FxHashMap<Digest, Vec<Candidate>>,
    holders: FxHashMap<(Term, usize), Option<Vec<PassageRef>>>,
    documents: FxHashMap<String, Vec<PassageRef>>,
    is_rechecked: bool,
}

/// What one search of a round trip is for.
enum Question<'a> {
    Lexical(&'a [Clause<'a>], usize),
    Dense(&'a [f32], usize),
    Holders(&'a [Term], usize),
    Documents(&'a [String]),
    StillReadable(&'a [i64]),
}

impl<'a> Visit<'a> {
    pub fn new(store: &'a ClusterStore, scope: Scope<'a>) -> Self {
        let (lexical, dense, holders, documents) = Default::default();
        let shelf = Shelf::new(scope.caller.tenant());
        let (survey, is_rechecked) = (None, false);
        Self { store, scope, survey, shelf, lexical, dense, holders, documents, is_rechecked }
    }

    pub fn lexical(&mut self, clauses: &[Clause<'_>], depth: usize) -> Result<LexicalMatches> {
        self.ask(&Plan { lexical: &[(clauses, depth)], ..Plan::default() }, None)?;
        Ok(self.lexical.get(&lexical_key(clauses, depth)).cloned().unwrap_or_default())
    }

    pub fn dense(&mut self, vector: &[f32], depth: usize) -> Result<Vec<Candidate>> {
        self.ask(&Plan { dense: Some((vector, depth)), ..Plan::default() }, None)?;
        Ok(self.dense[&dense_key(vector, depth)].clone())
    }

    pub fn holders(
        &mut self,
        terms: &[Term],
        limit: usize,
    ) -> Result<Vec<Option<Vec<PassageRef>>>> {
        self.ask(&Plan { holders: (terms, limit), ..Plan::default() }, None)?;
        Ok(terms.iter().map(|&term| self.holders[&(term, limit)].clone()).collect())
    }

    pub fn passages_of(&mut self, document: &str) -> Result<Vec<PassageRef>> {
        self.ask(&Plan::default(), Some(document))?;
        Ok(self.documents[document].clone())
    }

    /// Checks the caller, and their access to the text that went out, if no trip has done so yet.
    pub fn finish(&mut self) -> Result<()> {
        self.survey(&[])?;
        let released = self.shelf.released();
        if self.is_rechecked || released.is_empty() {
            return Ok(());
        }
        self.exchange(&Vec::from_iter(rechecks(&released)))
    }

    /// Fetches, in one round trip after the survey's, what is not known yet of `plan` and `document`.
    pub fn ask(&mut self, plan: &Plan<'_>, document: Option<&str>) -> Result<()> {
        let lexical = plan.lexical.iter().filter(|(clauses, depth)| {
            !clauses.is_empty() && !self.lexical.contains_key(&lexical_key(clauses, *depth))
        });
        let lexical: Vec<_> = lexical.collect();
        let forms: Vec<_> = lexical.iter().flat_map(|it| it.0).map(|it| it.forms).collect();
        self.survey(&forms)?;

        let dense = plan.dense.filter(|it| !self.dense.contains_key(&dense_key(it.0, it.1)));
        let (terms, limit) = plan.holders;
        let terms = terms.iter().filter(|&&term| !self.holders.contains_key(&(term, limit)));
        let terms = Vec::from_iter(terms.copied().collect::<FxHashSet<_>>());
        let document = document.filter(|&id| !self.documents.contains_key(id));

        let mut questions: Vec<_> =
            lexical.iter().map(|it| Question::Lexical(it.0, it.1)).collect();
        questions.extend(dense.map(|(vector, depth)| Question::Dense(vector, depth)));
        questions.extend(terms.chunks(FILTERS_PER_SEARCH).map(|it| Question::Holders(it, limit)));
        if questions.is_empty() && document.is_none() {
            return Ok(());
        }
        self.shelf.companions.extend(document.map(str::to_owned));
        self.travel(questions)
    }

    fn survey(&mut self, forms: &[&[Term]]) -> Result<()> {
        if !self.survey.as_ref().is_some_and(|it| forms.iter().all(|forms| it.covers(forms))) {
            self.survey = Some(Survey::take(self.store, self.scope, forms)?);
        }
        Ok(())
    }

    /// Any trip after the branches' also fetches the documents that their candidates require, and
    /// checks access again, so that neither takes a trip of its own.
    fn travel(&mut self, questions: Vec<Question<'_>>) -> Result<()> {
        let mut companions = std::mem::take(&mut self.shelf.companions);
        companions.sort_unstable();
        companions.dedup();
        companions.retain(|id| !self.documents.contains_key(id));
        // One that is not visible stays without passages.
        self.documents.extend(companions.iter().map(|id| (id.clone(), Vec::new())));
        let (numbers, mut questions) = (self.shelf.numbers(), questions);
        questions.extend(companions.chunks(PAGE).map(Question::Documents));
        questions.extend(rechecks(&numbers));
        self.is_rechecked = !numbers.is_empty();
        self.exchange(&questions)
    }

    fn exchange(&mut self, questions: &[Question<'_>]) -> Result<()> {
        let survey = self.survey.take().expect("a survey comes before any question");
        let searches = questions.iter().map(|question| self.search_for(question, &survey));
        let replies = self.store.search_all(searches.collect::<Result<_>>()?)?;
        let mut answers = questions.iter().zip(&replies);
        let outcome = answers.try_for_each(|(question, reply)| self.keep(question, reply, &survey));
        self.survey = Some(survey);
        outcome
    }

    fn search_for(&self, question: &Question<'_>, survey: &Survey) -> Result<Value> {
        Ok(match *question {
            Question::Lexical(clauses, depth) => questions::lexical(survey, clauses, depth),
            Question::Dense(vector, depth) => {
                questions::dense(survey, &UnitVector::new(vector)?, depth)
            }
            Question::Holders(terms, limit) => questions::holders(survey, terms, limit),
            Question::Documents(ids) => {
                let ids: Vec<_> = ids.iter().map(|id| id_of(&self.shelf.key(id))).collect();
                questions::documents(survey, &ids)
            }
            Question::StillReadable(numbers) => {
                questions::still_readable(&labels::readable(self.scope.caller), numbers)
            }
        })
    }

    fn keep(&mut self, question: &Question<'_>, reply: &Value, survey: &Survey) -> Result<()> {
        let found = found(reply);
        match *question {
            Question::Lexical(clauses, depth) => {
                let mut candidates = self.candidates(found, survey, |score| score)?;
                candidates.retain(|candidate| candidate.score > 0.0);
                let coverage = self.coverage(&candidates, clauses, survey);
                self.lexical
                    .insert(lexical_key(clauses, depth), LexicalMatches { candidates, coverage });
            }
            Question::Dense(vector, depth) => {
                let candidates = self.candidates(found, survey, |dot| cosine(dot as i32))?;
                // With no vector visible, the index's dimension is none of this caller's business.
                if let Some(expected) = survey.dimension.filter(|_| !candidates.is_empty())
                    && expected != vector.len()
                {
                    return Err(Error::VectorSize { expected, given: vector.len() });
                }
                self.dense.insert(dense_key(vector, depth), candidates);
            }
            Question::Holders(terms, limit) => {
                for (place, &term) in terms.iter().enumerate() {
                    let bucket = &found["buckets"][place];
                    let mut holders = None;
                    if read::<usize>(&bucket["doc_count"])? <= limit {
                        let cards = best(bucket)?.into_iter();
                        holders = Some(cards.map(|(_, it)| self.shelf.put(it, survey)).collect());
                    }
                    self.holders.insert((term, limit), holders);
                }
            }
            Question::Documents(_) => {
                for hit in hits(reply)? {
                    let content = Content::of(hit)?;
                    self.documents
                        .insert(content.0.id.clone(), self.shelf.put_all(content, survey));
                }
            }
            Question::StillReadable(numbers) => {
                let buckets = list(&reply["aggregations"]["readable"]["buckets"])?.iter();
                let readable = buckets.map(|it| read(&it["key"])).collect::<Result<_, _>>()?;
                self.shelf.confirm(numbers, &readable);
            }
        }
        Ok(())
    }

    /// The best passages of `bucket`, each with what `score` makes of its script's score.
    fn candidates(
        &mut self,
        bucket: &Value,
        survey: &Survey,
        score: fn(f64) -> f64,
    ) -> Result<Vec<Candidate>> {
        let shelve = |(raw, card)| Scored { item: self.shelf.put(card, survey), score: score(raw) };
        Ok(best(bucket)?.into_iter().map(shelve).collect())
    }

    /// The share of the words' weight that each candidate holds. Analysing its text again is
    /// quicker than fetching its terms.
    fn coverage(
        &self,
        candidates: &[Candidate],
        clauses: &[Clause<'_>],
        survey: &Survey,
    ) -> Vec<f32> {
        let words = survey.summands(clauses).into_iter();
        let words: Vec<_> = words.map(|it| (clauses[it.clause].forms, it.word_weight)).collect();
        let all = words.iter().map(|(_, weight)| weight).sum::<f32>().max(f32::MIN_POSITIVE);
        let mut terms = PassageTerms::default();
        let share = |candidate: &Candidate| {
            self.store.analyzer.passage(self.shelf.peek(&candidate.item).searched(), &mut terms);
            let own: FxHashSet<_> = terms.occurrences.iter().map(|&(term, _)| term).collect();
            let held = words.iter().filter(|(forms, _)| forms.iter().any(|it| own.contains(it)));
            held.fold(0.0, |sum, (_, weight)| sum + weight) / all
        };
        candidates.iter().map(share).collect()
    }
}

fn rechecks(numbers: &[i64]) -> impl Iterator<Item = Question<'_>> {
    numbers.chunks(RECHECKS_PER_SEARCH).map(Question::StillReadable)
}

fn lexical_key(clauses: &[Clause<'_>], depth: usize) -> Digest {
    let fields = clauses.iter().map(|Clause { forms, weight, bonus, is_word }| {
        (forms.iter().map(|form| form.0).collect::<Vec<_>>(), weight, bonus, is_word)
    });
    digest(&(fields.collect::<Vec<_>>(), depth), &[])
}

fn dense_key(vector: &[f32], depth: usize) -> Digest {
    digest(&depth, &[bytemuck::cast_slice(vector)])
}
