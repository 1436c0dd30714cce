//! `plait ask`

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::ops::ControlFlow;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use clap::Args;
use plait::{Answer, AnswerOutcome, Caller, Index, Llm, Problem, Query};

use super::search::Retrieval;
use crate::arguments::Global;
use crate::hits::{self, FAINT, SOURCE};
use crate::llm::LlmFlags;
use crate::output::{self, Status, count, printable};

const ALARM: Style = AnsiColor::Red.on_default().bold();

#[derive(Args)]
pub struct Arguments {
    /// The question, as plain text
    #[arg(allow_hyphen_values = true)]
    question: String,
    #[command(flatten)]
    retrieval: Retrieval,
    #[command(flatten)]
    llm: LlmFlags,
}

impl Arguments {
    pub fn run(self, global: &Global) -> Result<Status> {
        let (index, indexing) = self.retrieval.corpus.open(global, None)?;
        let llm = index.llm(&self.llm.options())?;
        let (query, caller) = (self.retrieval.query(self.question), self.retrieval.who.caller());
        let answer = if global.json {
            let answer = index.ask(&query, &caller, llm.as_ref())?;
            output::json_line(&mut io::stdout(), &answer)?;
            answer
        } else {
            let out = &mut anstream::stdout().lock();
            let answer = stream(out, &index, &query, &caller, llm.as_ref())?;
            answer.warnings.iter().for_each(|warning| output::warning(warning));
            print_grounds(out, &answer)?;
            if query.explain {
                writeln!(out)?;
                hits::print(out, &query.text, &answer.search, true)?;
            }
            answer
        };
        Ok(indexing.max(Status::found(answer.outcome == AnswerOutcome::Answered)))
    }
}

/// Prints the answer's text as it comes. The model is stopped if nobody reads any more.
fn stream(
    out: &mut impl Write,
    index: &Index,
    query: &Query,
    caller: &Caller,
    llm: Option<&Llm>,
) -> Result<Answer> {
    let (mut printed, mut is_line_open) = (Ok(()), false);
    let answer = index.ask_streaming(query, caller, llm, |text| {
        is_line_open = !text.ends_with('\n');
        // A piece may end between the two halves of a Windows line end.
        let text = text.replace('\r', "");
        printed = write!(out, "{}", printable(&text)).and_then(|()| out.flush());
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    printed?;
    if is_line_open {
        writeln!(out)?;
    }
    Ok(answer?)
}

/// What stands below an answer: its sources, and all that the check found.
fn print_grounds(out: &mut impl Write, answer: &Answer) -> io::Result<()> {
    hits::print_missing(out, &answer.search)?;
    let passages = count(answer.search.hits.len(), "passage");
    let note = match (answer.outcome, answer.usage) {
        (AnswerOutcome::EmptyQuery, _) => "The question has no words to search for.".to_owned(),
        (AnswerOutcome::NoEvidence, _) => "The search delivered no evidence.".to_owned(),
        (AnswerOutcome::Declined, _) => format!("The model found no answer in {passages}."),
        (AnswerOutcome::Answered, None) => {
            "Quoted from the sources. --llm URL has a model write an answer.".to_owned()
        }
        (AnswerOutcome::Answered, Some(usage)) => {
            format!("Written by a model from {passages}: {}.", output::tokens(usage))
        }
    };

    writeln!(out)?;
    let sources = answer.citations.iter().filter_map(|citation| {
        let source = citation.source.as_ref()?;
        Some((citation.number, source.lines, source.page, &source.document, &source.id))
    });
    for (number, lines, page, document, id) in sources.collect::<BTreeSet<_>>() {
        let source = hits::source(document, lines, page);
        writeln!(out, "[{number}] {SOURCE}{source}{SOURCE:#}  {FAINT}{}{FAINT:#}", printable(id))?;
    }
    for citation in answer.citations.iter().filter(|citation| !citation.supported) {
        let label = format!("[{}] is unsupported", citation.number);
        print_finding(out, &label, &citation.problems, &citation.claim)?;
    }
    for uncited in &answer.uncited {
        print_finding(out, "No citation", &uncited.problems, &uncited.claim)?;
    }
    writeln!(out, "{FAINT}{note}{FAINT:#}")
}

fn print_finding(
    out: &mut impl Write,
    label: &str,
    problems: &[Problem],
    claim: &str,
) -> io::Result<()> {
    let problems: String = problems.iter().map(|problem| format!("; {problem}")).collect();
    let problems = problems.replacen(';', ":", 1);
    writeln!(out, "{ALARM}{label}{ALARM:#}{}", printable(&problems))?;
    writeln!(out, "{}", textwrap::indent(&printable(claim), "    "))
}
