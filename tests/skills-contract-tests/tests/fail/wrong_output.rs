use skills_contract_tests::order;
use skills_core::prelude::*;

#[skill(implements = order)]
fn place(#[input] _input: order::Input) -> Result<String, order::Error> {
    unimplemented!()
}

fn main() {}
