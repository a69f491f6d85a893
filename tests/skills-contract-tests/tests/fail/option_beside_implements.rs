use skills_contract_tests::order;
use skills_core::prelude::*;

#[skill(implements = order, timeout = "1s")]
fn place(#[input] _input: order::Input) -> Result<order::Output, order::Error> {
    unimplemented!()
}

fn main() {}
