//! Which text is the name of a party to an invoice.

use super::labels::{BARE_DATE, BARE_TOTAL, BUYER, NAMED_DATE, SELLER, title};

/// A name up to its legal form, if nothing but an address follows.
const COMPANY: &str = r"^([^:]+?(?: (?:(?i:co\.,? ?ltd|ltd|limited|inc|incorporated|corp|corporation
    |llc|llp|plc|g?gmbh|mbh)\.?|Co\.|AG|KG|KGaA|OHG|GbR|SE|UG(?: \(haftungsbeschränkt\))?|eG
    |e\. ?[KV]\.|[BN]\.?V\.?|V\.?O\.?F\.?|L\.?P\.?|S\.?A\.?(?:S\.?U?|R\.?L\.?)?|S\.?à ?r\.?l\.?
    |EURL)|公司))(?:\.?$|,| - | \(| \d| au capital| \p{Han})";
/// Words that make a sentence of what comes before a legal form.
const PROSE: &str = r"©|^(?i:copyright|attn|c/o)| (?:by|to|from|is|an|bei|der|par|à|door|aan|-) ";
/// What stands in place of a name. "（章）" marks the place for a seal.
const BLANK: &str = r"(?i)^(?:n/?a|tb[acd]|none|unknown|s(?:ee|iehe) .*|[\[(（].*|\p{Han}{1,3})$";

pub(super) fn company(text: &str) -> Option<&str> {
    let name = regex!(COMPANY).captures(text)?.get(1)?.as_str();
    (!regex!(PROSE).is_match(name) && !is_heading(name)).then_some(name)
}

/// The name with which a text starts.
pub(super) fn name(text: &str) -> Option<String> {
    let text = regex!(r"(?i)^(?:name|company(?: name)?|firma|naam|名称) ?: ?").replace(text, "");
    // A Chinese name has no spaces, so what follows one belongs to the next box.
    let end = regex!(r", [^,]*\d| - | ?\(.{0,4}章\)| \p{Han}");
    let name = company(&text).or_else(|| end.split(&text).next())?;
    let address_or_prose = regex!(r"@|^www\.|(?:^| )\d+(?:$|[, ])|\d{3}|^\PL*$|^[a-z]+(?:$|[ .,])");
    let is_other = address_or_prose.is_match(name) && company(name).is_none();
    (!is_other && !is_label(name) && !regex!(BLANK).is_match(name)).then(|| name.to_owned())
}

/// Whether a text begins another part of the invoice.
pub(super) fn is_heading(text: &str) -> bool {
    let party = regex!(format!(r"(?i)^(?:{SELLER}|{BUYER}) ?(?:[:/]|$)|^description|^due date"));
    let title = regex!(format!(r"(?i)^(?:# )?{}s?(?:$|[- .:]|n[ru]|datum)|发票", title()));
    let field = regex!(format!(r"(?i)^(?:{NAMED_DATE}|{BARE_DATE}|{BARE_TOTAL})(?:$|[ .:])"));
    [party, title, field].iter().any(|heading| heading.is_match(text))
}

pub(super) fn is_label(text: &str) -> bool {
    text.contains(':') || text.eq_ignore_ascii_case("address") || is_heading(text)
}
