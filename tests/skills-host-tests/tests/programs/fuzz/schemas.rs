//! Whatever walks a schema, held against the validator.

use serde_json::{Value, json};
use skills_core::Contract;
use skills_core::export::Format;
use skills_core::provider::{Dialect, Toolset};
use skills_schema::compare;
use skills_schema::validation::Validator;
use skills_schema::view::{ResultForm, mcp_input_schema, mcp_output_schema};
use skills_test_inputs::{Rng, check_all, edit_schema, value_for};

use super::{contract_of, parse, schemas};

fn values(rng: &mut Rng, schema: &Value) -> Vec<Value> {
    (0..30).map(|_| value_for(rng, schema)).collect()
}

#[track_caller]
fn assert_takes_all(wide: &Value, narrow: &Value, values: &[Value]) {
    let [takes, gives] = [wide, narrow].map(|schema| Validator::new(schema).unwrap());
    if let Some(lost) = values.iter().find(|it| gives.accepts(it) && !takes.accepts(it)) {
        panic!("{lost} fits\n{narrow}, but not\n{wide}");
    }
}

#[test]
fn a_normal_form_compiles_and_is_its_own() {
    check_all(schemas(150), |(text, _)| {
        let mut contract = skills_core::Contract::new("a", "A.");
        contract.input_schema = parse(text);
        let once = Contract::normalized(contract);
        Validator::new(&once.input_schema).unwrap();
        assert_eq!(Contract::normalized(once.clone()).input_schema, once.input_schema);
        assert!(Format::Markdown.render(&once).contains("A."));
    });
}

#[test]
fn the_views_for_mcp_agree_with_the_contract() {
    check_all(schemas(150), |(text, rng)| {
        let Some(contract) = contract_of(&parse(text)) else { return };
        let values = values(&mut rng.clone(), &parse(text));
        let output = mcp_output_schema(&contract, ResultForm::Exact).unwrap();
        assert_takes_all(&output, &contract.output_schema, &values);
        // These may be loosened, or said in words.
        let is_exact = [
            "e+308",
            "92233720",
            "18446744",
            "pattern",
            "refixItems",
            "unevaluatedItems",
            "$ref",
            "format",
        ]
        .iter()
        .all(|sign| !text.contains(sign));
        if is_exact {
            assert_takes_all(&contract.output_schema, &output, &values);
        }

        // The view of an input invites no needless null.
        let input = mcp_input_schema(&contract);
        let mut values = values;
        values.retain(|value| !value.to_string().contains("null"));
        // An enum at the root becomes one object. Where that is open, a field of one variant has
        // its type in the others too.
        let is_whole = ["anyOf", "oneOf", "allOf"].iter().all(|it| !parse(text)[it].is_array());
        if is_whole || input["additionalProperties"] == false {
            assert_takes_all(&input, &contract.input_schema, &values);
        }
        if is_whole && is_exact {
            assert_takes_all(&contract.input_schema, &input, &values);
        }
    });
}

#[test]
fn the_view_for_each_provider_is_a_schema_of_an_object() {
    check_all(schemas(60), |(text, _)| {
        let Some(contract) = contract_of(&parse(text)) else { return };
        for dialect in [Dialect::OpenAiChat, Dialect::Anthropic, Dialect::Gemini] {
            let set = Toolset::new(dialect, [&contract]);
            let view = &set.tools()[0].parameters;
            assert_eq!(view["type"], json!("object"));
            Validator::new(view).unwrap_or_else(|error| panic!("{error} in {view}"));
        }
    });
}

#[test]
fn no_value_contradicts_a_proof() {
    check_all(schemas(100), |(text, rng)| {
        let (mut rng, old) = (rng.clone(), parse(text));
        let mut new = old.clone();
        edit_schema(&mut rng, &mut new);
        let values = [values(&mut rng, &old), values(&mut rng, &new)].concat();
        let (Some(old), Some(new)) = (contract_of(&old), contract_of(&new)) else { return };
        for [old, new] in
            [[old.input_schema, new.input_schema], [old.output_schema, new.output_schema]]
        {
            assert!(compare::differences(&old, &old).is_empty());
            compare::differences(&old, &new);
            for (wide, narrow) in [(&old, &new), (&new, &old)] {
                if compare::covers(wide, narrow) {
                    assert_takes_all(wide, narrow, &values);
                }
            }
        }
    });
}
