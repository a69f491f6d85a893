use skills_core::prelude::*;

fn anything(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    true.into()
}

#[payload]
struct Order {
    #[schemars(schema_with = "anything", length(max = 3))]
    note: String,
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
