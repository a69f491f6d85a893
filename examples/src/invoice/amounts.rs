//! Sums of money, as English, German, Swiss and Chinese invoices write them.

use super::search::Reading;

const CURRENCY: &str = concat!(
    r"(?:(?:US|AU|CA|NZ|HK|[ACS])?\$|[€£¥₹元]|人民币|Euro|S?Fr\.",
    r"|EUR|USD|GBP|CHF|CNY|RMB|JPY|CAD|AUD|NZD|HKD|SGD|INR|SEK|NOK|DKK|PLN|CZK|ZAR|AED)",
);

/// Skips what may stand between a label and its figure: a currency in brackets or on its own, or
/// the sum spelled out in Chinese, as in `（大写）壹佰圆整（小写）¥100.00`.
pub(super) fn skip_unit(text: &str) -> &str {
    let unit = regex!(format!(
        r"^(?:[ :]*(?:\((?:in )?(?:{CURRENCY}|[大小]写|含税)\)|in {CURRENCY}|{CURRENCY}(?::|$)|(?:人民币)?[⊗ⓧ]? ?[零壹贰叁肆伍陆柒捌玖拾][零壹贰叁肆伍陆柒捌玖拾佰仟万亿圆元角分整正]+))*"
    ));
    &text[unit.find(text).map_or(0, |found| found.end())..]
}

/// Reads a text that is a sum and nothing more, so "100.00 + VAT" and "3 items" are none.
pub(super) fn read(text: &str) -> Option<Reading<f64>> {
    let text = skip_unit(text).trim_start_matches([' ', ':']);
    let sum = regex!(format!(
        r"^(?<sign>(?:{CURRENCY}|-|\(| )*)(?<figure>\d(?:[\d.,'’ ]*\d)?)(?<whole>[.,]--?)?(?<after>(?:{CURRENCY}|-|\)| |CR)*)(?i:[.,。]?$|\(?(?:in[ck]l?|including|brutto|gross|due|含税)(?:$|[^a-z]))"
    ));
    let found = sum.captures(text)?;
    let negative = found["sign"].contains(['-', '(', '（'])
        || found["after"].contains('-')
        || found["after"].contains("CR");
    let value = figure(&found["figure"], found.name("whole").is_some());
    Some(value.map(|value| if negative { -value } else { value }))
}

/// `whole` says that a dash stood for the cents, as in `1.234,-`.
fn figure(text: &str, whole: bool) -> Reading<f64> {
    let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "");
    if !whole && regex!(r"^[1-9]\d{0,2}[.,]\d{3}$").is_match(text) {
        let (grouped, decimal) = (digits(text), text.replace(',', "."));
        return Err(format!(
            "ambiguous: \"{text}\" is {grouped} or {decimal}, as its separator may mark thousands or decimals"
        ));
    }
    let (units, cents) = match regex!(r"[.,]\d{1,2}$").find(text) {
        Some(cents) => text.split_at(cents.start()),
        None => (text, ""),
    };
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

#[cfg(test)]
mod tests {
    use super::read;

    #[test]
    fn reads_each_way_of_writing_a_sum() {
        for text in [
            "1,234.56",
            "1.234,56 €",
            "1 234,56 EUR",
            "CHF 1'234.56",
            "Fr. 1’234.56",
            "¥1234.56",
            "US$1,234.56",
            "1234,56",
            "1,234.56元",
            "$1,234.56 (incl. tax)",
            "（大写）壹仟贰佰叁拾肆圆伍角陆分（小写）¥1234.56",
        ] {
            assert_eq!(read(text), Some(Ok(1234.56)), "{text}");
        }
        assert_eq!(read("1.234,- €"), Some(Ok(1234.0)));
        assert_eq!(read("1,234,567"), Some(Ok(1_234_567.0)));
        assert_eq!(read("₹1,23,456.00"), Some(Ok(123_456.0)));
    }

    #[test]
    fn keeps_the_sign() {
        for text in ["-12.50", "-$12.50", "€ -12,50", "(12.50)", "12,50-", "12.50 CR"] {
            assert_eq!(read(text), Some(Ok(-12.5)), "{text}");
        }
    }

    #[test]
    fn refuses_doubtful_figures() {
        for text in ["1,234", "1.234 €", "1,234,56", "31 20.00", "0.125", "12345678901234567.89"]
        {
            assert!(matches!(read(text), Some(Err(_))), "{text}");
        }
        for text in ["100.00 + VAT", "100,00 € netto", "3 items", "VAT 20.00", "19 %", "1.2万元"]
        {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
