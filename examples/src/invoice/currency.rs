//! The currency of an invoice's total.

use super::amounts;
use super::labels::{BARE_TOTAL, label};
use super::layout::{Cell, Layout};
use super::search::{Hit, Reading, agree};

pub(super) const CURRENCY: &str = r"(?:(?:US|AU|CA|NZ|HK|[ACS])?\$|[€£¥₹元]|人民币|(?i:euros?)|Rs\.?
    |US [Dd]ollars?|S?Fr\.|EUR|USD|GBP|CHF|CNY|RMB|JPY|CAD|AUD|NZD|HKD|SGD|INR|SEK|NOK|DKK|PLN|CZK
    |HUF|MXN|ZAR|AED)";
/// What comes before the currency of the whole invoice, as in "All amounts are in CAD".
const STATED: &str = r"(?:invoice |rechnungs)?(?:currency|währung)|devise|valuta|币种
    |(?:alle? |tous les )?(?:amounts|prices|charges|beträge|preise|montants|bedragen)[a-z ]* [ie]n";

/// The currency that is stated or stands at the `totals`, or else that of all other sums. `None`
/// where that leaves a doubt: many countries write "$".
pub(super) fn find(layout: &Layout, totals: &[Hit<f64>]) -> Reading<Option<String>> {
    let stated = layout.matching(regex!(format!("^(?i:{STATED})[ :]*(?:$|{CURRENCY})")));
    let mut found = Vec::new();
    for cell in totals.iter().flat_map(|hit| [hit.label, hit.value]).chain(stated) {
        // A table may give the currency a column of its own.
        let near = cell.before().take(1).chain(cell.after().take(1));
        let units = near.filter(|near| amounts::skip_unit(&near.text).is_empty());
        found.extend(units.chain([cell]).flat_map(codes));
    }
    let is_at_total = !found.is_empty();
    // A total in another currency than the first sum may be a conversion.
    let is_sum = |it: &Cell| amounts::read(&it.text).is_some() || it.is(regex!(label(BARE_TOTAL)));
    let sums = layout.cells().filter(is_sum).flat_map(codes);
    found.extend(sums.take(if is_at_total { 1 } else { usize::MAX }));
    // A code says which dollar or yen a sign means.
    let has = |codes: &regex::Regex| found.iter().any(|code| codes.is_match(code));
    let (dollar, yen) = (has(regex!("USD|CAD|AUD|NZD|HKD|SGD|MXN")), has(regex!("CNY|JPY")));
    found.retain(|sign| !(sign == "$" && dollar || sign == "¥" && yen));
    let is_chinese = layout.cells().any(|cell| cell.is(regex!("发票|人民币")));
    match agree(found.iter().map(Ok)) {
        Ok(sign) if sign == "¥" && is_chinese => Ok(Some("CNY".to_owned())),
        Err(conflict) if is_at_total => Err(conflict),
        code => Ok(code.ok().filter(|code| regex!("^[A-Z]{3}$").is_match(code)).cloned()),
    }
}

/// The currencies in a cell: each as its ISO code, or as its sign if several share that.
fn codes(cell: Cell) -> Vec<String> {
    // Words are taken whole, so that "CADENCE" holds no "CAD".
    let words = regex!(format!("{CURRENCY}[A-Za-z]*|[A-Za-z]+")).find_iter(&cell.text);
    let signs = words.filter(|word| regex!(format!("^{CURRENCY}$")).is_match(word.as_str()));
    let code = |sign: regex::Match| match &*sign.as_str().to_uppercase() {
        "€" | "EURO" | "EUROS" => "EUR".into(),
        "US$" | "US DOLLAR" | "US DOLLARS" => "USD".into(),
        "£" => "GBP".into(),
        "FR." | "SFR." => "CHF".into(),
        "RMB" | "人民币" => "CNY".into(),
        "A$" | "AU$" => "AUD".into(),
        "CA$" => "CAD".into(),
        "₹" => "INR".into(),
        "元" => "¥".into(),
        other => other.into(),
    };
    signs.map(code).collect()
}
