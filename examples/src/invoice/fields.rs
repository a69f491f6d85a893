//! Whether a document is an invoice, and its number and date.

use chrono::NaiveDate;

use super::dates;
use super::labels::{BARE_DATE, BARE_NUMBER, NAMED_DATE, NAMED_NUMBER, NAMED_TOTAL, TITLE, label};
use super::layout::{Cell, Layout};
use super::search::{Reading, agree, readings, search};

pub(super) fn expect_invoice(layout: &Layout) -> Result<(), String> {
    if layout.rows.is_empty() {
        return Err("the file holds no text".to_owned());
    }
    // The search compares each cell with its row, so an endless row would outlast any timeout.
    if layout.rows.iter().any(|row| row.cells.len() > 200) {
        return Err("a line has more than 200 columns, which no invoice has".to_owned());
    }
    // These documents quote an invoice's number, or look just like one.
    let other = regex!(concat!(
        r"(?i)^(?:(?:credit (?:note|memo)|gutschrift|pro[- ]?forma[- ]?(?:invoice|rechnung))(?: .*)?",
        r"|quot(?:e|ation)|estimate",
        r"|purchase order|order confirmation|delivery note|(?:payment )?reminder|remittance advice",
        r"|angebot|lieferschein|auftragsbestätigung|mahnung|zahlungserinnerung|报价单|形式发票)$",
    ));
    let title =
        regex!(format!(r"(?i)^(?:# )?(?:{TITLE})(?:$|[ :]+[^ ]*\d| ?/| from )|发票(?:\(.*\))?$"));
    for cell in layout.cells() {
        if other.is_match(&cell.text)
            && layout.right_of(cell).iter().all(|cell| cell.text.contains(char::is_alphabetic))
        {
            return Err(format!("the document is headed \"{}\", not \"Invoice\"", cell.text));
        }
        if title.is_match(&cell.text) {
            return Ok(());
        }
    }
    let named =
        regex!(format!("(?i)^(?:{NAMED_NUMBER}|{NAMED_DATE}|{NAMED_TOTAL})(?:$|[ .:(（]|\\d)"));
    let mentioned = regex!("(?i)invoice|rechnung|[发开]票");
    let any = |pattern: &regex::Regex| layout.cells().any(|cell| pattern.is_match(&cell.text));
    if any(named) && any(mentioned) {
        return Ok(());
    }
    Err("the text has neither the title nor the labels of an invoice in English, German or Chinese"
        .to_owned())
}

pub(super) fn number(layout: &Layout) -> Reading<String> {
    let mut hits = search(layout, regex!(label(NAMED_NUMBER)), read_number);
    if hits.is_empty() {
        // A title with a number in its own cell: what stands near a lone title is anything at all.
        hits = search(layout, regex!(label(TITLE)), read_number);
        hits.retain(|hit| hit.label.text.contains(|c: char| c.is_ascii_digit() || c == ':'));
    }
    if hits.is_empty() {
        hits = search(layout, regex!(label(BARE_NUMBER)), read_number);
        // Elsewhere, "No." may belong to an order, an account or a street.
        let titled = regex!(format!("(?i)(?:{TITLE})$"));
        hits.retain(|hit| {
            let near = &layout.rows[hit.label.row.saturating_sub(4)..=hit.label.row];
            near.iter().flat_map(|row| &row.cells).any(|cell| titled.is_match(&cell.text))
        });
    }
    let number = agree(readings(hits))?;
    if !regex!(r"^([A-Z]{2}-)?\d{8,12}$").is_match(&number) {
        return Err(format!(
            "found \"{number}\", but the contract allows only 8 to 12 digits, after an optional prefix such as \"AB-\""
        ));
    }
    Ok(number)
}

/// Takes every part of a number, so that a long one is refused rather than cut to fit.
fn read_number(text: &str) -> Option<Reading<String>> {
    let pattern = regex!(concat!(
        r"^(?:[A-Z]{1,4} )?[A-Za-z�/_.-]*\d(?:[/_.,+-]*[\dA-Za-z�])*",
        r"(?: (?:[/-] )?(?:\d[\dA-Za-z/.-]*|[A-Z](?-u:\b)))*",
    ));
    let text = text.trim_start_matches(['#', ' ']);
    let number = pattern.find(text).filter(|_| dates::read(text).is_none())?;
    Some(Ok(number.as_str().to_owned()))
}

pub(super) fn issue_date(layout: &Layout) -> Reading<NaiveDate> {
    let named = search(layout, regex!(label(NAMED_DATE)), dates::read);
    if !named.is_empty() {
        return agree(readings(named));
    }
    let in_title = regex!(format!(
        r"(?i)^(?:{NAMED_NUMBER}|{TITLE})[ .:#]*(?:[^ ]*\d,? )?(?:vom|dated?:?|datum:|issued|of) "
    ));
    let mut bare = search(layout, regex!(label(BARE_DATE)), dates::read);
    bare.retain(|hit| !follows_order(layout, hit.label));
    let mut found = readings(bare);
    found.extend(readings(search(layout, in_title, dates::read)));
    found.extend(layout.cells().filter_map(|cell| dateline(layout, &cell.text)));
    agree(found)
}

/// Whether the last document that a row names before `label` is an order or a delivery.
fn follows_order(layout: &Layout, label: &Cell) -> bool {
    let document = regex!(
        r"(?i)^(?:(invoice|rechnung|发票)|(?:your |ihre? )?(?:order|p\.?o\.? |delivery|bestell|auftrag|liefer|订单))"
    );
    let before = layout.left_of(label).iter().rev().take(2);
    // "Order date" has its own value, and so no claim on the next.
    let mut before = before.filter(|cell| !regex!("(?i)date|datum|日期").is_match(&cell.text));
    before
        .find_map(|cell| document.captures(&cell.text))
        .is_some_and(|found| found.get(1).is_none())
}

/// A letter's "Bremen, 31.12.2026", where the town also follows a postcode in an address.
fn dateline(layout: &Layout, text: &str) -> Option<Reading<NaiveDate>> {
    let (town, rest) = text.split_once(", ")?;
    let date = dates::read(rest.trim_start_matches("den "))?;
    let addressed =
        |text: &str| text.strip_suffix(town).is_some_and(|code| regex!(r"\d{4} $").is_match(code));
    layout.cells().any(|cell| addressed(&cell.text)).then_some(date)
}
