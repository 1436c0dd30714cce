//! What the topics share.

use plait_core::analysis::{Analyzer, OCCURRENCE, PassageTerms, Term};
use plait_core::document::PassageText;
use plait_text::TextAnalyzer;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn terms(body: &str) -> PassageTerms {
    let mut terms = PassageTerms::default();
    TextAnalyzer.passage(PassageText { body, ..PassageText::default() }, &mut terms);
    terms
}

/// How often a passage holds any of `forms`.
pub fn frequency(passage: &PassageTerms, forms: &[Term]) -> f32 {
    let held = passage.occurrences.iter().filter(|(term, _)| forms.contains(term));
    held.map(|&(_, strength)| f32::from(strength) / f32::from(OCCURRENCE)).sum()
}

/// The passages that match `query`, by BM25. Of equal ones, the last comes first.
pub fn ranked<'a>(query: &str, passages: &[&'a str]) -> Vec<&'a str> {
    let indexed: Vec<PassageTerms> = passages.iter().map(|body| terms(body)).collect();
    let count = passages.len() as f32;
    let mean_length = indexed.iter().map(|passage| f32::from(passage.length)).sum::<f32>() / count;
    let mut scores = vec![0.0; passages.len()];
    for term in TextAnalyzer.query(query).terms {
        let holders = indexed.iter().filter(|p| frequency(p, &term.forms) > 0.0).count() as f32;
        let idf = (1.0 + (count - holders + 0.5) / (holders + 0.5)).ln();
        for (score, passage) in scores.iter_mut().zip(&indexed) {
            let tf = frequency(passage, &term.forms);
            let saturation = 1.2 * (0.25 + 0.75 * f32::from(passage.length) / mean_length);
            *score += term.weight * idf * tf / (tf + saturation);
        }
    }
    let mut order: Vec<usize> = (0..passages.len()).filter(|&index| scores[index] > 0.0).collect();
    order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    order.into_iter().rev().map(|index| passages[index]).collect()
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Markup, punctuation, several scripts and arbitrary characters, in any order.
pub fn awkward_text() -> impl Strategy<Value = String> {
    const PIECES: &str = "\n¦\n\n¦ ¦ ¦. ¦# ¦\n## ¦\n```\n¦\n===\n¦\n| a | b |\n|-|-|\n¦| 1 | 2 |\n¦\
        \n- ¦> ¦word¦Two words¦ der und ¦AUTH¦417¦-¦_¦.¦,¦::¦++¦#¦/¦v¦é¦\u{301}¦\u{ad}¦İ¦ß¦ﬁ¦密码¦。¦\
        ﾊﾟ¦ป่า¦الكِتاب¦हिन्दी¦Ａ¦１¦－¦–¦\u{a0}¦🙂";
    let known = prop::sample::select(PIECES.split('¦').collect::<Vec<_>>()).prop_map(String::from);
    let piece = prop_oneof![9 => known, 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..120).prop_map(|pieces| pieces.concat())
}
