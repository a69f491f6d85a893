//! Which of an invoice's many sums is its total.

use super::amounts;
use super::labels::{BARE_TOTAL, DUE, NAMED_TOTAL, label};
use super::layout::{Cell, Layout, Row};
use super::search::{Reading, agree, readings, search};

pub(super) fn find(layout: &Layout) -> Reading<f64> {
    let mut totals = search(layout, regex!(label(NAMED_TOTAL)), amounts::read);
    totals.retain(|hit| !tax_is_added_to(layout, hit.label));
    let due = readings(search(layout, regex!(label(DUE)), amounts::read));
    if totals.is_empty() {
        let mut bare = search(layout, regex!(label(BARE_TOTAL)), amounts::read);
        if bare.is_empty() && due.is_empty() {
            bare = search(layout, regex!("(?i)^(?:amount|betrag|金额):"), amounts::read);
        }
        let (net, gross): (Vec<_>, Vec<_>) =
            bare.into_iter().partition(|hit| comes_before_tax(layout, hit.label));
        if gross.is_empty() && due.is_empty() && !net.is_empty() {
            let net = agree(readings(net))?;
            return Err(format!(
                "ambiguous: tax or freight follows {net}, so it may be a subtotal"
            ));
        }
        totals = gross;
    }

    let mut found = readings(totals);
    // What is due is the total, unless something has been paid or carried over.
    match settlement(layout) {
        None => found.extend(due),
        Some(cell) if found.is_empty() && !due.is_empty() => {
            return Err(format!("only a balance after \"{}\" is given, not the total", cell.text));
        }
        Some(_) => {}
    }

    let total = agree(found)?;
    if total < 0.01 {
        return Err(format!("found {total}, but the contract allows no total under 0.01"));
    }
    Ok(total)
}

fn tax_is_added_to(layout: &Layout, total: &Cell) -> bool {
    let added = regex!(r"(?i)^(?:zzgl|zuzüglich|plus |\+)");
    let next = layout.rows.get(total.row + 1);
    next.is_some_and(|row| is_tax(row) && row.cells.iter().any(|cell| added.is_match(&cell.text)))
}

/// A plain "Total" is a subtotal if freight follows it, or if the tax is under it and not above.
fn comes_before_tax(layout: &Layout, total: &Cell) -> bool {
    let (before, after) = layout.rows.split_at(total.row);
    let charge = regex!(
        r"(?i)^(?:shipping|freight|discount|versand(?:kosten)?|rabatt|运费)(?:$|[ :]+\S*\d)"
    );
    let mut next = after.iter().skip(1).take(1).flat_map(|row| &row.cells);
    next.any(|cell| charge.is_match(&cell.text))
        || after.iter().skip(1).take(3).any(is_tax) && !before.iter().rev().take(4).any(is_tax)
}

/// Whether a row charges tax, as opposed to giving a tax number or the tax within a total.
fn is_tax(row: &Row) -> bool {
    let tax = regex!(concat!(
        r"(?i)^(?:zzgl\.? |zuzüglich |plus |\+ ?|total )?(?:[\d.,]+ ?% )?",
        r"(?:(?:sales )?tax|vat|gst|mwst|ust|(?:umsatz|mehrwert)steuer|税额|增值税)(?:$|[^a-z-])",
    ));
    let aside = regex!(r"(?i)in[ck]l|enthalten|(?-u:\b)(?:no|nr|id|number|reg|invoice)(?-u:\b)");
    let mut cells = row.cells.iter().map(|cell| cell.text.as_str());
    cells.clone().any(|text| tax.is_match(text) && !aside.is_match(text))
        && (row.cells.len() == 1 || cells.any(|text| text.contains(|c: char| c.is_ascii_digit())))
}

fn settlement(layout: &Layout) -> Option<&Cell> {
    let settled = regex!(concat!(
        r"(?i)^(?:(?:amount |already |total )?paid|payments? (?:received|made)|less |deposit|prepa|credits? applied",
        r"|(?:previous|prior) balance|balance (?:brought )?forward|(?:bereits )?(?:be|ge)zahlt|anzahlung",
        r"|abzüglich|abzgl|已付|预付)",
    ));
    let is_zero = |text: &str| {
        let value = text.rsplit(':').next().unwrap_or(text);
        amounts::read(value.trim()) == Some(Ok(0.0))
    };
    layout.cells().find(|cell| {
        let value = layout.right_of(cell).first().unwrap_or(cell);
        settled.is_match(&cell.text) && !is_zero(&value.text)
    })
}
