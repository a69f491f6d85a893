use std::collections::BTreeMap;

use skills_core::prelude::*;

#[payload]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Sku(#[schemars(length(max = 8))] String);

#[payload]
struct Order {
    stock: Vec<BTreeMap<Sku, u8>>,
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
