//! Whatever an exported schema invites reaches the function, or gets an error that names a
//! rule which the model was told of in words.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::{Union, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use skills_core::provider::{Dialect, Toolset};

use super::turns::response;
use super::{DIALECTS, executor};
use crate::support::code;

const CASES: usize = 100;

/// Values that `schema` allows. It knows only the keywords that a view may have.
fn invited(root: &Value, schema: &Value, levels: usize) -> BoxedStrategy<Value> {
    let inner = |schema| invited(root, schema, levels.saturating_sub(1));
    let number = |keyword, default| schema[keyword].as_u64().unwrap_or(default);
    if let Some(reference) = schema["$ref"].as_str() {
        return invited(root, root.pointer(&reference[1..]).unwrap(), levels);
    }
    if let Some(ways) = schema["anyOf"].as_array() {
        return Union::new(ways.iter().map(|way| invited(root, way, levels))).boxed();
    }
    if let Some(names) = schema["type"].as_array() {
        let of_type = |name: &Value| {
            let mut schema = schema.clone();
            schema["type"] = name.clone();
            invited(root, &schema, levels)
        };
        return Union::new(names.iter().map(of_type)).boxed();
    }
    if let Some(choices) = schema["enum"].as_array() {
        return select(choices.clone()).boxed();
    }
    let values = match schema["type"].as_str() {
        Some("null") => vec![Value::Null],
        Some("boolean") => vec![json!(true), json!(false)],
        Some("string") => vec![json!("Ab"), json!("7"), json!("null"), json!("")],
        Some("integer") => vec![json!(number("minimum", 1)), json!(number("maximum", 7))],
        Some("array") if levels == 0 => vec![json!([])],
        Some("array") => {
            let lengths = number("minItems", 0) as usize..=number("maxItems", 2) as usize;
            let items = prop::collection::vec(inner(&schema["items"]), lengths);
            return items.prop_map(Value::from).boxed();
        }
        Some("object") => {
            let listed = schema["properties"].as_object().into_iter().flatten();
            let free = schema.get("additionalProperties").filter(|values| **values != false);
            let members = listed.map(|(name, field)| (name.as_str(), field));
            let members = members.chain(free.map(|values| ("12", values))).map(|(name, field)| {
                let is_required =
                    schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
                let member = (Just(name.to_owned()), inner(field));
                match is_required {
                    true => member.prop_map(Some).boxed(),
                    false => prop::option::of(member).boxed(),
                }
            });
            let members: Vec<_> = members.collect();
            return members.prop_map(|members| members.into_iter().flatten().collect()).boxed();
        }
        _ => vec![Value::Null, json!("7"), json!([1.5]), json!({"a": null})],
    };
    select(values).boxed()
}

#[tokio::test]
async fn what_a_view_invites_reaches_the_function_or_gets_a_useful_error() {
    let executor = executor();
    let mut runner =
        TestRunner::new(Config { rng_seed: RngSeed::Fixed(2026), ..Config::default() });
    for dialect in DIALECTS {
        let tools = Toolset::new(dialect, executor.registry().iter());
        for tool in tools.tools() {
            let view = jsonschema::validator_for(&tool.parameters).unwrap();
            let values = invited(&tool.parameters, &tool.parameters, 5);
            // The values that are made here keep within every bound that is only described.
            let is_exact = !matches!(&*tool.name, "tool_shape" | "tool_drawing" | "tool_rules")
                && (dialect, &*tool.name) != (Dialect::Gemini, "tool_tree");
            let mut accepted = 0;
            for _ in 0..CASES {
                let value = values.new_tree(&mut runner).unwrap().current();
                assert!(view.is_valid(&value), "{value}");
                let body = response(dialect, &[(&tool.name, &value.to_string())], false);
                let (_, reply) = executor.call_tools(&tools, body).await.unwrap().calls.remove(0);
                let Some(error) = reply.error() else {
                    accepted += 1;
                    continue;
                };
                let case = format!("{dialect} {} {value}: {reply}", tool.name);
                assert!(!is_exact && code(&reply) == "INVALID_INPUT", "{case}");
                for detail in error.details() {
                    assert!(!detail.path.is_empty() && detail.rule != "schema", "{case}");
                    assert!(!detail.message.contains("not a known field"), "{case}");
                }
            }
            assert!(accepted > 0, "{dialect} {}", tool.name);
        }
    }
}
