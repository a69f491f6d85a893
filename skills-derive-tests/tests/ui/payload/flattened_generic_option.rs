use skills_core::prelude::*;

#[payload]
struct Query {
    text: String,
}

#[payload]
struct Order<T> {
    #[serde(flatten)]
    query: Option<T>,
}

/// Returns the order.
#[skill]
fn order_echo(order: Order<Query>) -> Order<Query> {
    order
}

fn main() {
    let _ = |order| order_echo(order);
    let executor = Executor::builder().build().unwrap();
    let _ = |order| OrderEchoSkill::call(&executor, order);
}
