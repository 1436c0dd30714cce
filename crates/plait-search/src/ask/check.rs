//! Whether a claim's quotations, numbers and identifiers stand in the passages that it cites.

use plait_core::analysis::{Analyzer, PassageTerms, Term};
use plait_core::document::PassageText;
use plait_core::response::Hit;
use plait_text::{TextAnalyzer, is_unspaced};
use rustc_hash::FxHashSet;

use super::answer::{Citation, Problem, Uncited};
use super::claims::{Claim, claims};
use super::numbers::numbers;
use super::prompt::shown;

/// The citations in `answer`, and its sentences that have none.
pub(super) fn citations(answer: &str, hits: &[Hit]) -> (Vec<Citation>, Vec<Uncited>) {
    let passages: Vec<_> = hits.iter().map(|hit| Holdings::of(&shown(hit))).collect();
    let (mut citations, mut uncited) = (Vec::new(), Vec::new());
    for claim in claims(answer) {
        let facts = facts(&claim);
        if claim.cited.is_empty() {
            uncited.push(Uncited { problems: lacking(&facts, passages.iter()), claim: claim.text });
            continue;
        }
        let place = |number: usize| number.checked_sub(1).filter(|&place| place < hits.len());
        let together = claim.cited.iter().filter_map(|&number| Some(&passages[place(number)?]));
        for &number in &claim.cited {
            // Passages that are cited together may share the facts, but each must hold one.
            let problems = match place(number).map(|place| &passages[place]) {
                None => vec![Problem::NoSuchPassage],
                Some(own) if facts.iter().any(|fact| own.holds(fact)) => {
                    lacking(&facts, together.clone())
                }
                Some(own) => lacking(&facts, [own].into_iter()),
            };
            let source = place(number).map(|place| (&hits[place]).into());
            let (claim, supported) = (claim.text.clone(), problems.is_empty());
            citations.push(Citation { number, claim, supported, problems, source });
        }
    }
    (citations, uncited)
}

/// Something in a claim that can be looked up, and the problem if it is not found.
struct Fact {
    key: Key,
    if_absent: Problem,
}

enum Key {
    /// The words between a quotation's ellipses.
    Phrases(Vec<String>),
    Number(String),
    Identifier(Term),
}

fn facts(claim: &Claim<'_>) -> Vec<Fact> {
    let quotations = claim.quotations.iter().filter(|it| it.contains(char::is_alphanumeric));
    let quotation = |text: &&str| Fact {
        key: Key::Phrases(text.split('…').flat_map(|it| it.split("...")).map(words).collect()),
        if_absent: Problem::Quotation((*text).to_owned()),
    };
    let mut facts: Vec<_> = quotations.map(quotation).collect();

    // A date or a long number has more spellings than a code, so it is checked as numbers.
    let mut identifiers = TextAnalyzer.identifiers(&claim.text);
    identifiers.retain(|it| !is_quantity(&it.text));
    let mut prose = claim.text.clone();
    for identifier in identifiers {
        prose = prose.replace(&identifier.text, " ");
        let if_absent = Problem::Identifier(identifier.text);
        facts.push(Fact { key: Key::Identifier(identifier.loose), if_absent });
    }
    // "One" is a pronoun more often than a count.
    let stated = numbers(&prose).into_iter().filter(|it| !it.spelling.eq_ignore_ascii_case("one"));
    facts.extend(stated.map(|number| Fact {
        key: Key::Number(number.value),
        if_absent: Problem::Number(number.spelling.to_owned()),
    }));
    facts
}

/// `1200`, `2025-03-31` or `16-week`.
fn is_quantity(token: &str) -> bool {
    let figure = token.trim_end_matches(char::is_lowercase);
    let figure = if figure.ends_with('-') { figure } else { token };
    !figure.contains(char::is_alphabetic)
}

fn lacking<'a>(
    facts: &[Fact],
    passages: impl Iterator<Item = &'a Holdings> + Clone,
) -> Vec<Problem> {
    let absent = facts.iter().filter(|fact| !passages.clone().any(|it| it.holds(fact)));
    let mut problems: Vec<_> = absent.map(|fact| fact.if_absent.clone()).collect();
    problems.dedup();
    problems
}

/// All that can be looked up in one passage.
struct Holdings {
    words: String,
    numbers: FxHashSet<String>,
    terms: FxHashSet<Term>,
}

impl Holdings {
    fn of(body: &str) -> Self {
        let mut terms = PassageTerms::default();
        TextAnalyzer.passage(PassageText { body, ..PassageText::default() }, &mut terms);
        Self {
            words: words(body),
            numbers: numbers(body).into_iter().map(|number| number.value).collect(),
            terms: terms.occurrences.into_iter().map(|(term, _)| term).collect(),
        }
    }

    fn holds(&self, fact: &Fact) -> bool {
        match &fact.key {
            Key::Phrases(phrases) => {
                let mut phrases = phrases.iter();
                // The space that ends one phrase may start the next.
                let after = |at: usize, phrase: &String| {
                    Some(at + self.words[at..].find(phrase)? + phrase.len() - 1)
                };
                phrases.try_fold(0, after).is_some()
            }
            Key::Number(value) => self.numbers.contains(value),
            Key::Identifier(term) => self.terms.contains(term),
        }
    }
}

/// Whether `text` holds the words of `phrase` in a row, whatever their case and punctuation.
pub fn holds_phrase(text: &str, phrase: &str) -> bool {
    phrase.contains(char::is_alphanumeric) && words(text).contains(&words(phrase))
}

/// The words in lower case, with one space before and after each.
pub(super) fn words(text: &str) -> String {
    let mut words = String::from(" ");
    let end_word = |words: &mut String| words.extend((!words.ends_with(' ')).then_some(' '));
    for c in text.chars() {
        if !c.is_alphanumeric() {
            end_word(&mut words);
        } else if is_unspaced(c) {
            end_word(&mut words);
            words.extend([c, ' ']);
        } else {
            words.extend(c.to_lowercase());
        }
    }
    end_word(&mut words);
    words
}
