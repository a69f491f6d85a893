use skills_core::prelude::*;

/// Accepts an order.
#[skill]
fn order_accept(#[schemars(length(min = 1), length(max = 3))] value: String) {
    let _ = value;
}

fn main() {
    order_accept(Default::default());
    let executor = Executor::builder().build().unwrap();
    let _ = OrderAcceptSkill::call(&executor, Default::default());
}
