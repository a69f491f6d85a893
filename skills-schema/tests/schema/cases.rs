//! The expansion of a schema into cases, held against the validator.

use serde_json::{Value, json};
use skills_contract::schema::JsonType;
use skills_contract::schema::cases::{Case, Conditions, MOST_CASES, expand};
use skills_schema::validation::SubschemaValidators;
use skills_test_inputs::{cases, check_all, schema, value_for};

#[test]
fn fuzz_every_valid_value_meets_a_case() {
    let with_values = cases(300).map(|mut rng| {
        let root = schema(&mut rng);
        (Vec::from_iter((0..10).map(|_| value_for(&mut rng, &root))), root)
    });
    check_all(with_values, |(values, root)| {
        let validators = SubschemaValidators::new(root);
        let fields = root["properties"].as_object().into_iter().flatten();
        let places =
            fields.flat_map(|(name, field)| values.iter().map(move |it| (field, &it[name])));
        for (schema, value) in places.chain(values.iter().map(|value| (root, value))) {
            let is_met = |case: &Case<'_>| {
                case.allows(JsonType::of(value))
                    && case
                        .schemas
                        .iter()
                        .all(|it| it.is_boolean() || validators.accepts(it, value))
            };
            for conditions in [Conditions::Ignore, Conditions::Split, Conditions::SplitWithTest] {
                let cases = expand(root, &[schema], conditions).unwrap();
                assert!(!validators.accepts(schema, value) || cases.iter().any(is_met), "{value}");
            }
        }
    });
}

/// Sixty levels with two references each, which is 2^60 paths to `last`.
fn doubling(last: Value) -> Value {
    let mut root = json!({"$ref": "#/$defs/0", "$defs": {"60": last}});
    for level in 0..60 {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        root["$defs"][level.to_string()] = json!({"anyOf": [next, next]});
    }
    root
}

#[test]
fn an_expansion_ends_at_its_limits() {
    for (last, found) in [(json!({"type": "string"}), MOST_CASES), (json!(false), 0)] {
        let root = doubling(last);
        assert_eq!(expand(&root, &[&root], Conditions::Split).unwrap_err().len(), found);
    }
}

#[test]
fn a_cycle_of_references_ends() {
    let root = json!({"anyOf": [{"$ref": "#"}, {"type": "null"}]});
    assert_eq!(expand(&root, &[&root], Conditions::Split).unwrap().len(), 2);
}

#[test]
fn choices_are_those_that_every_list_has() {
    let root = json!({"enum": [1, 2, "a"], "allOf": [{"enum": [2.0, "a", "b"]}]});
    let cases = expand(&root, &[&root], Conditions::Split).unwrap();
    assert_eq!(cases[0].choices().unwrap(), [&json!(2), &json!("a")]);
}
