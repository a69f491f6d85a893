use skills_core::prelude::*;

#[payload]
fn order_count() -> usize {
    0
}

fn main() {
    order_count();
}
