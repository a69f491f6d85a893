use skills_core::prelude::*;

#[payload]
struct Query {
    text: String,
}

type MaybeQuery = Option<Query>;

#[payload]
struct Order {
    #[serde(flatten)]
    query: MaybeQuery,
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
