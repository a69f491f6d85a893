//! The first major, whose contract is too narrow for most invoices. Its callers keep working.

use skills_core::{payload, skill};

use super::{ExtractError, Kind, Scan, extract, short_text, v2};

/// What an invoice says.
#[payload]
#[derive(Debug, Clone, PartialEq)]
pub struct Invoice {
    /// The number that the seller gave the invoice.
    #[schemars(regex(pattern = r"^([A-Z]{2}-)?\d{8,12}$"))]
    pub invoice_number: String,
    /// The day on which it was issued.
    pub issue_date: chrono::NaiveDate,
    /// The total with tax, before any payment, in the invoice's currency.
    #[schemars(range(min = 0.01))]
    pub amount: f64,
    /// Who issued it.
    #[schemars(length(max = 100))]
    pub seller_name: String,
}

isolated! {
    /// Reads the number, date, amount and seller from an invoice. Does not check that it is genuine.
    ///
    /// Takes a PDF with a text layer, or plain text, in English, German or Chinese.
    #[skill(
        version = "1.2.0", timeout = "3500ms", tags = ["finance"], read_only,
        owner = "finance-team", goal("Saves typing an invoice in.", value = 3, unit = "minutes"),
        note = "A field that could be read in two ways is FIELD_MISSING, and never a guess.",
        accepts(mime = ["application/pdf", "text/plain"], pattern = "%PDF-|(?i:invoice|rechnung)|发票"),
        priority = 10, fallback(InvoiceExtractionPlainSkill),
    )]
    pub fn invoice_extraction(#[input] scan: Scan) -> Result<Invoice, ExtractError> {
        narrow(extract(&scan.image_bytes, &[Kind::Invoice])?)
    }
}

/// Reads an invoice as `invoice_extraction` does, but only from plain text of up to 64 KiB.
#[skill(timeout = "3500ms", tags = ["finance"], read_only, owner = "finance-team")]
pub fn invoice_extraction_plain(#[input] scan: Scan) -> Result<Invoice, ExtractError> {
    invoice_extraction(short_text(scan)?)
}

/// Refuses a value outside this contract with a declared error, which can name the value.
fn narrow(invoice: v2::Invoice) -> Result<Invoice, ExtractError> {
    let v2::Invoice { invoice_number, issue_date, amount, seller_name, .. } = invoice;
    let (field, found, allowed) = if !regex!(r"^([A-Z]{2}-)?\d{8,12}$").is_match(&invoice_number) {
        ("invoice_number", format!("{invoice_number:?}"), "8 to 12 digits, or those after \"AB-\"")
    } else if amount < 0.01 {
        ("amount", amount.to_string(), "no total under 0.01")
    } else if let length @ 101.. = seller_name.chars().count() {
        ("seller_name", format!("{length} characters"), "100")
    } else {
        return Ok(Invoice { invoice_number, issue_date, amount, seller_name });
    };
    let reason = format!("found {found}, but major 1 allows {allowed}; use invoice_extraction@2");
    Err(ExtractError::FieldMissing { field, reason })
}
