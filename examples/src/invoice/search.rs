//! The search for the value that belongs to a label.

use regex::Regex;

use super::amounts;
use super::labels::{NAMED_NUMBER, label};
use super::layout::{Cell, Layout};

/// A value that was found, or the reason why it cannot be used.
pub(super) type Reading<T> = Result<T, String>;

/// Answers `None` to text that is no value of its kind.
type Reader<T> = fn(&str) -> Option<Reading<T>>;

/// A label, with whatever was read beside or below it.
pub(super) struct Hit<'a, T> {
    pub label: &'a Cell,
    pub readings: Vec<Reading<T>>,
}

/// Finds each `label`, and reads its value from the rest of its cell, the cells to its right or
/// the cell below.
pub(super) fn search<'a, T>(layout: &'a Layout, label: &Regex, read: Reader<T>) -> Vec<Hit<'a, T>> {
    let hit = |cell: &'a Cell| {
        let end = label.find(&cell.text)?.end();
        let rest = amounts::skip_unit(&cell.text[end..]);
        let value = rest.trim_start_matches([' ', ':', '#', '=']);
        if is_qualified(layout, cell) {
            return None;
        }
        let readings = if !amounts::skip_unit(value).is_empty() {
            match read(value).filter(|_| !splits_word(&cell.text, end)) {
                Some(first) => run_on(first, cell, layout.right_of(cell), read),
                None if rest.trim_start().starts_with(':') => Vec::new(),
                // With neither a colon nor a value, the label's words only began a longer phrase.
                None => return None,
            }
        } else if heads_items(layout, cell) {
            return None;
        } else {
            beside(layout, cell, read).or_else(|| below(layout, cell, read)).unwrap_or_default()
        };
        Some(Hit { label: cell, readings })
    };
    layout.cells().filter_map(hit).collect()
}

fn splits_word(text: &str, at: usize) -> bool {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    text[..at].ends_with(is_letter) && text[at..].starts_with(is_letter)
}

fn beside<T>(layout: &Layout, label: &Cell, read: Reader<T>) -> Option<Vec<Reading<T>>> {
    let cells = layout.beside(label);
    let at = cells.iter().position(|cell| !amounts::skip_unit(&cell.text).is_empty())?;
    Some(run_on(read(&cells[at].text)?, &cells[at], &cells[at + 1..], read))
}

/// A value and its rivals further along the row, as in "Total  100.00  20.00  120.00".
fn run_on<T>(first: Reading<T>, cell: &Cell, next: &[Cell], read: Reader<T>) -> Vec<Reading<T>> {
    // Words after a wide gap belong to another column, such as an address.
    let rivals = next.iter().take(8).take_while(|next| cell.runs_into(next) || !has_words(next));
    [first].into_iter().chain(rivals.map_while(|next| read(&next.text))).collect()
}

/// The value under a label, and the next if there is a list of them, in which none is the answer.
fn below<T>(layout: &Layout, label: &Cell, read: Reader<T>) -> Option<Vec<Reading<T>>> {
    let cell = layout.below(label)?;
    let listed =
        |next: &&Cell| layout.row(next).top - layout.row(cell).top < 1.8 && !has_words(next);
    let rival = layout.below(cell).filter(listed).and_then(|next| read(&next.text));
    Some([read(&cell.text)?].into_iter().chain(rival).collect())
}

/// Whether a cell has more letters in a row than a currency code or a short month.
fn has_words(cell: &Cell) -> bool {
    regex!(r"[A-Za-z]{4}").is_match(&cell.text)
}

/// Whether a wide space or a line break has parted a label from a word that changes its meaning.
fn is_qualified(layout: &Layout, label: &Cell) -> bool {
    let qualifier = regex!(concat!(
        r"(?i)^(?:due|delivery|ship(?:ping)?|order|p\.?o\.?|customer|account|payment|service|previous",
        r"|original|sub-?|net|netto|tax|vat|line|phone|kunden?-?|bestell(?:ung|-)?|liefer(?:schein|-)?",
        r"|[a-zäöü]+s-|到期|交货|订单|付款)$",
    ));
    // In a tight table, "Tax  Total" are two headings, each with a figure under it.
    let heads_column =
        |cell: &Cell| layout.below(cell).is_some_and(|value| amounts::read(&value.text).is_some());
    let before = layout.left_of(label).last();
    let before =
        before.filter(|cell| cell.runs_into(label) && !(heads_column(cell) && heads_column(label)));
    let has_value = |cell: &Cell| {
        let next = layout.right_of(cell).first();
        next.is_some_and(|next| next.text.contains(|c: char| c.is_ascii_digit() || c == '-'))
    };
    let above = layout.above(label).filter(|cell| !has_value(cell));
    before.into_iter().chain(above).any(|cell| qualifier.is_match(&cell.text))
}

/// Whether a cell heads a column of line items or payments, as "Date" and "Total" often do.
fn heads_items(layout: &Layout, cell: &Cell) -> bool {
    let heading = regex!(concat!(
        r"(?i)^(?:description|details|items?|product|services?|qty|quantity|hours|rate|(?:unit )?price",
        r"|method|pos|position|artikel|beschreibung|bezeichnung|leistung|menge|anzahl|(?:einzel)?preis",
        r"|项目(?:名称)?|品名|数量|单价)\.?$",
    ));
    let any =
        |pattern: &Regex| layout.row(cell).cells.iter().any(|cell| pattern.is_match(&cell.text));
    any(heading) && !any(regex!(label(NAMED_NUMBER)))
}

/// The one value on which all readings agree.
pub(super) fn agree<T: PartialEq + ToString>(
    readings: impl IntoIterator<Item = Reading<T>>,
) -> Reading<T> {
    let mut values = Vec::new();
    for reading in readings {
        let value = reading?;
        // A few candidates are enough to explain a refusal.
        if values.len() < 5 && !values.contains(&value) {
            values.push(value);
        }
    }
    if values.len() > 1 {
        let candidates: Vec<_> = values.iter().map(T::to_string).collect();
        let candidates = candidates.join(" or ");
        return Err(format!(
            "ambiguous: the invoice gives {candidates}, and nothing decides between them"
        ));
    }
    values.pop().ok_or_else(|| "no label with a readable value was found".to_owned())
}

pub(super) fn readings<T>(hits: Vec<Hit<'_, T>>) -> Vec<Reading<T>> {
    hits.into_iter().flat_map(|hit| hit.readings).collect()
}
