//! Invoice extraction: an isolated skill with a struct for its input, declared errors and a fallback.
//!
//! This file is the whole contract. The modules under it are ordinary code that knows nothing of
//! the framework: `text` and `pdf` turn bytes into a `layout`, in which `fields`, `total` and
//! `seller` `search` for `labels` and read `dates` and `amounts`.

/// A regex compiled on first use, in which `\d` is an ASCII digit and `\(` and `\)` also match
/// their full-width forms.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::invoice::labels::compile(&$pattern));
        &*REGEX
    }};
}

mod amounts;
mod dates;
mod fields;
mod labels;
mod layout;
mod pdf;
mod search;
mod seller;
mod text;
mod total;

use chrono::NaiveDate;
use skills_core::{Blob, SkillError, payload, skill};

/// The document to read.
#[payload]
#[derive(Debug, Clone, PartialEq)]
pub struct Scan {
    /// The file's bytes, in Base64.
    pub image_bytes: Blob,
}

/// What an invoice says.
#[payload]
#[derive(Debug, Clone, PartialEq)]
pub struct Invoice {
    /// The number that the seller gave the invoice.
    #[schemars(regex(pattern = r"^([A-Z]{2}-)?\d{8,12}$"))]
    pub invoice_number: String,
    /// The day on which it was issued.
    pub issue_date: NaiveDate,
    /// The total with tax, before any payment, in the invoice's currency.
    #[schemars(range(min = 0.01))]
    pub amount: f64,
    /// Who issued it.
    #[schemars(length(max = 100))]
    pub seller_name: String,
}

/// Why an invoice could not be read.
#[derive(Debug, Clone, PartialEq, thiserror::Error, SkillError)]
pub enum ExtractError {
    /// The file could not be decoded.
    #[error("{0}")]
    ImageCorrupt(&'static str),
    /// The file holds no invoice.
    #[error("{0}")]
    NoInvoiceDetected(String),
    /// An invoice was found, but a required field was not.
    #[error("{field}: {reason}")]
    FieldMissing {
        /// The name of the output field.
        field: &'static str,
        /// What was found in its place, and why that is no answer.
        reason: String,
    },
}

/// Defines the skill once, with the isolation that this system has.
macro_rules! invoice_extraction {
    ($($isolation:tt)*) => {
        /// Reads the number, date, amount and seller from an invoice. Does not check that it is genuine.
        ///
        /// Takes a PDF with a text layer, or plain text, in English, German or Chinese.
        #[skill(
            version = "1.2.0", timeout = "3500ms", tags = ["finance"], read_only,
            owner = "finance-team",
            goal("Saves typing an invoice in.", value = 3, unit = "minutes"),
            note = "A field that could be read in two ways is FIELD_MISSING, and never a guess.",
            accepts(
                mime = ["application/pdf", "text/plain"],
                pattern = "%PDF-|(?i:invoice|rechnung)|发票",
            ),
            priority = 10,
            fallback(InvoiceExtractionPlainSkill),
            $($isolation)*
        )]
        pub fn invoice_extraction(#[input] scan: Scan) -> Result<Invoice, ExtractError> {
            extract(&scan.image_bytes)
        }
    };
}

// A PDF can make its parser spin or swell. Start-up refuses a limit that the system cannot
// enforce, so each system asks for what it has: a memory limit, a worker process, or neither.
#[cfg(target_os = "linux")]
invoice_extraction!(isolate(memory = "512MiB"));
#[cfg(all(unix, not(target_os = "linux")))]
invoice_extraction!(isolate);
#[cfg(not(unix))]
invoice_extraction!();

/// Reads an invoice as `invoice_extraction` does, but only from plain text of up to 64 KiB.
#[skill(timeout = "3500ms", tags = ["finance"], read_only, owner = "finance-team")]
pub fn invoice_extraction_plain(#[input] scan: Scan) -> Result<Invoice, ExtractError> {
    // This runs in the caller's process, on input that may just have brought a worker down.
    if scan.image_bytes.len() > 64 << 10 || text::is_pdf(&scan.image_bytes) {
        return Err(ExtractError::ImageCorrupt(
            "the file is a PDF or larger than 64 KiB; use invoice_extraction",
        ));
    }
    extract(&scan.image_bytes)
}

fn extract(bytes: &[u8]) -> Result<Invoice, ExtractError> {
    let layout = text::read(bytes).map_err(ExtractError::ImageCorrupt)?;
    fields::expect_invoice(&layout).map_err(ExtractError::NoInvoiceDetected)?;

    let missing = |field| move |reason| ExtractError::FieldMissing { field, reason };
    Ok(Invoice {
        invoice_number: fields::number(&layout).map_err(missing("invoice_number"))?,
        issue_date: fields::issue_date(&layout).map_err(missing("issue_date"))?,
        amount: total::find(&layout).map_err(missing("amount"))?,
        seller_name: seller::find(&layout).map_err(missing("seller_name"))?,
    })
}
