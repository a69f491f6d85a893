use skills_core::prelude::*;

const LEAST: u8 = 10;

/// Accepts an order.
#[skill]
fn order_accept(#[schemars(range(min = LEAST, max = 1))] value: u8) {
    let _ = value;
}

fn main() {
    order_accept(Default::default());
    let executor = Executor::builder().build().unwrap();
    let _ = OrderAcceptSkill::call(&executor, Default::default());
}
