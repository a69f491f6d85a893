use skills_contract_tests::order;
use skills_core::prelude::*;

#[skill(implements = order)]
fn place(_sku: String, _quantity: u64) -> Result<order::Output, order::Error> {
    unimplemented!()
}

fn main() {}
