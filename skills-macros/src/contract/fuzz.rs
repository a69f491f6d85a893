//! Random schemas through the generator. `skills-test-inputs` says how to try more.

use std::collections::BTreeSet;

use serde_json::Value;
use skills_contract::Contract;
use skills_test_inputs::{cases, check_all};

use super::{emit, schema, types};

#[test]
fn each_schema_without_mistakes_gives_rust_items_with_names_of_their_own() {
    check_all(cases(100).map(|mut rng| skills_test_inputs::schema(&mut rng).to_string()), |text| {
        let mut contract = Contract::new("a", "A.");
        contract.input_schema = serde_json::from_str::<Value>(text).unwrap();
        contract.output_schema = contract.input_schema.clone();
        if !schema::mistakes(&contract).is_empty() {
            return;
        }
        let mut names = BTreeSet::new();
        for definition in types::definitions(&contract) {
            assert!(names.insert(definition.name.to_string()), "{}", definition.name);
            syn::parse2::<syn::File>(emit::types::define(&definition, &contract)).unwrap();
        }
        assert!(names.contains("Input") && names.contains("Output"));
    });
}
