//! A response as a person reads it.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use plait::{Because, Hit, Loss, Outcome, Response, Route, StageTrace};
use serde::Serialize;

use crate::excerpt;
use crate::output::{count, printable};

pub const SOURCE: Style = AnsiColor::Cyan.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

const INDENT: &str = "   ";
const MAX_WIDTH: usize = 100;
/// How many of a stage's candidates `--explain` lists. `--json` has them all.
const TRACED: usize = 10;

/// With `whole`, passages are shown in full rather than around their matches.
pub fn print(
    out: &mut impl Write,
    query: &str,
    response: &Response,
    whole: bool,
) -> io::Result<()> {
    print_missing(out, response)?;
    match (response.outcome, response.near_misses.is_empty(), response.route) {
        (Outcome::Evidence, ..) => {}
        (Outcome::EmptyQuery, ..) => writeln!(out, "The query has no words to search for.")?,
        (_, true, _) => writeln!(out, "{STRONG}No evidence.{STRONG:#}")?,
        (.., Route::Lookup) => writeln!(out, "{STRONG}No evidence.{STRONG:#} These look alike:\n")?,
        _ => writeln!(out, "{STRONG}No evidence.{STRONG:#} These came nearest:\n")?,
    }
    let listed = response.hits.iter().chain(&response.near_misses);
    for (number, hit) in (response.settings.offset + 1..).zip(listed) {
        print_hit(out, number, hit, query, whole)?;
    }
    for left_out in &response.left_out {
        let (by, document) = (printable(&left_out.required_by), printable(&left_out.document));
        let flag = if left_out.why == Loss::OverBudget { "--max-tokens" } else { "-k" };
        writeln!(out, "{by} requires {STRONG}{document}{STRONG:#}, which {flag} left out.")?;
    }
    if let Some(trace) = &response.trace {
        let (route, confidence) = (name(response.route), response.confidence);
        let milliseconds = response.timings_ms.total;
        writeln!(out, "route {route}, confidence {confidence:.2}, {milliseconds:.1} ms")?;
        trace.iter().try_for_each(|stage| print_stage(out, stage))?;
    }
    Ok(())
}

pub fn print_missing(out: &mut impl Write, response: &Response) -> io::Result<()> {
    response.missing_identifiers.iter().try_for_each(|identifier| {
        writeln!(out, "{STRONG}{}{STRONG:#} is in no document.", printable(identifier))
    })
}

fn print_hit(
    out: &mut impl Write,
    number: usize,
    hit: &Hit,
    query: &str,
    whole: bool,
) -> io::Result<()> {
    let place = hit.title.iter().map(String::as_str).chain(hit.heading.lines().next());
    let place = place.collect::<Vec<_>>().join(" > ");
    let gap = if place.is_empty() { "" } else { "  " };
    let source = source(&hit.document, hit.lines, hit.page);
    writeln!(
        out,
        "{number}. {SOURCE}{source}{SOURCE:#}{gap}{STRONG}{}{STRONG:#}",
        printable(&place)
    )?;

    let text = printable(&hit.text);
    if whole {
        writeln!(out, "{}", textwrap::indent(&excerpt::whole(&text, query), INDENT))?;
    } else {
        let layout = textwrap::Options::new(textwrap::termwidth().min(MAX_WIDTH));
        let layout = layout.initial_indent(INDENT).subsequent_indent(INDENT);
        let layout = layout.word_splitter(textwrap::WordSplitter::NoHyphenation);
        let body = if place.is_empty() { &text } else { excerpt::without_heading(&text) };
        writeln!(out, "{}", textwrap::fill(&excerpt::snippet(body, query), layout))?;
    }

    let ranks =
        [("exact", hit.ranks.exact), ("lexical", hit.ranks.lexical), ("dense", hit.ranks.dense)];
    let mut notes: Vec<String> = ranks
        .into_iter()
        .filter_map(|(branch, rank)| Some(format!("{branch} #{}", rank?)))
        .collect();
    notes.extend(hit.because.as_ref().map(|because| match because {
        Because::Identifier { name } => format!("holds {name}"),
        Because::Named { by, name } => format!("{by} names {name}"),
        Because::Required { by } => format!("required by {by}"),
        Because::Preferred { over } => format!("preferred over {over}"),
    }));
    notes.extend(
        hit.duplicates
            .iter()
            .map(|copy| format!("also at {}", self::source(&copy.document, copy.lines, None))),
    );
    notes.push(hit.id.clone());
    writeln!(out, "{INDENT}{FAINT}{}{FAINT:#}\n", printable(&notes.join(" · ")))
}

/// Where a passage stands, as an editor or a PDF viewer would find it.
pub fn source(document: &str, [first, last]: [u32; 2], page: Option<u32>) -> String {
    let document = printable(document);
    match page {
        Some(page) => format!("{document}, page {page}"),
        None if first == last => format!("{document}:{first}"),
        None => format!("{document}:{first}-{last}"),
    }
}

fn print_stage(out: &mut impl Write, trace: &StageTrace) -> io::Result<()> {
    let mut summary = count(trace.candidates.len(), "candidate");
    let mut losses: Vec<String> = trace.dropped.iter().map(|dropped| name(dropped.why)).collect();
    losses.sort();
    for same in losses.chunk_by(PartialEq::eq) {
        summary += &format!(", {} {}", same.len(), same[0].replace('_', " "));
    }
    writeln!(out, "\n{STRONG}{}{STRONG:#}  {FAINT}{summary}{FAINT:#}", name(trace.stage))?;
    for (rank, traced) in (1..).zip(trace.candidates.iter().take(TRACED)) {
        let id = traced.passage.to_string();
        writeln!(out, "{rank:>4}  {:>8.4}  {}", traced.score, printable(&id))?;
    }
    Ok(())
}

/// The name that a variant has in JSON.
pub fn name(variant: impl Serialize) -> String {
    let value = serde_json::to_value(variant).unwrap_or_default();
    value.as_str().unwrap_or_default().to_owned()
}
