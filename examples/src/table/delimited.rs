//! Reading delimited text strictly, on top of the lenient csv crate.

use std::collections::HashSet;

use skills_core::Limits;

use super::{CsvError, MOST_OBJECTS, Table};
use crate::line_at;

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
/// What a cell counts as beside its name. So many fill an output as reach its limit on values.
const CELL_BYTES: usize = 16;

/// The delimiter that a first line such as `sep=;` names for Excel, and the text with that line blank.
pub(super) fn without_sep_line(text: &str) -> (Option<char>, &str) {
    let after = |delimiter| {
        let rest = text.strip_prefix("sep=")?.strip_prefix(delimiter)?;
        rest.starts_with(['\r', '\n']).then_some((Some(delimiter), rest))
    };
    DELIMITERS.into_iter().find_map(after).unwrap_or((None, text))
}

/// Parses with the one delimiter that gives a table.
pub(super) fn parse_with_any(text: &str) -> Result<Table, CsvError> {
    let width = |delimiter| records(text, delimiter).next().map_or(0, |(_, header)| header.len());
    let mut candidates: Vec<char> = DELIMITERS.into_iter().filter(|&d| width(d) > 1).collect();
    if candidates.is_empty() {
        // One column, unless a later row splits: then the first row is a title, not the header.
        return DELIMITERS.into_iter().try_fold(Table::default(), |_, d| parse(text, d));
    }
    // If none fits, the error to report is that of the likeliest.
    candidates.sort_by_key(|&d| std::cmp::Reverse(width(d)));
    let mut fitting = candidates.iter().filter_map(|&d| Some((d, parse(text, d).ok()?)));
    match (fitting.next(), fitting.next()) {
        (Some((first, _)), Some((second, _))) => Err(CsvError::AmbiguousDelimiter(first, second)),
        (Some((_, table)), None) => Ok(table),
        (None, _) => parse(text, candidates[0]),
    }
}

pub(super) fn parse(text: &str, delimiter: char) -> Result<Table, CsvError> {
    let mut records = records(text, delimiter).map(|(offset, record)| {
        if is_faithful(&record, &text[offset..], delimiter) {
            Ok((offset, record))
        } else {
            Err(CsvError::BadQuoting(line_at(text, offset)))
        }
    });
    let (start, header) = records.next().ok_or(CsvError::EmptyFile)??;
    let bad_header = |problem| CsvError::BadHeader { line: line_at(text, start), problem };
    let columns = names(&header).map_err(bad_header)?;

    // Each row repeats the names, so a small file can make a huge table.
    let row_bytes: usize = columns.iter().map(|name| name.len() + CELL_BYTES).sum();
    let most_rows = MOST_OBJECTS.min(Limits::default().output_bytes / row_bytes.max(1));
    let mut rows = Vec::new();
    for record in records {
        let (offset, record) = record?;
        let (found, expected) = (record.len(), header.len());
        if found != expected {
            let line = line_at(text, offset);
            return Err(CsvError::RaggedRow { line, delimiter, found, expected });
        }
        if let Some(index) = (columns.len()..found).find(|&index| !record[index].is_empty()) {
            return Err(bad_header(unnamed(index + 1)));
        }
        if rows.len() == most_rows {
            return Err(CsvError::TooLarge(line_at(text, offset), most_rows));
        }
        rows.push(columns.iter().cloned().zip(record.iter().map(Into::into)).collect());
    }
    Ok(Table { columns, rows })
}

/// The records that are not blank, each with the offset of its first character.
fn records(text: &str, delimiter: char) -> impl Iterator<Item = (usize, csv::StringRecord)> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter as u8)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
        .into_records()
        .map(|record| record.expect("a flexible reader cannot fail on text in memory"))
        .filter(|record| record.iter().any(|cell| !cell.trim().is_empty()))
        .map(|record| {
            let end_of_previous = record.position().map_or(0, |at| at.byte() as usize);
            let rest = text[end_of_previous..].trim_start_matches(['\r', '\n']);
            (text.len() - rest.len(), record)
        })
}

/// Whether writing the cells out again gives the source. The csv crate accepts any quoting, so a
/// stray quote would otherwise swallow the rows after it.
fn is_faithful(record: &csv::StringRecord, source: &str, delimiter: char) -> bool {
    let rest = record.iter().try_fold(source, |source, cell| {
        let rest = match source.strip_prefix('"') {
            Some(quoted) => quoted.strip_prefix(&cell.replace('"', "\"\""))?.strip_prefix('"')?,
            None => source.strip_prefix(cell)?,
        };
        Some(rest.strip_prefix(delimiter).unwrap_or(rest))
    });
    rest.is_some()
}

/// The column names, less the empty ones that a delimiter at the end of each line leaves.
fn names(header: &csv::StringRecord) -> Result<Vec<String>, String> {
    let mut names: Vec<_> = header.iter().map(|name| name.trim().to_owned()).collect();
    while names.pop_if(|name| name.is_empty()).is_some() {}
    let mut seen = HashSet::new();
    for (number, name) in (1..).zip(&names) {
        if name.is_empty() {
            return Err(unnamed(number));
        }
        if !seen.insert(name) {
            return Err(format!("column {number} repeats the name {name:?}"));
        }
    }
    Ok(names)
}

fn unnamed(number: usize) -> String {
    format!("column {number} has no name; the first row must be the header")
}
