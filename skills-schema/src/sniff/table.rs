//! Detects delimited text such as CSV, which has no signature, by its rows of equal width.

use super::{Detection, Head};

const CSV: &str = "text/csv";
/// Each delimiter with its media type. The usual delimiter of a type comes last.
const DELIMITERS: [(char, &str); 4] =
    [('|', CSV), (';', CSV), (',', CSV), ('\t', "text/tab-separated-values")];

/// Reading more rows than this would not change the result.
const ROWS_READ: usize = 100;

/// This many rows of equal width prove a table, whatever they contain.
const MANY_ROWS: usize = 5;

/// How well one delimiter makes a table. The best is the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    rows: usize,
    width: usize,
    is_sure: bool,
}

pub(super) fn detect(text: &str, is_cut: bool) -> Option<Detection> {
    let fits =
        DELIMITERS.map(|(delimiter, name)| Some((fit(&rows(text, delimiter, is_cut))?, name)));
    let Some(&(best, name)) = fits.iter().flatten().max_by_key(|(fit, _)| fit) else {
        return is_one_column(text, is_cut).then_some(Detection::guess(CSV));
    };
    let is_ambiguous =
        fits.iter().flatten().any(|&(fit, other)| other != name && fit.rows == best.rows);
    Some(Detection { name, is_sure: best.is_sure && !is_ambiguous })
}

/// Whether all rows have one width. A width of one counts only for the type's usual delimiter.
pub(super) fn may_be(allowed: &str, head: &Head<'_>) -> bool {
    let (text, is_cut) = (&*head.text, head.is_cut);
    // Every line can be read as a row, so JSON and markup must be ruled out first.
    if !head.may_be_prose {
        return false;
    }
    let width = |(delimiter, _): &(char, &str)| {
        let rows = rows(text, *delimiter, is_cut);
        let width = rows.first().map_or(1, Vec::len);
        rows.iter().all(|row| row.len() == width).then_some(width)
    };
    let widths: Vec<_> =
        DELIMITERS.iter().filter(|(_, name)| *name == allowed).map(width).collect();
    widths.iter().any(|&width| width > Some(1)) || widths.last().is_some_and(Option::is_some)
}

/// How well the rows form a table, allowing for a title, a footer or a ragged row.
fn fit(rows: &[Vec<&str>]) -> Option<Fit> {
    let as_wide_as = |width| rows.iter().filter(move |row| row.len() == width);
    let (count, width) = rows.iter().map(|row| (as_wide_as(row.len()).count(), row.len())).max()?;
    let header = as_wide_as(width).next()?;
    let last_name = header.last()?.trim();
    let has_phrases = header.iter().any(|name| name.contains(' '));
    // Prose has commas too: `Dear Ada,`, `Thanks, it works.`, or two of three lines with one.
    let is_prose = width == 2 && last_name.is_empty()
        || last_name.ends_with('.') && last_name.contains(' ') && width < 4
        || has_phrases && count == 2 && rows.len() > 2;
    let is_sure = count * 10 >= rows.len() * 9 && (count >= MANY_ROWS || !has_phrases);
    let is_table = width > 1 && count > 1 && count * 3 >= rows.len() * 2 && !is_prose;
    is_table.then_some(Fit { rows: count, width, is_sure })
}

/// Whether the text is a one-word header above short values, none with a label such as `Total: `.
fn is_one_column(text: &str, is_cut: bool) -> bool {
    let is_cell = |row: &Vec<&str>, most_words| match row[..] {
        [cell] => {
            cell.starts_with('"')
                || cell.split_whitespace().count() <= most_words
                    && !cell.contains([';', '\t', '|'])
                    && !cell.contains(": ")
        }
        _ => false,
    };
    match &rows(text, ',', is_cut)[..] {
        [header, values @ ..] if !values.is_empty() => {
            is_cell(header, 1) && values.iter().all(|value| is_cell(value, 3))
        }
        _ => false,
    }
}

/// The first rows that are whole and not blank. Cells keep their quotes.
///
/// A CSV reader takes far longer to set up than a short text to split, and an
/// input may hold a million short blobs.
fn rows(text: &str, delimiter: char, is_cut: bool) -> Vec<Vec<&str>> {
    let (mut rows, mut row) = (Vec::new(), Vec::new());
    let (mut start, mut is_quoted) = (0, false);
    let end = (!is_cut).then_some((text.len(), '\n'));
    for (at, character) in text.char_indices().chain(end) {
        // A quote is ordinary in a cell that does not begin with one.
        is_quoted ^= character == '"' && text[start..].starts_with('"');
        let ends_row = matches!(character, '\n' | '\r');
        if is_quoted && at < text.len() || !ends_row && character != delimiter {
            continue;
        }
        row.push(&text[start..at]);
        start = at + 1;
        if ends_row {
            let cells = std::mem::take(&mut row);
            rows.extend(cells.iter().any(|cell| !cell.trim().is_empty()).then_some(cells));
            if rows.len() == ROWS_READ {
                break;
            }
        }
    }
    rows
}
