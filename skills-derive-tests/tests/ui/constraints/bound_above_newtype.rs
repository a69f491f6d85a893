use skills_core::prelude::*;

#[payload]
struct Boxes(u8);

/// Accepts an order.
#[skill]
fn order_accept(#[schemars(range(max = 300))] value: Option<Boxes>) {
    let _ = value;
}

fn main() {
    order_accept(Default::default());
    let executor = Executor::builder().build().unwrap();
    let _ = OrderAcceptSkill::call(&executor, Default::default());
}
