use skills_core::prelude::*;

#[payload]
#[serde(from = "String")]
struct Order(#[schemars(length(max = 3))] String);

impl From<String> for Order {
    fn from(text: String) -> Self {
        Self(text)
    }
}

/// Returns the order.
#[skill]
fn order_echo(order: Order) -> Order {
    order
}

fn main() {
    let _ = |order| order_echo(order);
    let executor = Executor::builder().build().unwrap();
    let _ = |order| OrderEchoSkill::call(&executor, order);
}
