//! Finds the definitions in source code, going by keywords and indentation. That is right for
//! conventionally formatted code in most languages, and a miss only moves a cut.

use super::Heading;
use crate::word_list::is_in;

const MODIFIERS: &str = "pub pub(crate) pub(super) export default async static public private \
    protected internal final abstract unsafe const extern \"C\" override virtual inline open sealed \
    data suspend local partial declare typedef";
const FUNCTIONS: &str = "fn def defp defmacro func function fun sub proc macro_rules!";
/// Definitions that hold others.
const CONTAINERS: &str = "class struct enum union trait impl interface module defmodule namespace \
    object mod protocol extension record type message service";
/// Words that may stand before a parenthesis without naming a function.
const STATEMENTS: &str = "if else elif for foreach while do switch match case catch try with return \
    throw raise new await yield assert import from using print echo";
/// Neighbouring definitions share a passage as long as they take fewer bytes than this together.
const SMALL: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Construct {
    Function,
    Container,
    /// Code between definitions.
    Other,
}

/// A heading for each definition, with the comments and attributes above it.
pub(super) fn definitions(text: &str) -> Vec<Heading> {
    let mut found = Vec::new();
    // The definitions around the current line, with their indentation.
    let mut open: Vec<(usize, Construct)> = Vec::new();
    let (mut at, mut preamble, mut after_blank) = (0, None, true);
    for line in text.split_inclusive('\n') {
        let (start, code) = (at, line.trim());
        at += line.len();
        if code.is_empty() {
            (preamble, after_blank) = (None, true);
            continue;
        }
        if is_preamble(code) {
            preamble.get_or_insert(start);
            continue;
        }
        let (start, stands_apart) =
            (preamble.take().unwrap_or(start), std::mem::take(&mut after_blank));
        let indent = line.len() - line.trim_start().len();
        let outer = open.partition_point(|&(other, _)| other < indent);
        // What a function defines inside itself stays with it.
        if open[..outer].last().is_some_and(|&(_, around)| around == Construct::Function) {
            continue;
        }
        let construct = construct(code, text[at..].trim_start().starts_with('{'));
        let ends_definition =
            stands_apart && outer < open.len() && code.starts_with(char::is_alphabetic);
        if construct != Construct::Other || (ends_definition && code != "end") {
            open.truncate(outer);
            open.extend((construct != Construct::Other).then_some((indent, construct)));
            let label = if construct == Construct::Other { "" } else { signature(code) };
            found.push(Heading { bytes: start..start, level: outer + 1, text: label.to_owned() });
        }
    }
    group(found, text.len())
}

/// Drops the headings of small definitions that can join the one before.
fn group(found: Vec<Heading>, length: usize) -> Vec<Heading> {
    let mut kept: Vec<Heading> = Vec::new();
    let mut found = found.into_iter().peekable();
    while let Some(mut heading) = found.next() {
        let end = found.peek().map_or(length, |next| next.bytes.start);
        let has_members = found.peek().is_some_and(|next| next.level > heading.level);
        let (start, level) = kept.last().map_or((0, 0), |last| (last.bytes.start, last.level));
        if kept.is_empty() || has_members || heading.level < level || end - start >= SMALL {
            // A bare `impl Store {` is all heading, so that it stays with its first member.
            if has_members && end - heading.bytes.start < SMALL {
                heading.bytes.end = end;
            }
            kept.push(heading);
        }
    }
    kept
}

fn is_preamble(code: &str) -> bool {
    ["//", "/*", "*", "#", "@", "--", "[", "template"].iter().any(|start| code.starts_with(start))
}

fn construct(code: &str, brace_follows: bool) -> Construct {
    let mut words = code.split_whitespace().skip_while(|word| is_in(MODIFIERS, word));
    let keyword = words.next().unwrap_or_default().split('<').next().unwrap_or_default();
    let is_named = words
        .next()
        .is_some_and(|name| name.starts_with(|c: char| c.is_alphabetic() || "_($".contains(c)));
    let opens_block = brace_follows || code.ends_with('{');
    if is_named && is_in(FUNCTIONS, keyword) {
        return Construct::Function;
    }
    // The C family has no keyword: `int main(void) {`, or `struct node *next(...)`.
    let is_c_function = code.split_once('(').is_some_and(|(head, _)| {
        let is_plain = |c: char| c.is_alphanumeric() || " \t_*&:<>[],~?$".contains(c);
        let continues = code.ends_with([',', '(']) && head.trim().contains(' ');
        (opens_block || continues)
            && !head.is_empty()
            && head.chars().all(is_plain)
            && !head.split_whitespace().any(|word| is_in(STATEMENTS, word))
    });
    let is_closure = !is_in(STATEMENTS, keyword) && code.ends_with("=> {");
    match is_named && is_in(CONTAINERS, keyword) && !code.ends_with(';') {
        true if keyword == "struct" && is_c_function && !code.starts_with("pub") => {
            Construct::Function
        }
        true => Construct::Container,
        false if is_c_function || is_closure => Construct::Function,
        false => Construct::Other,
    }
}

/// A definition's first line without its parameters.
fn signature(code: &str) -> &str {
    // Go's `func (s *Store) Get(` and Rust's `pub(crate)` have a parenthesis before the name.
    let is_parameters = |&(at, _): &(usize, &str)| !matches!(&code[..at], "func " | "pub");
    let end = code.match_indices(['(', '{']).find(is_parameters).map_or(code.len(), |(at, _)| at);
    code[..end].trim_end_matches([' ', ':', '='])
}
