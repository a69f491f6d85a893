use skills_core::prelude::*;

#[payload]
struct Query {
    text: String,
}

/// Accepts an order.
#[skill]
fn order_accept(#[serde(flatten)] value: Option<Query>) {
    let _ = value;
}

fn main() {
    order_accept(Default::default());
    let executor = Executor::builder().build().unwrap();
    let _ = OrderAcceptSkill::call(&executor, Default::default());
}
