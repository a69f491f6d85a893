//! The types, tool bodies and inputs that all stacks share.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Terms {
    a: i32,
    b: i32,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Sum {
    sum: i64,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Invoice {
    #[schemars(pattern(r"^[A-Z]{2}-[0-9]{8,12}$"))]
    number: String,
    #[schemars(extend("format" = "date"))]
    date: String,
    #[schemars(length(min = 1, max = 100))]
    seller: String,
    #[schemars(length(min = 1, max = 100))]
    buyer: String,
    currency: Currency,
    #[schemars(range(min = 0, max = 1))]
    tax_rate: f64,
    paid: bool,
    #[schemars(length(min = 1))]
    items: Vec<Item>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Currency {
    Eur,
    Gbp,
    Usd,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
struct Item {
    #[schemars(pattern(r"^[A-Z]{3}-[0-9]{5}$"))]
    sku: String,
    #[schemars(length(min = 1, max = 200))]
    description: String,
    #[schemars(range(min = 1, max = 10_000))]
    quantity: u32,
    #[schemars(range(min = 0))]
    unit_price: f64,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Receipt {
    #[schemars(pattern(r"^[A-Z]{2}-[0-9]{8,12}$"))]
    number: String,
    #[schemars(extend("format" = "date"))]
    date: String,
    #[schemars(range(min = 0))]
    total: f64,
    lines: usize,
}

/// The body of the tool `add`.
pub fn add(terms: Terms) -> Sum {
    Sum { sum: i64::from(terms.a) + i64::from(terms.b) }
}

/// The body of the tool `total`.
pub fn total(invoice: Invoice) -> Receipt {
    let prices = invoice.items.iter().map(|item| f64::from(item.quantity) * item.unit_price);
    Receipt {
        total: prices.sum::<f64>() * (1.0 + invoice.tax_rate),
        lines: invoice.items.len(),
        number: invoice.number,
        date: invoice.date,
    }
}

/// The body of the tool `overdraw`, whose receipt breaks its schema.
pub fn overdraw(invoice: Invoice) -> Receipt {
    Receipt { total: -1.0, ..total(invoice) }
}

/// One call and its right answer.
#[derive(Clone)]
pub struct Workload {
    pub name: &'static str,
    pub tool: &'static str,
    pub input: Vec<u8>,
    /// The output, or words that a validating stack's refusal must hold.
    pub expected: Result<Value, &'static str>,
}

impl Workload {
    pub fn tiny() -> Result<Self> {
        let terms = Terms { a: 2, b: 40 };
        Self::answered("tiny", "add", terms, add)
    }

    pub fn typical() -> Result<Self> {
        Self::answered("typical", "total", invoice(5), total)
    }

    pub fn large() -> Result<Self> {
        Self::answered("large", "total", invoice(1_000), total)
    }

    pub fn ten_times_large() -> Result<Self> {
        Self::answered("10 x large", "total", invoice(10_000), total)
    }

    /// The same call of the skill that has the same body, and is not `async`.
    pub fn on_sync_skill(&self) -> Self {
        Self { tool: if self.tool == "add" { "add_sync" } else { "total_sync" }, ..self.clone() }
    }

    /// The typical call with one quantity out of range.
    pub fn refused() -> Result<Self> {
        Self::broken("refused", "/items/2/quantity", json!(0))
    }

    /// One call for each kind of rule. All deserialise, so only validation can stop them.
    pub fn breaches() -> Result<[Self; 5]> {
        Ok([
            Self::refused()?,
            Self::broken("broken pattern", "/items/4/sku", json!("bolt"))?,
            Self::broken("broken length", "/seller", json!(""))?,
            Self::broken("broken format", "/date", json!("2026-02-30"))?,
            Self {
                name: "broken output",
                tool: "overdraw",
                expected: Err("output"),
                ..Self::typical()?
            },
        ])
    }

    /// Takes the right answer from the body itself, so that no stack is the judge of another.
    pub fn answered<I: Serialize, O: Serialize>(
        name: &'static str,
        tool: &'static str,
        input: I,
        body: fn(I) -> O,
    ) -> Result<Self> {
        Ok(Self {
            name,
            tool,
            input: serde_json::to_vec(&input)?,
            expected: Ok(serde_json::to_value(body(input))?),
        })
    }

    fn broken(name: &'static str, pointer: &'static str, value: Value) -> Result<Self> {
        let mut input = serde_json::to_value(invoice(5))?;
        *input.pointer_mut(pointer).expect("the invoice has this field") = value;
        Ok(Self { name, tool: "total", input: serde_json::to_vec(&input)?, expected: Err(pointer) })
    }
}

/// A valid invoice with so many line items.
pub fn invoice(lines: u32) -> Invoice {
    let item = |line| Item {
        sku: format!("BLT-{line:05}"),
        description: format!("Stainless hex bolt, lot {line:05}"),
        quantity: 1 + line % 9,
        unit_price: f64::from(1_025 + line * 37 % 8_000) / 100.0,
    };
    Invoice {
        number: "DE-20260001".into(),
        date: "2026-03-14".into(),
        seller: "Example Metals".into(),
        buyer: "Example Ltd".into(),
        currency: Currency::Eur,
        tax_rate: 0.19,
        paid: false,
        items: (0..lines).map(item).collect(),
    }
}
