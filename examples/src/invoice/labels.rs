//! The words that introduce a value.
//!
//! A label counts only at the start of a cell, so "Due date" is never taken for "Date". A `NAMED`
//! label says that its value is the invoice's own; a `BARE` one is used where there is no other.

use regex::Regex;

pub(super) const TITLE: &str =
    r"(?:(?:tax|vat|commercial|sales) )?invoice|(?:schluss)?rechnung|发票";

pub(super) const NAMED_NUMBER: &str = concat!(
    r"(?:tax |vat )?inv(?:oice|\.)? ?(?:number|num|no|nr|id|ref(?:erence)?|n[°º]|№|#)",
    r"|rechnungs?[- ]?(?:nummer|nr)|re(?:ch|g)?\.?[- ]*nr|发票(?:号码|编号|号)",
);
pub(super) const BARE_NUMBER: &str = r"number|nummer|no|nr|№|#|beleg-?(?:nummer|nr)";

pub(super) const NAMED_DATE: &str = concat!(
    r"invoice(?: issue| ?/ ?tax)? date|issued? date|date of (?:issue|invoice)|date issued|issued(?: on)?",
    r"|(?:rechnungs|ausstellungs)-?datum|rechnungs-(?:/| und )(?:liefer|leistungs)datum",
    r"|ausgestellt am|(?:开票|发票|开具)日期",
);
pub(super) const BARE_DATE: &str = r"dated?|(?:beleg)?datum|日期";

pub(super) const NAMED_TOTAL: &str = concat!(
    r"(?:grand|invoice|gross) total|(?:invoice|gross) amount|total (?:invoice (?:amount|value)|gross)",
    r"|total(?: amount)? \(?(?:inc(?:l|luding)?\.?|with) (?:[\d.]+ ?% )?(?:vat|tax|gst)\)?",
    r"|(?:rechnungs|brutto|end)(?:betrag|summe)(?: \(?brutto\)?)?",
    r"|(?:gesamt(?:betrag|summe)?|summe|total) \(?(?:brutto|inkl\.? (?:[\d,]+ ?% )?(?:mwst|ust))\.?\)?",
    r"|gesamtbetrag|价税合计|含税(?:总额|总金额|合计)|发票金额",
);
pub(super) const BARE_TOTAL: &str =
    r"total(?: amount)?|gesamt(?:summe)?|summe|brutto|[合总]计(?:金额)?|总金?额|金额合计";
pub(super) const DUE: &str = concat!(
    r"(?:total )?(?:amount|balance|total) (?:due|payable|to pay)",
    r"|zahlbetrag|zu zahlen(?:der betrag)?|应付(?:金额|总额)",
);

pub(super) fn compile(pattern: &str) -> Regex {
    let pattern = pattern.replace(r"\d", "[0-9]").replace(r"\(", "[(（]").replace(r"\)", "[)）]");
    Regex::new(&pattern).expect("the patterns are constants")
}

/// A pattern for one of `words`, perhaps with its translation, up to where the value starts.
pub(super) fn label(words: &str) -> String {
    format!(r"(?i)^(?:{words})\.?(?: ?(?:/|\()? ?(?:{words}|total|date|datum)\.?\)?)?")
}

/// Where a new label starts after a value with only a space between them.
pub(super) fn starts_within(line: &str) -> impl Iterator<Item = usize> {
    let after_value = regex!(format!(
        r"(?i)(?:\d(?:,| -| /)?|[,日]) ((?:{NAMED_NUMBER}|{NAMED_DATE}|{NAMED_TOTAL}|{DUE})[ .:#]|(?:due date|seller|vendor|from|total):)"
    ));
    let chinese = regex!(r"[^:][ ,](\p{Han}{2,}:)");
    let found = after_value.captures_iter(line).chain(chinese.captures_iter(line));
    found.filter_map(|found| Some(found.get(1)?.start()))
}
