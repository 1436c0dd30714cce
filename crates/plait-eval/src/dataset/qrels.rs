//! Judgment tables: TREC's four columns, or BEIR's three under a header.

use crate::question::Judgment;
use crate::source::Source;
use crate::{Place, Result};

const QUESTION: &[&str] = &["queryid", "qid", "query", "question", "questionid", "topic"];
const DOCUMENT: &[&str] = &["corpusid", "docid", "documentid", "document", "docno", "pid"];
const GRADE: &[&str] = &["score", "relevance", "rel", "grade", "label"];
/// A header may stand under this many lines of titles.
const MAX_TITLE_LINES: usize = 10;

/// Each judgment, with its question's id.
pub(super) fn read(source: &Source) -> Result<Vec<(String, Judgment)>> {
    let header = source.lines().take(MAX_TITLE_LINES + 1).find_map(Header::parse);
    let rows = source.lines().filter(|(_, line)| !line.starts_with('#'));
    let Some(header) = header else {
        return rows.map(|(number, line)| bare_row(line, source.place(number))).collect();
    };
    rows.filter(|&(number, _)| number > header.line)
        .map(|(number, line)| (split(line, header.separator), source.place(number)))
        .filter(|(cells, _)| cells.iter().any(|cell| !cell.is_empty()))
        .map(|(cells, place)| {
            if cells.iter().skip(header.width).any(|cell| !cell.is_empty()) {
                let advice = "this row has more cells than the header; quote a cell that holds \
                              the separator";
                return Err(place.problem(advice).into());
            }
            row(header.columns.map(|at| cells.get(at).map_or("", String::as_str)), place)
        })
        .collect()
}

struct Header {
    line: usize,
    separator: char,
    width: usize,
    /// Where the question, the document and the grade are.
    columns: [usize; 3],
}

impl Header {
    fn parse((line, text): (usize, &str)) -> Option<Self> {
        ['\t', ',', ';', ' '].into_iter().find_map(|separator| {
            let simplify = |name: &String| name.to_lowercase().replace(['-', '_', ' '], "");
            let names: Vec<_> = split(text, separator).iter().map(simplify).collect();
            let find = |known: &[&str]| names.iter().position(|name| known.contains(&&**name));
            let columns = [find(QUESTION)?, find(DOCUMENT)?, find(GRADE)?];
            Some(Self { line, separator, width: names.len(), columns })
        })
    }
}

pub(super) fn split(line: &str, separator: char) -> Vec<String> {
    // A CSV reader is costly to set up, and only quotes need one.
    if !line.contains('"') {
        return line.split(separator).map(|cell| cell.trim().to_owned()).collect();
    }
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).delimiter(separator as u8).trim(csv::Trim::All);
    let record = reader.from_reader(line.as_bytes()).into_records().flatten().next();
    record.iter().flatten().map(str::to_owned).collect()
}

fn bare_row(line: &str, place: Place) -> Result<(String, Judgment)> {
    // trec_eval splits at any white space. Only tabs can set apart an id that holds a space.
    let mut cells: Vec<_> = line.split_whitespace().collect();
    if !matches!(cells[..], [_, "0" | "Q0", _, _]) && line.trim().matches('\t').count() >= 2 {
        cells = line.trim().split('\t').map(str::trim).collect();
    }
    match cells[..] {
        [question, document, grade] | [question, _, document, grade] => {
            row([question, document, grade], place)
        }
        _ => {
            let advice = "this is not a judgment; write `QUESTION 0 DOCUMENT GRADE`, or three \
                          columns under the header `query-id`, `corpus-id`, `score`";
            Err(place.problem(advice).into())
        }
    }
}

fn row([question, document, grade]: [&str; 3], place: Place) -> Result<(String, Judgment)> {
    if question.is_empty() || document.is_empty() {
        let advice = "a judgment needs a question and a document; fill in both";
        return Err(place.problem(advice).into());
    }
    // Spreadsheets write 2 as 2.0, 2,0 or 2E+00.
    let number = grade.replace(',', ".").parse::<f64>().ok();
    let Some(grade) = number.filter(|&n| f64::from(n as i32) == n).map(|n| n as i32) else {
        let message = format!("the grade is {grade:?}; write a whole number, such as 0 or 1");
        return Err(place.problem(message).into());
    };
    Ok((question.to_owned(), Judgment { document: document.to_owned(), part: None, grade, place }))
}
