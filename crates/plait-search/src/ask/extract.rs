//! An answer without a language model: the sentences of the hits that suit the question best.

use std::ops::Range;

use plait_core::Result;
use plait_core::analysis::{Analyzer, PassageTerms, QueryTerm};
use plait_core::document::PassageText;
use plait_core::model::{Embedder, Role};
use plait_core::pipeline::Models;
use plait_core::query::Query;
use plait_core::response::{Because, Hit, Response, Route};
use plait_text::TextAnalyzer;

use super::answer::{Answer, AnswerOutcome, Citation, Cited};
use crate::Index;

const MOST_SENTENCES: usize = 3;
/// A sentence is quoted if it scores at least this share of the best.
const NEAR_BEST: f32 = 0.8;
/// What a sentence loses for each hit that ranks above its own.
const RANK_DISCOUNT: f32 = 0.9;
/// What a word of the question counts for if it is only in the headings above a sentence.
const HEADING_SHARE: f32 = 0.6;
/// Only this many sentences, the best by their words, are compared by meaning too.
const MOST_EMBEDDED: usize = 64;

struct Sentence<'a> {
    /// Its hit's place, from 0.
    place: usize,
    bytes: Range<usize>,
    text: &'a str,
    /// Its hit's headings, which say what it is about.
    heading: &'a str,
    score: f32,
}

pub(super) fn best_sentences(index: &Index, query: &Query, search: Response) -> Result<Answer> {
    let mut sentences = sentences(&search.hits);
    score_words(&query.text, &mut sentences);
    if matches!(search.route, Route::Hybrid | Route::Dense)
        && let Some(question) = search.embedding.as_ref().or(query.vector.as_ref())
        && let Some(embedder) = index.models.embedder()?
    {
        sentences.sort_by(|a, b| b.score.total_cmp(&a.score));
        let best = sentences.len().min(MOST_EMBEDDED);
        score_meaning(embedder, question, &mut sentences[..best])?;
    }
    sentences.iter_mut().for_each(|it| it.score *= RANK_DISCOUNT.powi(it.place as i32));
    sentences.sort_by(|a, b| b.score.total_cmp(&a.score));

    // What is said of AUTH-471 is no answer about AUTH-417, however alike it sounds.
    let names_code = !TextAnalyzer.identifiers(&query.text).is_empty();
    let is_exact = |it: &Sentence| search.hits[it.place].ranks.exact.is_some();
    let must_be_exact = names_code && sentences.iter().any(is_exact);
    let mut eligible = sentences.iter().filter(|it| !must_be_exact || is_exact(it)).peekable();
    let least = eligible.peek().map_or(0.0, |best| best.score * NEAR_BEST);
    let near_best = eligible.take(MOST_SENTENCES).filter(|it| it.score >= least);
    let mut chosen: Vec<_> = near_best.collect();
    // A rule is not quoted without its exception.
    for (place, hit) in search.hits.iter().enumerate() {
        let Some(Because::Required { by }) = &hit.because else { continue };
        let is_quoted = |id: &String| chosen.iter().any(|it| search.hits[it.place].id == *id);
        if is_quoted(by) && !is_quoted(&hit.id) {
            chosen.extend(sentences.iter().find(|it| it.place == place));
        }
    }
    chosen.sort_by_key(|it| (it.place, it.bytes.start));

    let citations: Vec<_> = chosen.iter().map(|it| it.citation(&search.hits[it.place])).collect();
    let lines: Vec<_> =
        citations.iter().map(|it| format!("{} [{}]", it.claim, it.number)).collect();
    let unanswered = Answer::refusal(AnswerOutcome::Answered, search);
    Ok(Answer { text: lines.join("\n"), supported: true, citations, ..unanswered })
}

/// A heading answers nothing, unless the hit has no other sentence.
fn sentences(hits: &[Hit]) -> Vec<Sentence<'_>> {
    let mut found = Vec::new();
    for (place, Hit { text, heading, .. }) in hits.iter().enumerate() {
        let ranges = plait_text::sentences(text).into_iter().flat_map(|bytes| rows(text, bytes));
        let mut ranges: Vec<_> = ranges.collect();
        let is_statement = |bytes: &Range<usize>| {
            let (own, rest) = (&text[bytes.clone()], text[bytes.end..].trim_start());
            let is_heading = own.starts_with('#') && !own.contains('\n');
            let names_columns = rest
                .strip_prefix('|')
                .is_some_and(|it| it.trim_start_matches([' ', ':']).starts_with("--"));
            own.contains(char::is_alphanumeric) && !is_heading && !names_columns
        };
        if ranges.iter().any(is_statement) {
            ranges.retain(is_statement);
        }
        let sentence = |bytes: Range<usize>| Sentence {
            place,
            text: &text[bytes.clone()],
            heading,
            bytes,
            score: 0.0,
        };
        found.extend(ranges.into_iter().map(sentence));
    }
    found
}

/// A table's rows, or else the whole sentence.
fn rows(text: &str, sentence: Range<usize>) -> Vec<Range<usize>> {
    let own = &text[sentence.clone()];
    let starts = own.match_indices("\n|").map(|(at, _)| at + 1);
    let mut start = 0;
    let row = |end: usize| {
        let from = std::mem::replace(&mut start, end);
        sentence.start + from..sentence.start + from + own[from..end].trim_end().len()
    };
    starts.chain([own.len()]).map(row).collect()
}

/// The share of the question's terms that each sentence holds, rare ones counting for more.
fn score_words(question: &str, sentences: &mut [Sentence<'_>]) {
    let wanted = TextAnalyzer.query(question).terms;
    let mut terms = PassageTerms::default();
    let mut held_by = |body: &str| {
        TextAnalyzer.passage(PassageText { body, ..Default::default() }, &mut terms);
        let holds = |it: &QueryTerm| terms.occurrences.iter().any(|(t, _)| it.forms.contains(t));
        wanted.iter().map(|term| f32::from(holds(term))).collect::<Vec<_>>()
    };
    let shares = sentences.iter().map(|sentence| {
        let both = held_by(sentence.text).into_iter().zip(held_by(sentence.heading));
        both.map(|(own, above)| own.max(above * HEADING_SHARE)).collect::<Vec<_>>()
    });
    let shares: Vec<_> = shares.collect();
    let weight = |(at, term): (usize, &QueryTerm)| {
        let holders = shares.iter().map(|shares| shares[at]).sum::<f32>().max(1.0);
        term.weight * (shares.len() as f32 / holders).ln_1p()
    };
    let weights: Vec<f32> = wanted.iter().enumerate().map(weight).collect();
    let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    for (sentence, shares) in sentences.iter_mut().zip(&shares) {
        let own = weights.iter().zip(shares).map(|(weight, share)| weight * share);
        sentence.score = own.sum::<f32>() / total;
    }
}

/// Adds each sentence's likeness to the question, on the model's own scale from 0 to about 1.
fn score_meaning(
    embedder: &dyn Embedder,
    question: &[f32],
    sentences: &mut [Sentence<'_>],
) -> Result<()> {
    // A caller's own vector may have any length.
    let length = question.iter().map(|x| x * x).sum::<f32>().sqrt();
    let texts: Vec<_> = sentences.iter().map(|sentence| sentence.text).collect();
    for (sentence, embedding) in sentences.iter_mut().zip(embedder.embed(&texts, Role::Passage)?) {
        let dot: f32 = embedding.vector.iter().zip(question).map(|(a, b)| a * b).sum();
        let similarity = embedder.profile().similarity((dot / length).into());
        sentence.score += similarity.unwrap_or(0.0).max(0.0) as f32;
    }
    Ok(())
}

impl Sentence<'_> {
    /// It resolves to this sentence, and not to all of the hit.
    fn citation(&self, hit: &Hit) -> Citation {
        let before = &hit.text[..self.bytes.start];
        let start = hit.start + before.chars().count() as u32;
        let first_line = hit.lines[0] + before.matches('\n').count() as u32;
        let source = Cited {
            start,
            end: start + self.text.chars().count() as u32,
            lines: [first_line, first_line + self.text.matches('\n').count() as u32],
            ..hit.into()
        };
        Citation {
            number: self.place + 1,
            claim: self.text.to_owned(),
            supported: true,
            problems: Vec::new(),
            source: Some(source),
        }
    }
}
