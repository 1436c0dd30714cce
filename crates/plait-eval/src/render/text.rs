//! Reports for a terminal.

use super::table::{Table, printable};
use crate::Report;
use crate::branches::FoundBy;
use crate::funnel::Fate;
use crate::report::{Data, Latency, Refusals, VariantReport};
use crate::tune::{Trial, Tuning};

/// How many losses are named. The JSON and the HTML page hold all.
const NAMED_LOSSES: usize = 8;
/// How many characters of a question or an id are shown.
const CLIP: usize = 48;

/// An evaluation as tables, with a column for each variant.
pub fn report(report: &Report) -> String {
    let mut text = heading(&report.data, report.index.as_ref());
    if report.setup.ignore_identical_ids {
        text += "A document with the question's own id is left out.\n";
    }
    let tables = [quality, classes, funnel, latency, sweep, losses, comparisons];
    text.extend(tables.map(|table| table(report).to_string()));
    if !report.found_by.is_empty() {
        let count = |by| report.found_by.get(&by).copied().unwrap_or(0);
        text += &format!(
            "\nEvidence within the depth of both branches: {}, lexical alone: {}, dense alone: {}, \
             neither: {}.",
            count(FoundBy::Both),
            count(FoundBy::Lexical),
            count(FoundBy::Dense),
            count(FoundBy::Neither)
        );
    }
    text += &format!("\n{}\n", printable(&report.recommendation.reason));
    text.extend(report.answers.as_ref().map(super::answers::section));
    text
}

fn heading(data: &Data, index: Option<&plait::Info>) -> String {
    let Data { name, questions, hash, seed, .. } = data;
    let sample = data.sample.map_or(String::new(), |_| format!(" (a sample, seed {seed})"));
    let model = index.map_or(String::new(), |index| format!(", model {}", model_name(index)));
    let labelled = Some(data.model_labelled).filter(|&count| count > 0);
    let labelled = labelled.map_or(String::new(), |count| format!(", {count} model-labelled"));
    printable(&format!("{name}: {questions} questions{sample}{labelled}, data {hash:.12}{model}"))
        + "\n"
}

fn model_name(index: &plait::Info) -> &str {
    index.model.as_ref().map_or("none", |model| &model.name)
}

/// A table with a column for each variant.
struct ByVariant<'a>(Table, &'a [VariantReport]);

impl<'a> ByVariant<'a> {
    fn new(label: &str, report: &'a Report) -> Self {
        Self(Table::new(label, report.variants.iter().map(|v| &v.name)), &report.variants)
    }

    fn row(&mut self, label: &str, cell: impl Fn(&VariantReport) -> Option<String>) {
        self.0.row(label, self.1.iter().map(cell));
    }
}

fn quality(report: &Report) -> Table {
    let mut table = ByVariant::new("", report);
    for (at, metric) in report.setup.metrics.iter().enumerate() {
        table.row(&metric.to_string(), |v| v.overall.metrics.get(metric).map(score));
        if at == 0 {
            table.row(
                "  95% interval",
                |VariantReport { interval: [low, high], overall, .. }| {
                    overall.metrics.get(metric).map(|_| format!("{low:.3}-{high:.3}"))
                },
            );
        }
    }
    table.row("complete answers", |v| v.overall.complete.map(percent));
    table.row("right refusals", |v| right_refusals(v.overall.refusals?));
    table.row("wrong refusals", |v| wrong_refusals(v.overall.refusals?));
    let forbids = report.questions.iter().any(|asked| !asked.question.forbidden.is_empty());
    table.row("forbidden hits", |v| forbids.then(|| v.overall.forbidden_hits.to_string()));
    table.row(&format!("unjudged@{}", report.setup.k), |v| v.overall.unjudged.map(percent));
    table.row("worse than a branch", |v| {
        let count = v.worse_than_a_branch.len();
        (count > 0).then(|| count.to_string())
    });
    table.row("tokens delivered", |v| v.overall.tokens.map(|tokens| format!("{tokens:.0}")));
    table.0
}

fn classes(report: &Report) -> Table {
    let mut table = ByVariant::new("by class", report);
    let classes = &report.variants[0].by_class;
    if classes.values().filter(|summary| !summary.metrics.is_empty()).count() < 2 {
        return table.0;
    }
    // The default metrics are too many to repeat for each class, but a few chosen ones are not.
    let metrics = &report.setup.metrics;
    for metric in &metrics[..if metrics.len() <= 4 { metrics.len() } else { 1 }] {
        for (class, summary) in classes {
            let label = format!("{metric} {} ({})", clip(class), summary.questions);
            table.row(&label, |v| v.by_class[class].metrics.get(metric).map(score));
        }
    }
    table.0
}

fn funnel(report: &Report) -> Table {
    let mut table = ByVariant::new(&format!("evidence at k={}", report.setup.k), report);
    for fate in Fate::ALL {
        table.row(fate.label(), |v| v.funnel.get(&fate).map(usize::to_string));
    }
    table.0
}

fn latency(report: &Report) -> Table {
    let mut table = ByVariant::new("ms, p50/p95", report);
    for stage in Latency::STAGES {
        table.row(stage, |v| {
            v.latency_ms.get(stage).map(|Latency { p50, p95 }| format!("{p50:.2}/{p95:.2}"))
        });
    }
    table.0
}

fn sweep(report: &Report) -> Table {
    let points = || report.sweep.iter();
    let mut table = Table::new("depth", points().map(|point| point.depth));
    table.row("lexical recall", points().map(|point| Some(score(&point.lexical))));
    if !report.found_by.is_empty() {
        table.row("dense recall", points().map(|point| Some(score(&point.dense))));
        table.row("recall of both", points().map(|point| Some(score(&point.either))));
        let label = format!("fused {}", report.setup.metrics[0]);
        table.row(&label, points().map(|point| Some(score(&point.fused))));
    }
    table
}

/// The earliest losses of the largest pipeline.
fn losses(report: &Report) -> Table {
    let at = report.variants.iter().rposition(|variant| variant.settings.is_some()).unwrap_or(0);
    let mut lost = Vec::new();
    for asked in &report.questions {
        let result = &asked.results[at];
        let fates = result.delivery.iter().flat_map(|delivery| &delivery.fates);
        for ((fate, rank), judgment) in fates.zip(&result.ranks).zip(&asked.question.judgments) {
            let fate = fate.filter(|&fate| fate != Fate::Delivered);
            lost.extend(fate.map(|fate| (fate, rank, asked.question, judgment)));
        }
    }
    lost.sort_by_key(|&(fate, ..)| fate);
    let (name, named) = (&report.variants[at].name, lost.len().min(NAMED_LOSSES));
    let label = format!("lost by {name} ({named} of {})", lost.len());
    let mut table = Table::new(&label, ["evidence", "question"]).of_words();
    for (fate, rank, question, judgment) in &lost[..named] {
        let rank = rank.map_or(String::new(), |rank| format!(", rank {rank}"));
        let cells = [&judgment.document, &question.text].map(|text| Some(clip(text)));
        table.row(&format!("{}{rank}", fate.label()), cells);
    }
    table
}

fn comparisons(report: &Report) -> Table {
    let best = &report.recommendation.best;
    let label = format!("{best} over");
    let metric = report.setup.metrics[0].to_string();
    let mut table = Table::new(&label, [&metric, "interval", "p", "wins", "ties", "losses"]);
    for pair in report.comparisons.iter().filter(|pair| pair.better == *best) {
        let [low, high] = pair.interval;
        let figures = [
            format!("{:+.3}", pair.difference),
            format!("{low:+.3} to {high:+.3}"),
            p_value(pair.p) + if pair.significant { " *" } else { "  " },
        ];
        let counts = [pair.wins, pair.ties, pair.losses].map(|count| count.to_string());
        table.row(&pair.worse, figures.into_iter().chain(counts).map(Some));
    }
    table
}

/// What tuning chose, and what the questions that it did not see say about that.
pub fn tuning(tuning: &Tuning) -> String {
    let Tuning { current, tuned, metric, comparison, trials, .. } = tuning;
    let mut table = Table::new("", ["current", "tuned"]);
    let mut row = |label: &str, cell: fn(&Trial) -> Option<String>| {
        table.row(label, [current, tuned].map(cell));
    };
    let (seen, unseen) = (tuned.tuning.questions, tuned.held_out.questions);
    row(&format!("{metric}, tuning half ({seen})"), |t| Some(score(&t.tuning.score)));
    row(&format!("{metric}, held out ({unseen})"), |t| Some(score(&t.held_out.score)));
    row("right refusals, held out", |t| right_refusals(t.held_out.refusals));
    row("wrong refusals, held out", |t| wrong_refusals(t.held_out.refusals));

    let changes = tuning.changes();
    let mut verdict = format!("Of {trials} settings tried, ");
    if changes.is_empty() {
        verdict += "none does better than the current ones.\n";
    } else {
        verdict += "these do best on the tuning half:\n\n";
        verdict.extend(changes.iter().map(|(key, value)| format!("    {key} = {value}\n")));
        let gain = tuned.held_out.score - current.held_out.score;
        let judged = match comparison.significant {
            true if gain > 0.0 => "a significant gain",
            true => "a significant loss",
            false => "which could be chance",
        };
        let p = p_value(comparison.p);
        verdict += &format!("\nHeld out, {metric} changes by {gain:+.3}, {judged} (p {p}).\n");
        if !tuning.holds_up() {
            verdict += "They do worse there, so the current settings stay.\n";
        }
    }
    format!("{}{table}\n{verdict}", heading(&tuning.data, Some(&tuning.index)))
}

pub(super) fn right_refusals(refusals: Refusals) -> Option<String> {
    count_of(refusals.right, refusals.unanswerable)
}

pub(super) fn wrong_refusals(refusals: Refusals) -> Option<String> {
    count_of(refusals.wrong, refusals.answerable)
}

pub(super) fn count_of(part: usize, whole: usize) -> Option<String> {
    (whole > 0).then(|| format!("{part}/{whole}"))
}

fn score(value: &f64) -> String {
    format!("{value:.4}")
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

fn p_value(p: f64) -> String {
    if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") }
}

fn clip(text: &str) -> String {
    text.chars().take(CLIP).chain(text.chars().nth(CLIP).map(|_| '…')).collect()
}
