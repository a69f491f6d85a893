//! The second major, which the bare name means. A wider output would break callers of the first.

use skills_core::{payload, skill};

use super::{ExtractError, Kind, Scan, extract, short_text};

/// What an invoice or a credit note says.
#[payload]
#[derive(Debug, Clone, PartialEq)]
pub struct Invoice {
    /// The number that the seller gave it, as printed.
    pub invoice_number: String,
    /// The day on which it was issued.
    pub issue_date: chrono::NaiveDate,
    /// The total with tax, before any payment. Negative for a credit note.
    pub amount: f64,
    /// The amount's ISO 4217 code. Null if the page does not settle it, as with a bare "$".
    #[schemars(regex(pattern = "^[A-Z]{3}$"))]
    pub currency: Option<String>,
    /// Who issued it.
    pub seller_name: String,
    /// Where the values were read.
    pub source: Source,
}

/// A part of the file.
#[payload]
#[derive(Debug, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The embedded Factur-X or ZUGFeRD data, which is exact. It is not compared with the page.
    Xml,
    /// The printed text, read by rules.
    Text,
}

isolated! {
    /// Reads the number, date, amount, currency and seller from an invoice or a credit note.
    ///
    /// Takes a Factur-X or ZUGFeRD PDF, or else a PDF with a text layer or plain text in English,
    /// German, French, Dutch or Chinese. Does not check that the invoice is genuine.
    #[skill(
        version = "2.0.0", timeout = "3500ms", tags = ["finance"], read_only,
        owner = "finance-team", goal("Saves typing an invoice in.", value = 3, unit = "minutes"),
        note = "Takes any invoice number and credit notes, and adds `currency` and `source`.",
        accepts(
            mime = ["application/pdf", "text/plain"],
            pattern = "%PDF-|(?i:invoice|rechnung|factu(re|ur)|credit ?(not[ae]|memo)|gutschrift|avoir n)|发票",
        ),
        // Above major 1, so that the shape of a routed reply does not depend on which is busier.
        priority = 20, fallback(InvoiceExtractionPlainSkill),
    )]
    pub fn invoice_extraction(#[input] scan: Scan) -> Result<Invoice, ExtractError> {
        extract(&scan.image_bytes, &[Kind::Invoice, Kind::CreditNote, Kind::Correction])
    }
}

/// Reads an invoice as `invoice_extraction` does, but only from plain text of up to 64 KiB.
#[skill(version = "2.0.0", timeout = "3500ms", tags = ["finance"], read_only, owner = "finance-team")]
pub fn invoice_extraction_plain(#[input] scan: Scan) -> Result<Invoice, ExtractError> {
    invoice_extraction(short_text(scan)?)
}
