use skills_contract_tests::order;
use skills_core::prelude::*;

#[skill(implements = order)]
fn place(#[input] _input: order::Input) -> Result<order::Output, skills_contract_tests::count::Error> {
    unimplemented!()
}

fn main() {}
