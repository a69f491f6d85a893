use skills_contract_tests::order;
use skills_core::prelude::*;

#[skill(implements = order)]
fn place(#[input] _input: order::Input) -> Result<order::Output, order::Error> {
    unimplemented!()
}

/// Places an order.
#[skill(version = "2.0.0")]
fn order_place() {}

fn main() {}
