use skills_contract_tests::order;
use skills_core::prelude::*;

#[skill(implements = order)]
fn place(#[input] _input: order::Input) -> Result<order::Output, order::Error> {
    unimplemented!()
}

#[skill(implements = order)]
fn place_again(#[input] _input: order::Input) -> Result<order::Output, order::Error> {
    unimplemented!()
}

fn main() {}
