//! Invoice extraction: an isolated skill in two majors, with declared errors and a fallback.
//!
//! This file, `v1` and `v2` are the whole contract. The other modules know nothing of the
//! framework: `xml` reads what a `pdf` embeds. Without that, `text` makes a `layout`, in which each
//! field's module uses `search` to find its `labels`.

/// A regex that is compiled on first use, by [`labels::compile`].
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::invoice::labels::compile(&$pattern));
        &*REGEX
    }};
}

/// Isolates a skill, since a PDF can make its parser spin or swell. Start-up refuses a limit that
/// the system cannot enforce, so each asks for what it has: a memory limit, a process, or neither.
macro_rules! isolated {
    ($(#[doc = $doc:literal])* #[skill($($option:tt)*)] $function:item) => {
        $(#[doc = $doc])*
        #[cfg_attr(target_os = "linux", skill($($option)* isolate(memory = "512MiB")))]
        #[cfg_attr(all(unix, not(target_os = "linux")), skill($($option)* isolate))]
        #[cfg_attr(not(unix), skill($($option)*))]
        $function
    };
}

mod amounts;
mod currency;
mod dates;
mod document;
mod fields;
mod labels;
mod layout;
mod names;
mod pdf;
mod search;
mod seller;
mod text;
mod total;
pub mod v1;
pub mod v2;
mod xml;

use skills_core::{Blob, SkillError, payload};

use self::document::{Document, Kind};
use self::layout::Layout;
use self::v2::{Invoice, Source};

/// The document to read.
#[payload]
#[derive(Debug, Clone, PartialEq)]
pub struct Scan {
    /// The file's bytes, in Base64.
    pub image_bytes: Blob,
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

/// A fallback runs in the caller's process, on input that may just have brought a worker down.
fn short_text(scan: Scan) -> Result<Scan, ExtractError> {
    let reason = "the file is a PDF or larger than 64 KiB; use invoice_extraction";
    let is_safe = scan.image_bytes.len() <= 64 << 10 && !pdf::is_pdf(&scan.image_bytes);
    is_safe.then_some(scan).ok_or(ExtractError::ImageCorrupt(reason))
}

/// Reads a document of one of the `accepted` kinds.
fn extract(bytes: &[u8], accepted: &[Kind]) -> Result<Invoice, ExtractError> {
    let lines = if pdf::is_pdf(bytes) {
        let pdf = pdf::open(bytes).map_err(ExtractError::ImageCorrupt)?;
        if let Some(invoice) = xml::read(&pdf) {
            return Ok(invoice);
        }
        pdf::lines(&pdf).map_err(ExtractError::ImageCorrupt)?
    } else {
        text::lines(bytes).map_err(ExtractError::ImageCorrupt)?
    };
    let layout = &Layout(lines.iter().map(text::pieces).filter(|row| !row.is_empty()).collect());
    let document = &Document::new(layout, accepted).map_err(ExtractError::NoInvoiceDetected)?;

    let missing = |field| move |reason| ExtractError::FieldMissing { field, reason };
    let invoice_number = fields::number(document).map_err(missing("invoice_number"))?;
    let issue_date = fields::issue_date(document).map_err(missing("issue_date"))?;
    let (amount, totals) = total::find(document).map_err(missing("amount"))?;
    let currency = currency::find(layout, &totals).map_err(missing("currency"))?;
    let seller_name = seller::find(layout).map_err(missing("seller_name"))?;
    Ok(Invoice { invoice_number, issue_date, amount, currency, seller_name, source: Source::Text })
}
