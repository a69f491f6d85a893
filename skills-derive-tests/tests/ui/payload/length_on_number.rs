use skills_core::prelude::*;

#[payload]
struct Order {
    #[schemars(length(max = 3))]
    boxes: u8,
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
