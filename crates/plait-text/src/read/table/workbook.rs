//! Reads the sheets of an Excel workbook.

use std::io::Cursor;
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::{Row, Table};
use crate::read::convert::{Block, MAX_FILE_BYTES, Package, Writer};
use crate::read::error::Problem;
use crate::read::{Contents, ReadOptions, Record};

type Workbook = Xlsx<Cursor<Vec<u8>>>;

/// The records of all visible sheets that hold some, or else those sheets as one document.
pub(in crate::read) fn workbook(path: &Path, options: &ReadOptions) -> Result<Contents, Problem> {
    let mut workbook = Xlsx::new(Package::open(path)?.into_bytes()).map_err(Problem::damaged)?;
    let (mut streams, mut others, mut size) = (Vec::new(), Vec::new(), 0);
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible {
            let rows = rows(&mut workbook, &sheet.name, &mut size)?;
            let table = Table::new(rows.into_iter(), &options.columns);
            match table.header {
                Some(header) => streams.push(table.records(header, &options.columns)),
                None if table.head.is_empty() => {}
                None => others.push((sheet.name, table)),
            }
        }
    }
    if streams.is_empty() {
        let (mut writer, mut warning) = (Writer::default(), None);
        for (name, table) in others {
            writer.start(Block::Heading(2));
            writer.text(&name);
            writer.start(Block::Paragraph);
            warning = warning.or(table.write(&mut writer, &options.columns)?);
        }
        return writer.finish(warning);
    }
    let names: Vec<&str> = others.iter().map(|(name, _)| name.as_str()).collect();
    let mut warning = (!names.is_empty()).then(|| {
        format!("sheets without an id and a text column are left out: {}", names.join(", "))
    });
    Ok(Contents::Many(Box::new(streams.into_iter().flatten().map(move |mut record| {
        if let Ok(Record { warning: unset @ None, .. }) = &mut record {
            *unset = warning.take();
        }
        record
    }))))
}

/// Reads cell by cell: a sheet as a grid would be vast if one cell lay far from the others.
fn rows(workbook: &mut Workbook, sheet: &str, size: &mut u64) -> Result<Vec<Row>, Problem> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(Problem::damaged)?;
    let mut cells = Vec::new();
    let mut grow = |bytes: usize| {
        *size += bytes as u64;
        if *size > MAX_FILE_BYTES { Err(Problem::TooLarge(MAX_FILE_BYTES)) } else { Ok(()) }
    };
    while let Some(cell) = reader.next_cell().map_err(Problem::damaged)? {
        let text = text(cell.get_value());
        grow(text.len())?;
        cells.extend((!text.is_empty()).then(|| (cell.get_position(), text)));
    }
    // Empty columns are left out.
    let used: std::collections::BTreeSet<u32> =
        cells.iter().map(|&((_, column), _)| column).collect();
    let used = Vec::from_iter(used);
    let row = |cells: &mut [((u32, u32), String)]| {
        grow(used.len() * size_of::<String>())?;
        let mut row = vec![String::new(); used.len()];
        for ((_, column), text) in &mut *cells {
            row[used.partition_point(|other| other < column)] = std::mem::take(text);
        }
        Ok(Row { line: u64::from(cells[0].0.0) + 1, cells: Ok(row) })
    };
    cells.chunk_by_mut(|a, b| a.0.0 == b.0.0).map(row).collect()
}

fn text(value: &DataRef<'_>) -> String {
    match value {
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.trim().to_owned()
        }
        DataRef::SharedString(text) => text.trim().to_owned(),
        DataRef::Int(number) => number.to_string(),
        // Excel shows 15 digits, which hides what arithmetic leaves behind.
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}
