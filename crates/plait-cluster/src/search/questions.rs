//! The searches inside a visible set. Each has that set's query as its filter.

use plait_core::analysis::Term;
use plait_core::store::Clause;
use plait_core::vector::UnitVector;
use serde_json::{Map, Value, json};

use super::survey::Survey;
use crate::labels::Label;
use crate::passages::{best_by, holding, over_passages, with_passage};

/// As `lexical.painless` has it.
const SIEVE_BITS: u32 = 12;

/// The `depth` passages with the best lexical scores.
pub(super) fn lexical(survey: &Survey, clauses: &[Clause<'_>], depth: usize) -> Value {
    let (mut sieve, mut owners) = (vec!['0'; 1 << SIEVE_BITS], Map::new());
    let summands = survey.summands(clauses);
    for (place, summand) in summands.iter().enumerate() {
        for form in clauses[summand.clause].forms {
            sieve[(form.0 % (1 << SIEVE_BITS)) as usize] = '1';
            let owners = owners.entry((form.0 as i64).to_string()).or_insert(json!([]));
            owners.as_array_mut().expect("it was made a list").push(place.into());
        }
    }
    // As doubles, floats cross JSON unchanged.
    let parameters = json!({
        "sieve": String::from_iter(sieve),
        "owners": owners,
        "weights": Value::from_iter(summands.iter().map(|it| f64::from(it.weight))),
        "bonuses": Value::from_iter(summands.iter().map(|it| f64::from(it.bonus))),
        "curve": survey.bm25().curve().map(f64::from),
    });
    let any = holding(&clauses.iter().flat_map(|it| it.forms).copied().collect::<Vec<_>>());
    let best = best_by(include_str!("../scripts/lexical.painless"), parameters, depth);
    over_passages(&[&survey.visible, &with_passage(&any)], json!({"filter": any, "aggs": best}))
}

/// The `depth` passages nearest to `query`. Every visible one is scored: what a graph misses would
/// depend on hidden passages, and on the order of writing.
pub(super) fn dense(survey: &Survey, query: &UnitVector, depth: usize) -> Value {
    let best = best_by(include_str!("../scripts/dense.painless"), json!({"query": query.0}), depth);
    over_passages(
        &[&survey.visible, &Label::HasVectors.query()],
        json!({"filter": {"match_all": {}}, "aggs": best}),
    )
}

/// For each term, how many passages hold it, and up to `limit` of them.
pub(super) fn holders(survey: &Survey, terms: &[Term], limit: usize) -> Value {
    let each: Vec<_> = terms.iter().map(|&term| holding(&[term])).collect();
    let each =
        json!({"filters": {"filters": each}, "aggs": best_by("int score = 0;", json!({}), limit)});
    over_passages(&[&survey.visible, &with_passage(&holding(terms))], each)
}

/// The whole of those documents with these `_id`s that are visible.
pub(super) fn documents(survey: &Survey, ids: &[String]) -> Value {
    let query = json!({"bool": {"filter": [survey.visible, {"ids": {"values": ids}}]}});
    json!({"query": query, "size": ids.len(), "stored_fields": ["content"]})
}

/// Those of the documents with these numbers that match `readable`.
pub(super) fn still_readable(readable: &Value, numbers: &[i64]) -> Value {
    json!({
        "size": 0,
        "query": {"bool": {"filter": [readable, {"terms": {"number": numbers}}]}},
        "aggs": {"readable": {"terms": {"field": "number", "size": numbers.len()}}},
    })
}
