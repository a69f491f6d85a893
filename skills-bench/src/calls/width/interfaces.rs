//! The ways into the executor beside a plain `call_json`.

use anyhow::Result;
use skills_core::Reply;
use skills_core::prelude::*;
use skills_core::routing::File;

use crate::stacks::ours::TotalSkill;
use crate::stacks::{Ours, Stack};
use crate::workload::{self, Invoice, Receipt};

/// Passes an invoice on.
#[skill]
async fn invoice_pass(#[input] invoice: Invoice) -> Invoice {
    invoice
}

/// Totals an invoice in three steps.
#[pipeline]
fn total_in_steps() -> impl Flow<Input = Invoice, Output = Receipt> {
    InvoicePassSkill.then(InvoicePassSkill).then(TotalSkill)
}

/// Totals the invoice in a file.
#[skill(accepts(mime = ["application/json"]))]
async fn total_file(text: &str) -> Result<Receipt, Internal> {
    Ok(workload::total(serde_json::from_str(text)?))
}

pub const NAMES: &[&str] = &["invoice_pass", "total_in_steps", "total_file"];

/// Defines a stack whose answer is a `Reply`.
macro_rules! interface {
    ($interface:ident, $name:literal, |$this:ident, $tool:pat_param, $input:ident| $call:expr) => {
        impl Stack for $interface<'_> {
            const NAME: &'static str = $name;
            type Reply = Reply;

            async fn call(&$this, $tool: &str, $input: &[u8]) -> Reply {
                $call
            }

            fn output(reply: &Reply) -> Result<&[u8], String> {
                Ours::output(reply)
            }
        }
    };
}

pub struct Lenient<'a>(pub &'a Executor);
pub struct Pipeline<'a>(pub &'a Executor);
/// The steps of the pipeline, each called by itself with the last one's output.
pub struct Steps<'a>(pub &'a Executor);
pub struct Routed<'a>(pub &'a Executor);

interface!(Lenient, "skills, lenient", |self, tool, input| self
    .0
    .call_json(tool, input)
    .lenient()
    .await);
interface!(Pipeline, "skills, pipeline of three", |self, _, input| self
    .0
    .call_json("total_in_steps", input)
    .await);
interface!(Steps, "skills, its three steps", |self, _, input| {
    let first = self.0.call_json("invoice_pass", input).await;
    let second = self.0.call_json("invoice_pass", first.json().unwrap_or_default()).await;
    self.0.call_json("total", second.json().unwrap_or_default()).await
});
interface!(Routed, "skills, routed as a file", |self, _, input| self
    .0
    .route(&File::new(input))
    .await
    .reply);
