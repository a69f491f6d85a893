//! Which text is the name of a party to an invoice.

use super::labels::{BARE_DATE, BARE_TOTAL, BUYER, NAMED_DATE, SELLER, title};

/// A name up to its legal form, if nothing but an address follows.
const COMPANY: &str = r"^([^:]+?(?: (?:(?i:co\.,? ?ltd|ltd|limited|inc|incorporated|corp|corporation
    |llc|llp|plc|g?gmbh|mbh)\.?|Co\.|AG|KG|KGaA|OHG|GbR|SE|UG(?: \(haftungsbeschränkt\))?|eG
    |e\. ?[KV]\.|[BN]\.?V\.?|V\.?O\.?F\.?|L\.?P\.?|S\.?A\.?(?:S\.?U?|R\.?L\.?)?|S\.?à ?r\.?l\.?
    |EURL)|公司))(?:\.?$|,| - | \(| \d| au capital)";
/// Words that make a sentence of what comes before a legal form.
const PROSE: &str = r"©|^(?i:copyright|attn|c/o)| (?:by|to|from|is|an|bei|der|par|à|door|aan|-) ";
/// What stands in place of a name. "（章）" marks the place for a seal.
const BLANK: &str = r"(?i)^(?:.?|n/?a|tb[acd]|none|unknown|s(?:ee|iehe) .*|[\[(（].*|备注|.?章)$";

pub(super) fn company(text: &str) -> Option<&str> {
    let name = regex!(COMPANY).captures(text)?.get(1)?.as_str();
    (!regex!(PROSE).is_match(name)).then_some(name)
}

/// The name with which a text starts.
pub(super) fn name(text: &str) -> Option<String> {
    let text = regex!(r"(?i)^(?:[a-z ]*name|company|firma|nom|naam|名称) ?: ?").replace(text, "");
    // A lone Chinese character at the end belongs to a heading that runs down the page.
    let end = regex!(r", [^,]*\d| - | ?\(.{0,4}章\)| \p{Han}$");
    let name = company(&text).or_else(|| end.split(&text).next())?;
    let is_address = regex!(r"@|^www\.|(?:^| )\d+(?:$|[, ])|\d{3}|^\PL*$").is_match(name);
    let is_other = is_label(name) || regex!(BLANK).is_match(name);
    (!is_other && (!is_address || company(name).is_some())).then(|| name.to_owned())
}

/// Whether a text begins another part of the invoice.
pub(super) fn is_heading(text: &str) -> bool {
    let heading = regex!(format!(
        r"(?i)^(?:# )?(?:(?:{SELLER}|{BUYER}) ?(?:[:/]|$)|{}(?:$|s?[- .:]|s?n[ru]|s?datum)
        |(?:{NAMED_DATE}|{BARE_DATE}|{BARE_TOTAL}|due date|description)(?:$|[ .:]))|发票",
        title()
    ));
    heading.is_match(text)
}

pub(super) fn is_label(text: &str) -> bool {
    text.contains(':') || text.eq_ignore_ascii_case("address") || is_heading(text)
}
