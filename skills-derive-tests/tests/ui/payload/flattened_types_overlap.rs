use skills_core::prelude::*;

#[payload]
struct Query {
    text: String,
}

#[payload]
struct Search {
    #[serde(flatten)]
    inner: Query,
}

#[payload]
struct Order {
    #[serde(flatten)]
    query: Query,
    #[serde(flatten)]
    search: Search,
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
