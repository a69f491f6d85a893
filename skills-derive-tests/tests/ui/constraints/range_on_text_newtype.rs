use skills_core::prelude::*;

#[payload]
struct Sku(String);

/// Accepts an order.
#[skill]
fn order_accept(#[schemars(range(max = 3))] value: Option<Sku>) {
    let _ = value;
}

fn main() {
    order_accept(Default::default());
    let executor = Executor::builder().build().unwrap();
    let _ = OrderAcceptSkill::call(&executor, Default::default());
}
