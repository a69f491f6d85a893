//! An invoice's number and date.

use super::dates;
use super::document::Document;
use super::labels::{BARE_DATE, INVOICE, NAMED_DATE, NUMBER, label, named_number, title};
use super::layout::Cell;
use super::search::{Reading, agree, search};

/// A number in all its parts, such as "RE 2026 / 15".
const CODE: &str = r"^(?:[A-Z]{1,4} (?:[/-] )?)?[A-Za-z�/_.-]*\d(?:[/_.,+-]*[\dA-Za-z�])*
    (?: (?:[/-] )?(?:[A-Z]*\d[\dA-Za-z/.-]*|[A-Z]{1,2}$))*";
/// What stands between a number and its date, as in "Rechnung 4711 vom 05.03.2018".
const DATED: &str = r"(?:vo[mn]|dated?|datum|issued(?: at| on)?|of|(?:en date )?du|van|d\.d\.)";

pub(super) fn number(document: &Document) -> Reading<String> {
    let find = |label| search(document, label, read_number);
    let mut hits = find(regex!(label(&named_number())));
    hits.retain(|it| !it.value.is(regex!(r"^(?:PO[ -]?\d|(?:REF|VAT|TEL|FAX|IBAN) )")));
    if hits.is_empty() {
        // What stands under a title, or far to its right, is anything at all.
        hits = find(regex!(format!("(?i)^{}", title())));
        hits.retain(|it| it.value.row == it.label.row && it.value.left - it.label.right < 12.0);
        // Away from the title, "No." may belong to an order, an account or a street.
        let near = document.title.row..document.title.row + 5;
        let bare = find(regex!(label(NUMBER)));
        hits.extend(bare.into_iter().filter(|hit| near.contains(&hit.label.row)));
        hits.extend(find(regex!(label(&format!("(?:beleg|document)[- ]?(?:{NUMBER})")))));
    }
    agree(hits.into_iter().filter_map(|hit| hit.reading))
}

fn read_number(text: &str) -> Option<Reading<String>> {
    let text = text.trim_start_matches(['#', ' ']);
    let number = regex!(CODE).find(text).filter(|_| dates::read(text, None).is_none())?.as_str();
    let end = regex!(format!(r"^[ .-]*$|^,? (?:\(|[A-Za-z .-]+:|(?i:{DATED})(?:$| \S\S| \d ))"));
    if !end.is_match(&text[number.len()..]) || regex!(r" \d+[./-]\d+[./-]\d").is_match(number) {
        return Some(Err(format!("ambiguous: the number in \"{text}\" has no clear end")));
    }
    Some(Ok(number.to_owned()))
}

pub(super) fn issue_date(document: &Document) -> Reading<chrono::NaiveDate> {
    let day_first = dates::is_day_first(document.layout);
    let find = |label| search(document, label, |text| dates::read(text, day_first));
    let mut hits = find(regex!(label(NAMED_DATE)));
    if hits.is_empty() {
        hits = find(regex!(label(BARE_DATE)));
        hits.retain(|hit| !follows_other_document(document, hit.label));
        hits.extend(find(regex!(label(&title()) + r"\S*(?: (?:n[or°º]|#|\S*\d)\S*)* " + DATED)));
        let datelines = find(regex!(r"^\pL[\pL -]+,(?: le)?"));
        hits.extend(datelines.into_iter().take(20).filter(|hit| names_a_town(hit.value)));
    }
    agree(hits.into_iter().filter_map(|hit| hit.reading))
}

/// Whether the last document that a row names before `label` is another one, such as an order.
fn follows_other_document(document: &Document, label: Cell) -> bool {
    let other = regex!(r"(?i)order|p\.?o\.? |deliver|bestel|auftrag|liefer|commande|订单");
    // "Order date" has its own value, and so no claim on the next.
    let mut before = label.before().take(2).filter(|cell| !cell.is(regex!("(?i)date|datum|日期")));
    let last = before.find(|cell| cell.is(other) || cell.is(regex!(format!("(?i){INVOICE}"))));
    last.is_some_and(|cell| cell.is(other) || !document.owns(cell))
}

/// A letter's "Bremen, 31.12.2026", where the town also follows a postcode in an address.
fn names_a_town(cell: Cell) -> bool {
    let town = cell.text.trim_start_matches("Fait à ").split(',').next().unwrap_or_default();
    let mut addresses = cell.layout.matching(regex!(r"\d{4} \D+$"));
    addresses.any(|address| address.text.ends_with(town))
}
