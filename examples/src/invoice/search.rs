//! The search for the value that belongs to a label.

use super::amounts::{self, skip_unit};
use super::document::Document;
use super::labels::{label, named_number};
use super::layout::Cell;

/// A value that was found, or the reason why it cannot be used.
pub(super) type Reading<T> = Result<T, String>;

/// A label, and one value that may belong to it. A label with nothing readable has no `reading`.
pub(super) struct Hit<'a, T> {
    pub label: Cell<'a>,
    pub value: Cell<'a>,
    pub reading: Option<Reading<T>>,
}

/// Words that change the meaning of a label after them.
const QUALIFIER: &str = r"(?i)^(?:due|delivery|ship(?:ping)?|order|p\.?o\.?|customer|account|payment
    |service|previous|original|arrival|departure|sub-?|sous-?|net|netto|tax|vat|line|phone
    |kunden?-?|bestell(?:ung|-)?|liefer(?:schein|-)?|[a-zäöü]+s-|到期|交货|订单|付款)$";
/// More letters in a row than a currency code or a short month has.
const WORD: &str = "[A-Za-z]{4}";
/// The headings of a table of line items or payments.
const ITEMS: &str = r"(?i)^(?:description|details|items?|product|services?|qty|quantity|hours|rate
    |(?:unit )?price|method|charges|pos|position|artikel|beschreibung|bezeichnung|leistung|menge
    |anzahl|(?:einzel)?preis|désignation|libellé|quantité|qté|règlement|omschrijving|aantal|prijs
    |项目(?:名称)?|品名|数量|单价)\.?$";

/// Finds each `label`, and reads its value from the rest of its cell, the cells to its right or
/// the cells below. `read` answers `None` to text that is no value of its kind.
pub(super) fn search<'a, T>(
    document: &Document<'a>,
    label: &regex::Regex,
    read: impl Fn(&str) -> Option<Reading<T>>,
) -> Vec<Hit<'a, T>> {
    let hits = |cell: Cell<'a>| {
        let (words, rest) = cell.text.split_at(label.find(&cell.text)?.end());
        let splits_word = regex!("[A-Za-z]$").is_match(words) && regex!("^[A-Za-z]").is_match(rest);
        if splits_word || !document.owns(cell) || is_qualified(cell) {
            return None;
        }
        let hit = |value, text: &str| Hit { label: cell, value, reading: read(text) };
        let text = skip_unit(rest).trim_start_matches([' ', ':', '#', '=']);
        let beside = cell.after().find(|next| !skip_unit(&next.text).is_empty());
        let (first, rivals) = if !skip_unit(text).is_empty() {
            // With neither a colon nor a value, the label's words only began a longer phrase.
            (rest.starts_with(':') || read(text).is_some())
                .then(|| (hit(cell, text), along(cell)))?
        } else if let Some(next) = beside.filter(|next| read(&next.text).is_some()) {
            (hit(next, &next.text), along(next))
        } else {
            let next = cell.below().next().filter(|_| !heads_items(cell))?;
            let is_listed = |it: &Cell| it.top - next.top < 1.8 && !it.is(regex!(WORD));
            (hit(next, &next.text), next.below().take(1).filter(is_listed).collect())
        };
        let mut hits = vec![first];
        hits.extend(rivals.iter().map(|&rival| hit(rival, &rival.text)));
        hits.truncate(hits.iter().take_while(|hit| hit.reading.is_some()).count().max(1));
        Some(hits)
    };
    document.layout.cells().filter_map(hits).flatten().collect()
}

/// The cells after a value that may be its rivals, as in "Total  100.00  20.00  120.00". Words
/// after a wide gap belong to another column, such as an address.
fn along(value: Cell<'_>) -> Vec<Cell<'_>> {
    value.after().take(8).take_while(|&it| value.runs_into(it) || !it.is(regex!(WORD))).collect()
}

/// Whether a wide space or a line break has parted a label from a [`QUALIFIER`].
fn is_qualified(label: Cell) -> bool {
    // In a tight table, "Tax  Total" are two headings, each with a figure under it.
    let heads = |cell: Cell| cell.below().take(1).any(|it| amounts::read(&it.text).is_some());
    let before = label.before().take(1).filter(|&it| it.runs_into(label));
    let before = before.filter(|&cell| !(heads(cell) && heads(label)));
    let has_value = |cell: &Cell| cell.after().next().is_some_and(|next| next.is(regex!(r"\d|-")));
    let above = label.in_column((0..label.row).rev()).filter(|cell| !has_value(cell));
    before.chain(above).any(|cell| cell.is(regex!(QUALIFIER)))
}

/// Whether a cell heads a column of [`ITEMS`], as "Date" and "Total" often do.
fn heads_items(cell: Cell) -> bool {
    let any = |words| cell.layout.row(cell.row).any(|other| other.is(words));
    any(regex!(ITEMS)) && !any(regex!(label(&named_number())))
}

/// The one value on which all readings agree.
pub(super) fn agree<T: PartialEq + ToString>(all: impl Iterator<Item = Reading<T>>) -> Reading<T> {
    let mut values = all.collect::<Reading<Vec<T>>>()?;
    values.dedup();
    // A few candidates are enough to explain a refusal.
    let shown = values.iter().take(5).map(T::to_string).collect::<Vec<_>>().join(" or ");
    match values.len() {
        0 => Err("no label with a readable value was found".to_owned()),
        1 if shown.contains('�') => Err(format!("\"{shown}\" has unreadable letters")),
        1 => Ok(values.remove(0)),
        _ => Err(format!("ambiguous: the invoice gives {shown}, and nothing decides between them")),
    }
}
