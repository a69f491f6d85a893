use std::collections::BTreeMap;

use skills_core::prelude::*;

#[payload]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Sku(#[schemars(length(max = 8))] String);

/// Accepts an order.
#[skill]
fn order_accept(value: BTreeMap<Sku, u8>) {
    let _ = value;
}

fn main() {
    order_accept(Default::default());
    let executor = Executor::builder().build().unwrap();
    let _ = OrderAcceptSkill::call(&executor, Default::default());
}
