//! Which of an invoice's many sums is its total.

use super::amounts;
use super::document::{Document, Kind};
use super::labels::{BARE_TOTAL, DUE, NAMED_TOTAL, TAX, label};
use super::layout::Cell;
use super::search::{Hit, Reading, agree, search};

/// A sum that has been paid, or carried over from another invoice. One word may come first.
const PAID: &str = r"paid|payments?(?: received| made|/credits|$)
    |less[ :]|deposit|prepa|advance|credits? applied|applied balance|(?:previous|prior) balance
    |balance (?:brought )?forward|visa|mastercard|amex|(?:be|ge)zahlt|abzüglich|abzgl
    |anzahlung|acompte|déjà (?:payé|réglé)|betaald|voldaan|aanbetaling|已付|预付";
const CHARGE: &str = r"(?i)^(?:shipping|freight|discount|versand(?:kosten)?|rabatt|remise
    |frais de port|korting|verzendkosten|运费)(?:$|[ :]+\S*\d)";

/// The total, and the places that give it.
pub(super) fn find<'a>(document: &Document<'a>) -> Reading<(f64, Vec<Hit<'a, f64>>)> {
    let read = if document.kind == Kind::CreditNote { amounts::read_size } else { amounts::read };
    let find = |label| search(document, label, read).into_iter();
    let adds_tax = |cell: Cell| cell.is(regex!(r"(?i)^(?:z[zu]|plus|\+)")) && is_tax(cell);
    let mut named = Vec::from_iter(find(regex!(label(NAMED_TOTAL))));
    named.retain(|hit| !document.layout.row(hit.label.row + 1).any(adds_tax));
    let bare = find(regex!(label(BARE_TOTAL)));
    let (net, bare): (Vec<_>, _) = bare.partition(|hit| comes_before_tax(hit.label));
    // After a plain "Total", a whole number with no currency may count hours or pieces.
    let counts = bare.iter().all(|hit| hit.value.is(regex!(r"(?:^|[a-z:]|TOTAL) ?\d+$")));
    let mut totals = if named.is_empty() && !counts { bare } else { named };

    // The sum due is the total only if nothing has been paid. A "Total" just under a payment may be
    // a balance too, unless it has one column for charges and another for payments.
    let mut only_due = find(regex!(label(DUE))).filter(|_| totals.is_empty());
    let paid = payment(document).or_else(|| only_due.find_map(|due| unknown_line(due.label)));
    match paid {
        None => totals.extend(find(regex!(label(DUE))).filter(|it| it.reading != Some(Ok(0.0)))),
        Some(paid) => totals.retain(|Hit { label, .. }| {
            let sums = label.after().filter(|cell| amounts::read(&cell.text).is_some());
            !(paid.row + 1..paid.row + 4).contains(&label.row) || sums.count() > 1
        }),
    }
    let sum = agree(totals.iter().filter_map(|hit| hit.reading.clone()));
    let sum = sum.map_err(|reason| match paid {
        _ if !totals.is_empty() => reason,
        Some(paid) => format!("only a balance after \"{}\" is given, not the total", paid.text),
        None if net.is_empty() => reason,
        None => "tax or freight follows the total, so it may be a subtotal".to_owned(),
    })?;
    // Whatever its label, a larger sum just below shows that something was still to be added.
    let last = totals.iter().map(|hit| hit.value.row).max().unwrap_or_default();
    let next = (last + 1..last + 5).flat_map(|row| document.layout.row(row));
    let sums =
        next.filter(|it| it.is(regex!(r"[.,]\d"))).flat_map(|it| amounts::read_size(&it.text));
    agree(sums.flatten().filter(|&next| next > sum.abs()).chain([sum]).map(Ok))?;
    if document.kind == Kind::Correction && sum > 0.0 {
        return Err(format!("ambiguous: {sum} has no sign, and may be a debt or a credit"));
    }
    Ok((if document.kind == Kind::CreditNote { -sum } else { sum }, totals))
}

/// A line between the last subtotal or tax and the sum due, which may be a payment or an old debt.
fn unknown_line(Cell { layout, row, .. }: Cell) -> Option<Cell> {
    let has = |row, words| layout.row(row).any(|cell| cell.is(words));
    let mut sums = (row.saturating_sub(5)..row).filter(|&row| has(row, regex!(r"[1-9][\d.,]{2}")));
    let is_known = |it: Cell| is_tax(it) || it.is(regex!("(?i)totaa?l|summe|netto|计"));
    let last = sums.clone().rfind(|&row| layout.row(row).any(is_known))?;
    layout.row(sums.find(|&row| row > last && !has(row, regex!(CHARGE)))?).next()
}

/// A plain "Total" is a subtotal if freight follows it, or if the tax is under it and not above.
fn comes_before_tax(Cell { layout, row, .. }: Cell) -> bool {
    let has_tax = |rows: std::ops::Range<usize>| rows.flat_map(|row| layout.row(row)).any(is_tax);
    layout.row(row + 1).any(|cell| cell.is(regex!(CHARGE)))
        || has_tax(row + 1..row + 4) && !has_tax(row.saturating_sub(4)..row)
}

/// Whether a cell charges tax, as opposed to giving a tax number or the tax within a total.
fn is_tax(cell: Cell) -> bool {
    let tax = regex!(format!(r"(?i)^(?:z[zu]\S*|plus|\+|total)?[\d.,% ]*(?:{TAX})(?:$|[^a-z-])"));
    let aside = regex!(r"(?i)in[ck]l|enthalten|(?-u:\b)(?:n[or]|id|number|reg|invoice)(?-u:\b)");
    let has_figure = cell.layout.row(cell.row).any(|other| other.is(regex!(r"\d")));
    cell.is(tax) && !cell.is(aside) && (has_figure || cell.layout.0[cell.row].len() == 1)
}

/// The first line that gives a sum other than zero as [`PAID`].
fn payment<'a>(document: &Document<'a>) -> Option<Cell<'a>> {
    let sum = regex!(r"(?:^|[^\d.,/-])-?[0.,]*[1-9][\d.,]*\D{0,5}$");
    document.layout.matching(regex!(format!(r"(?i)^(?:\S+ )?(?:{PAID})"))).find(|&cell| {
        let value = cell.after().last().or(cell.below().next().filter(|_| !cell.is(regex!(r"\d"))));
        value.unwrap_or(cell).is(sum) && !cell.is(regex!("(?i)discount|rabatt|nachlass|skonto"))
    })
}
