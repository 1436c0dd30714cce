//! Text in aligned columns.

use std::fmt;

/// Rows under a header, each with a label.
pub(super) struct Table {
    rows: Vec<Vec<String>>,
    holds_numbers: bool,
}

impl Table {
    /// A label, then numbers.
    pub fn new(label: &str, columns: impl IntoIterator<Item = impl ToString>) -> Self {
        let mut table = Self { rows: Vec::new(), holds_numbers: true };
        table.row(label, columns.into_iter().map(|column| Some(column.to_string())));
        table
    }

    /// The same, but with words in every column.
    pub fn of_words(self) -> Self {
        Self { holds_numbers: false, ..self }
    }

    /// Adds a row, unless it has no value at all.
    pub fn row(&mut self, label: &str, cells: impl IntoIterator<Item = Option<String>>) {
        let cells: Vec<_> = cells.into_iter().collect();
        if cells.iter().any(Option::is_some) {
            let cells = cells.iter().map(|cell| cell.as_deref().unwrap_or("-"));
            self.rows.push([label].into_iter().chain(cells).map(printable).collect());
        }
    }
}

/// Keeps a user's text from steering the terminal.
pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A blank line and the table, or nothing if it has only its header.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [header, _, ..] = &self.rows[..] else { return Ok(()) };
        let width = |at: usize| self.rows.iter().map(|row| row[at].chars().count()).max();
        let widths: Vec<_> = (0..header.len()).filter_map(width).collect();
        writeln!(f)?;
        for row in &self.rows {
            let cells = row.iter().zip(&widths).enumerate().map(|(at, (cell, &width))| {
                let is_number = self.holds_numbers && at > 0;
                if is_number { format!("{cell:>width$}") } else { format!("{cell:width$}") }
            });
            writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}
