use skills_contract_tests::order;
use skills_core::prelude::*;

#[skill(implements = std::fmt)]
fn place(#[input] _input: order::Input) -> Result<order::Output, order::Error> {
    unimplemented!()
}

fn main() {}
