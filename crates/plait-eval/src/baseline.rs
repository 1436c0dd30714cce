//! Checks a report against an earlier one.

use std::path::Path;

use serde_json::Value;

use crate::source::Source;
use crate::{Error, Report, Result};

/// An earlier report, as JSON.
#[derive(Clone, Debug)]
pub struct Baseline {
    path: String,
    report: Value,
}

impl Baseline {
    /// Reads what `plait eval --json` printed.
    pub fn read(path: &Path) -> Result<Self> {
        let source = Source::read(path)?;
        let not_a_report = |line| {
            source.place(line).problem("this is not a report; save one with `plait eval --json`")
        };
        let report: Value =
            serde_json::from_str(&source.text).map_err(|error| not_a_report(error.line()))?;
        if !report["variants"].is_array() {
            return Err(not_a_report(1).into());
        }
        Ok(Self { path: source.hash.path, report })
    }

    /// Each forbidden hit in `report`, and each figure that is worse than the baseline's by more
    /// than `tolerance`.
    pub fn failures(&self, report: &Report, tolerance: f64) -> Result<Vec<String>> {
        if !(0.0..=1.0).contains(&tolerance) {
            let advice = format!("the tolerance is {tolerance}; give a number from 0 to 1");
            return Err(Error::Invalid(advice));
        }
        if self.report["data"]["hash"] != report.data.hash {
            return Err(self.mismatch("was made from other questions or judgments"));
        }
        let mut failures = forbidden_hits(report);
        let measured = |name: &str| {
            let variant = report.variants.iter().find(|variant| variant.name == name);
            variant.map(|variant| figures(&serde_json::json!(variant.overall)))
        };
        for variant in self.report["variants"].as_array().into_iter().flatten() {
            let name = variant["name"].as_str().unwrap_or_default();
            let before = || figures(&variant["overall"]);
            let now = measured(name).ok_or_else(|| {
                self.mismatch(&format!("has {name}, which was not evaluated now"))
            })?;
            failures.extend(self.losses(name, before(), &now, tolerance)?);

            // Each variant sets its own mode, so none of them feels a new one in plait.toml.
            if self.report["setup"]["in_use"] == name
                && let Some(successor) = report.setup.in_use.filter(|&now| now != name)
            {
                let now = measured(successor).ok_or_else(|| {
                    Error::Invalid(format!(
                        "searches now run {successor} in place of {name}; add it to --variants"
                    ))
                })?;
                let label = format!("{successor}, in place of {name}");
                failures.extend(self.losses(&label, before(), &now, tolerance)?);
            }
        }
        let now = answer_figures(&serde_json::json!(report.answers));
        let before = answer_figures(&self.report["answers"]);
        failures.extend(self.losses("answers", before, &now, tolerance)?);
        Ok(failures)
    }

    fn losses(
        &self,
        name: &str,
        before: Vec<Figure>,
        now: &[Figure],
        tolerance: f64,
    ) -> Result<Vec<String>> {
        let mut losses = Vec::new();
        for (figure, sign, before) in before {
            let Some(&(_, _, now)) = now.iter().find(|(known, ..)| *known == figure) else {
                return Err(self.mismatch(&format!("has {figure}, which was not measured now")));
            };
            if sign * (before - now) > tolerance {
                losses.push(format!("{name}: {figure} went from {before:.4} to {now:.4}"));
            }
        }
        Ok(losses)
    }

    fn mismatch(&self, difference: &str) -> Error {
        Error::Invalid(format!(
            "the baseline {} {difference}; repeat the command that made it, or save a new one \
             with --json",
            self.path
        ))
    }
}

fn forbidden_hits(report: &Report) -> Vec<String> {
    let mut hits = Vec::new();
    for asked in &report.questions {
        for (variant, result) in report.variants.iter().zip(&asked.results) {
            let (place, name) = (&asked.question.place, &variant.name);
            let message = |document| format!("{place}: {name} showed the forbidden {document:?}");
            hits.extend(result.forbidden_hits.iter().map(message));
        }
    }
    hits
}

/// A guarded figure's name, 1 or -1 for the way that is better, and its value.
type Figure = (String, f64, f64);

fn figures(summary: &Value) -> Vec<Figure> {
    let metrics = summary["metrics"].as_object().into_iter().flatten();
    let metrics = metrics.map(|(name, value)| (name.as_str(), value.as_f64()));
    let complete = ("the share of complete answers", summary["complete"].as_f64());
    with_refusals(metrics.chain([complete]), &summary["refusals"])
}

fn answer_figures(answers: &Value) -> Vec<Figure> {
    let shares = [
        ("the share of correct answers", "correct"),
        ("the share of supported answers", "supported_answers"),
    ];
    let shares = shares.map(|(name, key)| (name, share(&answers[key], "count", "of")));
    with_refusals(shares.into_iter(), &answers["refusals"])
}

/// Those that were measured of `gains`, where more is better, and of the shares of refusals.
fn with_refusals<'a>(
    gains: impl Iterator<Item = (&'a str, Option<f64>)>,
    refusals: &Value,
) -> Vec<Figure> {
    let figures = gains.map(|(name, value)| (name, 1.0, value)).chain([
        ("the share of right refusals", 1.0, share(refusals, "right", "unanswerable")),
        ("the share of wrong refusals", -1.0, share(refusals, "wrong", "answerable")),
    ]);
    figures.filter_map(|(name, sign, value)| Some((name.to_owned(), sign, value?))).collect()
}

fn share(counts: &Value, part: &str, whole: &str) -> Option<f64> {
    Some(counts[part].as_f64()? / counts[whole].as_f64().filter(|&whole| whole > 0.0)?)
}
