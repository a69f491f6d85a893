//! Booking an invoice: a pipeline of three skills, an injected dependency and an undo step.

mod ledger;

use skills_core::prelude::*;

pub use self::ledger::{Ledger, PostError, Posting, ReverseError};
use crate::invoice::Scan;
use crate::invoice::v1::{Invoice, InvoiceExtractionSkill};

/// The largest amount that is booked without a person's approval.
const LIMIT: f64 = 100_000.0;

/// Reads an invoice, checks its amount and posts it to the ledger.
#[pipeline(
    tags = ["finance"], owner = "finance-team",
    goal("Saves checking an invoice and booking it.", value = 2, unit = "minutes"),
)]
pub fn invoice_book() -> impl Flow<Input = Scan, Output = Posting> {
    InvoiceExtractionSkill
        .then(AmountValidateSkill)
        .then(LedgerPostSkill)
        // For a longer pipeline, such as `invoice_book().then(PaySkill)`, whose next step fails.
        .undo(LedgerReverseSkill)
}

/// Why an amount cannot be booked.
#[derive(Debug, thiserror::Error, SkillError)]
pub enum AmountError {
    /// The amount needs a person's approval.
    #[error("{0} is above the limit of {LIMIT}")]
    AboveLimit(f64),
    /// The amount has more than two decimal places.
    #[error("{0} has more than two decimal places")]
    TooPrecise(f64),
}

/// Passes on an invoice whose amount is at most 100,000, with at most two decimal places.
#[skill(tags = ["finance"], owner = "finance-team", read_only)]
pub async fn amount_validate(#[input] invoice: Invoice) -> Result<Invoice, AmountError> {
    match invoice.amount {
        amount if amount > LIMIT => Err(AmountError::AboveLimit(amount)),
        amount if (amount * 100.0).round() / 100.0 != amount => {
            Err(AmountError::TooPrecise(amount))
        }
        _ => Ok(invoice),
    }
}

/// Posts an invoice to the ledger, unless its seller and number are there already.
#[skill(tags = ["finance"], owner = "finance-team")]
pub fn ledger_post(
    #[input] invoice: Invoice,
    #[inject] ledger: &Ledger,
) -> Result<Posting, PostError> {
    ledger.post(invoice)
}

/// Takes back a posting, so that its invoice can be posted again. A second call changes nothing.
#[skill(tags = ["finance"], owner = "finance-team", idempotent)]
pub fn ledger_reverse(
    #[input] posting: Posting,
    #[inject] ledger: &Ledger,
) -> Result<(), ReverseError> {
    ledger.reverse(posting)
}
