use skills_core::prelude::*;

#[payload]
struct Query {
    text: String,
}

/// Accepts an order.
#[skill]
fn order_accept(#[schemars(length(max = 3))] value: Option<Query>) {
    let _ = value;
}

fn main() {
    order_accept(Default::default());
    let executor = Executor::builder().build().unwrap();
    let _ = OrderAcceptSkill::call(&executor, Default::default());
}
