use skills_core::prelude::*;

#[payload]
#[serde(untagged)]
enum Order {
    Small(#[schemars(range(max = 9))] u32),
    Large(u32),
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
