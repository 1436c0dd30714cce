//! Reads rows of cells. With an id and a text column, each row is a record. Any other table is one
//! document.

mod delimited;
mod header;
mod workbook;

use std::path::Path;

use self::delimited::DelimitedRows;
use self::header::Header;
pub(super) use self::workbook::workbook;
use super::access::near_miss;
use super::convert::Writer;
use super::decode::within_limit;
use super::error::{Problem, ReadError};
use super::options::Role;
use super::{Columns, Contents, ReadOptions, Stream};

/// The header is looked for in this many rows.
const HEAD_ROWS: usize = 50;
pub(super) const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];

/// A row that is not blank.
struct Row {
    /// From 1.
    line: u64,
    /// Without outer white space.
    cells: Result<Vec<String>, Problem>,
}

impl Row {
    fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells.as_deref().unwrap_or_default().iter().map(String::as_str)
    }

    fn filled(&self) -> usize {
        self.names().filter(|cell| !cell.is_empty()).count()
    }
}

/// A table whose first rows have been read.
struct Table<R> {
    head: Vec<Row>,
    rest: R,
    /// Which row of `head` names an id and a text column.
    header: Option<usize>,
}

impl<R: Iterator<Item = Row> + Send + 'static> Table<R> {
    fn new(mut rest: R, columns: &Columns) -> Self {
        let head: Vec<Row> = rest.by_ref().take(HEAD_ROWS).collect();
        let header = head.iter().position(|row| columns.are_among(row.names()));
        Self { head, rest, header }
    }

    /// The records under the row `header`.
    fn records(self, header: usize, columns: &Columns) -> Stream {
        let mut names = Header::new(self.head[header].names(), columns);
        let rows = self.head.into_iter().skip(header + 1).chain(self.rest);
        Box::new(rows.filter_map(move |Row { line, cells }| {
            let record = cells.map_err(ReadError::from).and_then(|cells| names.record(cells, line));
            record.map_err(|error| error.at_line(line)).transpose()
        }))
    }

    /// Writes a table that holds no records. Gives a warning if it may have been meant to.
    fn write(self, writer: &mut Writer, columns: &Columns) -> Result<Option<String>, Problem> {
        // Titles are narrower than the table, and a header may leave its corner empty.
        let widest = self.head.iter().map(Row::filled).max().unwrap_or_default();
        let least = widest - usize::from(widest > 3);
        let header = self.head.iter().position(|row| row.filled() >= least).unwrap_or_default();
        let mut warning = None;
        let mut size = 0;
        for (index, row) in self.head.into_iter().chain(self.rest).enumerate() {
            let in_row = |cause| Problem::InRow { line: row.line, cause: Box::new(cause) };
            let cells = row.cells.map_err(in_row)?;
            let has = |role| cells.iter().any(|name| columns.role(name) == Some(role));
            let may_be_header = index <= header || has(Role::Id) || has(Role::Text);
            // Should the separator be another, an access column must still be seen.
            let mut names = cells.iter().flat_map(|cell| cell.split(SEPARATORS));
            if may_be_header && let Some(name) = names.find(|name| near_miss(name).is_some()) {
                return Err(Problem::StrayAccess(name.to_owned()));
            }
            if index == header {
                let names = || format!("its columns ({})", cells.join(", "));
                if columns.are_named() {
                    return Err(Problem::NoRecords(names()));
                }
                warning = (has(Role::Id) || has(Role::Text)).then(|| {
                    format!("it is read as one document, as {}", Problem::NoRecords(names()))
                });
                writer.start_table();
            }
            size += cells.iter().map(|cell| cell.len() + 1).sum::<usize>();
            within_limit(size)?;
            for cell in cells {
                writer.text(&cell);
                writer.end_cell();
            }
            writer.end_row();
        }
        writer.end_table();
        Ok(warning)
    }
}

/// Reads CSV or TSV.
pub(super) fn delimited(
    path: &Path,
    usual: u8,
    options: &ReadOptions,
) -> Result<Contents, Problem> {
    let table = best_reading(path, usual, options)?;
    if let Some(header) = table.header {
        return Ok(Contents::Many(table.records(header, &options.columns)));
    }
    let mut writer = Writer::default();
    let warning = table.write(&mut writer, &options.columns)?;
    writer.finish(warning)
}

/// Whether the records of a CSV or TSV file have an access column.
pub(super) fn delimited_restricts(
    path: &Path,
    usual: u8,
    options: &ReadOptions,
) -> Result<bool, Problem> {
    let Table { head, header, .. } = best_reading(path, usual, options)?;
    Ok(header.is_some_and(|header| head[header].names().any(|name| near_miss(name).is_some())))
}

/// Opens the file with the separator that gives records, or else the most rows of equal width.
fn best_reading(
    path: &Path,
    usual: u8,
    options: &ReadOptions,
) -> Result<Table<DelimitedRows>, Problem> {
    let open = |separator| {
        DelimitedRows::open(path, separator, options).map(|rows| Table::new(rows, &options.columns))
    };
    let merit = |table: &Table<_>| {
        let widths = || table.head.iter().map(|row| row.names().count()).filter(|&width| width > 1);
        let evenness = widths().map(|width| (widths().filter(|&it| it == width).count(), width));
        (table.header.is_some(), evenness.max())
    };
    let mut best = open(usual)?;
    for separator in SEPARATORS.map(|c| c as u8).into_iter().filter(|&other| other != usual) {
        if best.header.is_none() {
            best = std::cmp::max_by_key(open(separator)?, best, merit);
        }
    }
    Ok(best)
}
