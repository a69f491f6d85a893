use skills_contract_tests::order;
use skills_core::prelude::*;

#[skill(implements = order)]
fn place() -> Result<order::Output, order::Error> {
    unimplemented!()
}

fn main() {}
