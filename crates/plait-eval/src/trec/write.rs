//! Writing a run so that its order survives any reader.

use std::borrow::Cow;
use std::io::{self, Write};

/// An id as a run spells it: with white space percent-encoded.
pub fn encode_id(id: &str) -> Cow<'_, str> {
    if !id.contains(char::is_whitespace) {
        return id.into();
    }
    let mut encoded = String::new();
    for c in id.chars() {
        if c.is_whitespace() {
            encoded.extend(c.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            encoded.push(c);
        }
    }
    encoded.into()
}

/// Writes one question's documents in the given order, with strictly falling scores.
pub fn write_ranking<'a>(
    out: &mut impl Write,
    question: &str,
    tag: &str,
    ranking: impl IntoIterator<Item = (&'a str, f64)>,
) -> io::Result<()> {
    write_within(out, question, tag, ranking, f64::INFINITY)
}

/// The same, but no score is lowered by `limit` or more.
pub(super) fn write_within<'a>(
    out: &mut impl Write,
    question: &str,
    tag: &str,
    ranking: impl IntoIterator<Item = (&'a str, f64)>,
    limit: f64,
) -> io::Result<()> {
    let (question, tag) = (encode_id(question), encode_id(tag));
    let mut previous = f64::INFINITY;
    for (rank, (document, score)) in (1..).zip(ranking) {
        previous = falling(score, previous, limit);
        writeln!(out, "{question} Q0 {} {rank} {previous} {tag}", encode_id(document))?;
    }
    Ok(())
}

fn falling(score: f64, previous: f64, limit: f64) -> f64 {
    // Around zero, neighbouring floats would take dozens of digits to print.
    const LEAST_STEP: f64 = 1e-12;
    // trec_eval compares scores in single precision, so they must differ there.
    if (score as f32) < previous as f32 {
        return score;
    }
    let lowered = f64::from((previous as f32).next_down()).min(previous - LEAST_STEP);
    if score - lowered < limit { lowered } else { score.min(previous.next_down()) }
}
