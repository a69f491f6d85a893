use skills_core::prelude::*;

/// Accepts an order.
#[skill]
fn order_accept(#[schemars(pattern("^1"))] value: u32) {
    let _ = value;
}

fn main() {
    order_accept(Default::default());
    let executor = Executor::builder().build().unwrap();
    let _ = OrderAcceptSkill::call(&executor, Default::default());
}
