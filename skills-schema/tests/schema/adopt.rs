//! Foreign schemas, held against jsonschema's own reading of each draft.

use serde_json::{Value, json};
use skills_contract::Contract;
use skills_contract::schema::{Side, walk};
use skills_schema::view::{self, Budget, Provider, ProviderView, ResultForm};
use skills_schema::{adopt, soundness};
use skills_test_inputs::{cases, check_all, damage_json, schema, value_for};

const DRAFTS: [&str; 5] = [
    "https://json-schema.org/draft/2020-12/schema",
    "https://json-schema.org/draft/2019-09/schema",
    "http://json-schema.org/draft-07/schema#",
    "http://json-schema.org/draft-06/schema#",
    "http://json-schema.org/draft-04/schema#",
];

/// The schema with the spellings of an earlier draft, in which it may mean something else.
fn in_draft(mut schema: Value, draft: &str) -> Value {
    walk::edit_each(std::slice::from_mut(&mut schema), &mut |keywords| {
        if draft != DRAFTS[0] && keywords.contains_key("prefixItems") {
            walk::rename(keywords, "items", "additionalItems");
            walk::rename(keywords, "prefixItems", "items");
        }
        // Only from 2020-12 on does `unevaluatedItems` pass over what `contains` matches, and
        // `adopt` reads it so in 2019-09 too.
        if draft == DRAFTS[1] {
            keywords.remove("contains");
        }
        if DRAFTS[2..].contains(&draft) {
            walk::rename(keywords, "dependentRequired", "dependencies");
            walk::rename(keywords, "dependentSchemas", "dependencies");
        }
        for (bound, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")]
        {
            if draft == DRAFTS[4] && keywords.contains_key(exclusive) {
                walk::rename(keywords, exclusive, bound);
                keywords.insert(exclusive.to_owned(), true.into());
            }
        }
    });
    schema["$schema"] = draft.into();
    schema
}

#[test]
fn fuzz_an_adopted_schema_accepts_what_its_draft_does() {
    let compile = |it: &Value| jsonschema::options().should_validate_formats(false).build(it).ok();
    let with_values = cases(300).map(|mut rng| {
        let root = schema(&mut rng);
        let values = Vec::from_iter((0..10).map(|_| value_for(&mut rng, &root)));
        json!([in_draft(root, rng.choice(DRAFTS).unwrap()), values]).to_string()
    });
    let mut compared = 0;
    check_all(with_values, |case| {
        let (given, values): (Value, Vec<Value>) = serde_json::from_str(case).unwrap();
        let Some(reference) = compile(&given) else { return };
        let adopted = adopt(&given, Side::Input);
        let own = compile(&adopted).unwrap();
        for value in &values {
            assert_eq!(own.is_valid(value), reference.is_valid(value), "{value} in {adopted}");
        }
        compared += 1;
    });
    assert!(compared > 200, "{compared}");
}

#[test]
fn fuzz_a_damaged_schema_is_refused_or_can_be_offered() {
    let sound = json!({
        "$id": "http://example.com/tool/", "type": "object", "required": ["a"],
        "properties": {
            "a": {"$ref": "n", "nullable": true},
            "b": {"items": [{"$ref": "#m"}, {"$ref": "#"}], "additionalItems": false},
            "c": {"$ref": "#/components/schemas/A B", "required": true},
            "d": {"anyOf": [{"not": {}}, {"type": "string", "pattern": r"^(?!-)[\w-.]{2}\Z"}]},
            "e": {"minimum": 0, "exclusiveMinimum": true, "$dynamicRef": "#/properties/d"},
        },
        "dependencies": {"a": ["b"], "c": {"patternProperties": {"^x": {"$ref": "n"}}}},
        "definitions": {"n": {"$id": "n", "type": "integer"}, "m": {"$anchor": "m", "enum": ["a"]}},
        "components": {"schemas": {"A B": {"type": "object", "propertyNames": {"maxLength": 3}}}},
    });
    let damaged = cases(200).filter_map(|mut rng| {
        let mut given: Value = serde_json::from_slice(&damage_json(&mut rng, &sound)).ok()?;
        given
            .as_object_mut()?
            .insert("$schema".into(), rng.choice(&DRAFTS[..2])?.to_owned().into());
        Some(given.to_string())
    });
    let mut offered = 0;
    check_all(damaged, |given| {
        let (given, mut contract) =
            (serde_json::from_str(given).unwrap(), Contract::new("a", "A."));
        contract.input_schema = adopt(&given, Side::Input);
        contract.output_schema = adopt(&given, Side::Output);
        let contract = contract.normalized();
        if !soundness::malformed(&contract).is_empty()
            || !soundness::unenforceable(&contract).is_empty()
        {
            return;
        }
        let mut views = vec![view::mcp_input_schema(&contract)];
        views.extend(view::mcp_output_schema(&contract, ResultForm::Exact));
        views.extend([Provider::OpenAi, Provider::Anthropic, Provider::Gemini].map(|provider| {
            ProviderView::new(provider, &contract, Budget::of(provider).as_mut()).parameters
        }));
        views.iter().for_each(|view| assert!(jsonschema::validator_for(view).is_ok(), "{view}"));
        offered += 1;
    });
    assert!(offered > 10, "{offered}");
}
