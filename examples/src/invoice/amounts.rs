//! Sums of money, as European, American, Indian and Chinese invoices write them.

use super::currency::CURRENCY;
use super::search::Reading;

/// Skips what may stand between a label and its figure: a currency in brackets or on its own, or
/// the sum spelled out in Chinese, as in `（大写）壹佰圆整（小写）¥100.00`.
pub(super) fn skip_unit(text: &str) -> &str {
    let unit = regex!(format!(
        r"^(?:[ :]*(?:\((?:[ie]n )?(?:{CURRENCY}|[大小]写|含税|负数)\)|[ie]n {CURRENCY}|{CURRENCY}(?: ?:|$)
        |(?:人民币)?[⊗ⓧ]? ?负?[零壹贰叁肆伍陆柒捌玖拾佰仟万亿圆元角分整正]{{2,}}))*"
    ));
    &text[unit.find(text).map_or(0, |found| found.end())..]
}

pub(super) fn read(text: &str) -> Option<Reading<f64>> {
    let (sign, size) = sign_and_size(text)?;
    Some(sign.and_then(|sign| Ok(sign * size?)))
}

/// Reads a sum whose sign does not matter, and so need not be clear.
pub(super) fn read_size(text: &str) -> Option<Reading<f64>> {
    sign_and_size(text).map(|(_, size)| size)
}

/// Reads a text that is a sum and nothing more, so "100.00 + VAT" and "3 items" are none.
fn sign_and_size(text: &str) -> Option<(Reading<f64>, Reading<f64>)> {
    let text = skip_unit(text).trim_start_matches([' ', ':']);
    let sum = regex!(format!(
        r"^(?<sign>(?:{CURRENCY}|-|\(| )*)(?<figure>\d(?:[\d.,'’ ]*\d)?)(?<whole>[.,]--?)?
        (?<after>(?:{CURRENCY}|-|\)| |CR)*)
        (?i:[.,。]?$|\(?(?:in[ck]l?|including|brutto|gross|ttc|due|含税)(?:$|[^a-z]))"
    ));
    let found = sum.captures(text)?;
    let is_dash = regex!("-[- ]").is_match(&found["sign"])
        || found["after"].contains(" -") && !text.trim_end().ends_with('-');
    let negative = regex!(r"-|\(|CR").is_match(&[&found["sign"], &found["after"]].concat());
    let sign = match is_dash {
        true => Err(format!("ambiguous: \"{text}\" has a minus or only a dash")),
        false => Ok(if negative { -1.0 } else { 1.0 }),
    };
    Some((sign, figure(&found["figure"], found.name("whole").is_some())))
}

/// `whole` says that a dash stood for the cents, as in `1.234,-`.
fn figure(text: &str, whole: bool) -> Reading<f64> {
    let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "");
    if !whole && regex!(r"^[1-9]\d{0,2}[.,]\d{3}$").is_match(text) {
        let (grouped, decimal) = (digits(text), text.replace(',', "."));
        return Err(format!("ambiguous: \"{text}\" is {grouped} or {decimal}"));
    }
    let point = regex!(r"[.,]\d{1,2}$").find(text).map_or(text.len(), |cents| cents.start());
    let (units, cents) = text.split_at(point);
    let grouped =
        regex!(r"^(?:\d+|[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:\.\d{3})+|(?:[ '’]\d{3})+))$");
    if !grouped.is_match(units) || cents.starts_with(|mark| units.contains(mark)) {
        return Err(format!("the separators in \"{text}\" fit no way of writing a sum"));
    }
    // Past 15 digits, a JSON number no longer holds the cents.
    let plain = format!("{}.{}", digits(units), digits(cents));
    let value = plain.parse().ok().filter(|_| plain.len() <= 16);
    value.ok_or_else(|| format!("\"{text}\" has more digits than a number can hold"))
}
