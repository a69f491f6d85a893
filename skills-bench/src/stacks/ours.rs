//! `skills` with its defaults: validation both ways, deadline, panic guard, call id and metrics.

use anyhow::Result;
use skills_core::{Builder, Executor, Reply, skill};

use super::Stack;
use crate::workload::{self, Invoice, Receipt, Sum, Terms};

/// Adds two integers.
#[skill]
pub async fn add(#[input] terms: Terms) -> Sum {
    workload::add(terms)
}

/// Adds two integers, and is no write.
#[skill(read_only)]
async fn add_read_only(#[input] terms: Terms) -> Sum {
    workload::add(terms)
}

/// Totals an invoice.
#[skill]
pub async fn total(#[input] invoice: Invoice) -> Receipt {
    workload::total(invoice)
}

/// Adds two integers, on the pool of threads.
#[skill]
fn add_sync(#[input] terms: Terms) -> Sum {
    workload::add(terms)
}

/// Totals an invoice, on the pool of threads.
#[skill]
fn total_sync(#[input] invoice: Invoice) -> Receipt {
    workload::total(invoice)
}

/// Returns a receipt that breaks its schema.
#[skill]
async fn overdraw(#[input] invoice: Invoice) -> Receipt {
    workload::overdraw(invoice)
}

pub struct Ours(pub Executor);

impl Ours {
    pub fn new() -> Result<Self> {
        Ok(Self(Self::builder().build()?))
    }

    pub fn builder() -> Builder {
        Executor::builder().only([
            "add",
            "add_read_only",
            "total",
            "add_sync",
            "total_sync",
            "overdraw",
        ])
    }
}

impl Stack for Ours {
    const NAME: &str = "skills";
    type Reply = Reply;

    async fn call(&self, tool: &str, input: &[u8]) -> Reply {
        self.0.call_json(tool, input).await
    }

    fn output(reply: &Reply) -> Result<&[u8], String> {
        let reason = || reply.error().map(ToString::to_string).unwrap_or_default();
        reply.json().map(str::as_bytes).ok_or_else(reason)
    }
}
