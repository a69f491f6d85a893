use skills_contract_tests::order;
use skills_core::prelude::*;

#[skill(implements = order)]
fn place(#[input] _input: order::Input) -> String {
    unimplemented!()
}

fn main() {}
