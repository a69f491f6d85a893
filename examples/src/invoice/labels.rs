//! The words that introduce a value, in English, German, French, Dutch and Chinese.
//!
//! A label counts only at the start of a cell, so "Due date" is never taken for "Date". A `NAMED`
//! label says that its value is the invoice's own; a `BARE` one is used where there is no other.

use regex::Regex;

pub(super) const INVOICE: &str = r"(?:(?:tax|vat|commercial|sales|final) )?invoice
    |[a-zäöüß]*rechnung|facture(?: d.acompte)?|(?:verkoop)?factuur|发票";
pub(super) const CREDIT_NOTE: &str = r"credit ?(?:not[ae]|memo|invoice|factuur)|storno-?rechnung
    |rechnungsstorno|(?:facture d.)?avoir|note de crédit";
pub(super) const CORRECTION: &str = r"gutschrift|rechnungs-?korrektur|korrekturrechnung";
pub(super) const NUMBER: &str = r"number|nummer|num[ée]ro|num|no|nr|n ?[°º]|№|#";

pub(super) const NAMED_DATE: &str = r"date of (?:issue|invoice)|date issued|issued(?: on| at)?
    |(?:invoice(?: issue| ?/ ?tax)?|issued?|credit(?: note| memo)?) date|(?:开票|发票|开具)日期
    |(?:rechnungs|ausstellungs|gutschrifts?|factuur|creditnota)[- ]?datum|ausgestellt am
    |rechnungs-(?:/| und )(?:liefer|leistungs)datum|datum factuur|émise? le
    |date (?:de (?:la )?)?factur(?:e|ation)|date d.émission|date de l.avoir";
pub(super) const BARE_DATE: &str = r"dated?|(?:beleg-?)?datum|日期";

pub(super) const TAX: &str = r"(?:sales )?tax(?:es)?|vat|[gh]st|mwst|ust|[a-z]+steuer|tva|btw|税额";
pub(super) const NAMED_TOTAL: &str = r"(?:grand|invoice|gross) total|(?:invoice|gross) amount
    |total (?:invoice (?:amount|value)|gross|for this invoice|credit(?:ed)?)
    |(?:total(?: amount)?|(?:gesamt|rechnungs)(?:betrag|summe)?|summe|totaal(?:bedrag)?)
    (?: brutto)? \(?(?:in[ck][a-z]*\.?|with) (?:[\d.,]+ ?% )?(?:vat|tax|gst|mwst|ust|btw)\.?\)?
    |(?:rechnungs|brutto|end|gutschrifts?)(?:betrag|summe)(?: \(?brutto\)?)?
    |(?:gesamt(?:betrag|summe)?|summe|total) \(?brutto\)?|gesamtbetrag
    |(?:montant total|total|montant) (?:t\.?t\.?c|tvac)|factuur(?:bedrag|totaal)|eindtotaal
    |价税合计|\(小写\)|含税(?:总额|总金额|合计)|发票金额";
pub(super) const BARE_TOTAL: &str = r"total(?: amount)?|gesamt(?:summe)?|summe|brutto|montant total
    |totaal(?:bedrag)?|[合总]计(?:金额)?|总金?额|金额合计";
pub(super) const DUE: &str = r"(?:total )?(?:amount|balance|total|due) (?:due|payable|to pay)
    (?: (?:on|by) [^$€£]{3,16}?\d{4})?|zahlbetrag|zu zahlen(?:der betrag)?|应付(?:金额|总额)
    |(?:net|total|montant|somme) [àa] payer(?: ttc)?|(?:totaal )?te (?:betalen|voldoen)";

pub(super) const SELLER: &str = r"(?:invoice |bill(?:ed)? )?from|(?:sold|issued|billed) by
    |(?:seller|vendor|supplier|issuer|service provider)(?: name| details)?|verkäufer(?:in)?
    |rechnungs(?:aus|er)?steller(?:in)?|lieferant|aussteller|absender|von|vendeur|fournisseur
    |[ée]metteur|prestataire|leverancier|verkoper|afzender|van
    |(?:销售方|销货单位|销方|卖方|供应商|开票方|开票单位)(?:信息)?(?: ?名称)?|[销售]名称";
pub(super) const BUYER: &str = r"(?:(?:bill|sold|ship|invoice|issued|deliver)[a-z]* )?to
    (?: address)?|(?:invoice|prepared) for|(?:billing|shipping|delivery) address
    |(?:buyer|customer|client|recipient|purchaser|guest)(?: name| details)?|käufer|kunde
    |[a-z]*empfänger|(?:rechnungs|liefer)(?:adresse|anschrift)|auftraggeber|(?:rechnung )?an
    |acheteur|destinataire|(?:factur|adress|livr)é à|adresse de (?:facturation|livraison)|klant
    |(?:factuur )?aan|(?:factuur|aflever)adres|(?:购买方|购货单位|购方|买方|客户)(?:信息)?(?: ?名称)?";

/// Drops a pattern's line breaks with their indent, makes `\d` an ASCII digit, and lets `\(` and
/// `\)` match their full-width forms too.
pub(super) fn compile(pattern: &str) -> Regex {
    let regex = |pattern: &str| Regex::new(pattern).expect("the patterns are constants");
    let pattern = regex("\n *").replace_all(pattern, "");
    regex(&pattern.replace(r"\d", "[0-9]").replace(r"\(", "[(（]").replace(r"\)", "[)）]"))
}

/// A pattern for one of `words`, perhaps with its translation, up to where the value starts.
pub(super) fn label(words: &str) -> String {
    format!(r"(?i)^(?:{words})\.?(?: ?(?:/|\()? ?(?:{words}|total|date|datum)\.?\)?)?")
}

pub(super) fn title() -> String {
    format!("(?:{CREDIT_NOTE}|{CORRECTION}|{INVOICE})")
}

pub(super) fn named_number() -> String {
    let title = title();
    let named = format!(r"(?:{title}|inv\.?|re(?:ch|g)?\.?)s?[- ]*");
    format!(r"{named}(?:{NUMBER}|id|ref(?:erence)?|号码|编号|号)|(?:{NUMBER}) (?:de |d.)?{title}")
}

/// A `label` that follows a `value` with only a space between them.
pub(super) fn after_value() -> &'static Regex {
    regex!(format!(
        r"(?i)(?<value>\d(?:,| -| /)?|[,\p{{Han}})）]) (?<label>(?:{}|{NAMED_DATE}|{NAMED_TOTAL}
        |{DUE})[ .:#]|(?:due date|seller|vendor|from|total|名 *称|\p{{Han}}{{2,}}):)",
        named_number()
    ))
}
