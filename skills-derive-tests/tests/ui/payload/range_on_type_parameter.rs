use skills_core::prelude::*;

#[payload]
struct Order<T> {
    #[schemars(range(max = 3))]
    boxes: T,
}

/// Returns the order.
#[skill]
fn order_echo(order: Order<u8>) -> Order<u8> {
    order
}

fn main() {
    let _ = |order| order_echo(order);
    let executor = Executor::builder().build().unwrap();
    let _ = |order| OrderEchoSkill::call(&executor, order);
}
