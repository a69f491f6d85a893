//! rig's `ToolSet`, built once and executed inline, with no agent around it.

use std::convert::Infallible;

use anyhow::Result;
use rig_agent::tool::{Tool, ToolContext, ToolSet};
use schemars::schema_for;
use serde_json::Value;

use super::{Stack, bytes_or_reason};
use crate::workload::{self, Invoice, Receipt, Sum, Terms};

struct Add;

impl Tool for Add {
    const NAME: &str = "add";
    type Args = Terms;
    type Output = Sum;
    type Error = Infallible;

    fn description(&self) -> String {
        "Adds two integers.".into()
    }

    fn parameters(&self) -> Value {
        schema_for!(Terms).to_value()
    }

    async fn call(&self, _: &mut ToolContext, terms: Terms) -> Result<Sum, Infallible> {
        Ok(workload::add(terms))
    }
}

struct Total;

impl Tool for Total {
    const NAME: &str = "total";
    type Args = Invoice;
    type Output = Receipt;
    type Error = Infallible;

    fn description(&self) -> String {
        "Totals an invoice.".into()
    }

    fn parameters(&self) -> Value {
        schema_for!(Invoice).to_value()
    }

    async fn call(&self, _: &mut ToolContext, invoice: Invoice) -> Result<Receipt, Infallible> {
        Ok(workload::total(invoice))
    }
}

pub struct Rig(ToolSet);

impl Rig {
    pub fn new() -> Self {
        let mut tools = ToolSet::default();
        tools.add_tool(Add);
        tools.add_tool(Total);
        Self(tools)
    }
}

impl Stack for Rig {
    const NAME: &str = "rig ToolSet";
    type Reply = Result<String>;

    async fn call(&self, tool: &str, input: &[u8]) -> Self::Reply {
        let mut context = ToolContext::default();
        let result = self.0.execute(tool, str::from_utf8(input)?, &mut context).await;
        Ok(result.into_result()?.render())
    }

    fn output(reply: &Self::Reply) -> Result<&[u8], String> {
        bytes_or_reason(reply)
    }
}
