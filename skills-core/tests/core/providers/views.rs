use serde_json::{Map, Value, json};
use skills_core::provider::Dialect::{self, Anthropic, Gemini, OpenAiChat, OpenAiResponses};
use skills_core::provider::Toolset;
use skills_core::{Contract, Version};

use super::{DIALECTS, accepts, contract, doubling, executor, tool, written};

fn fields(dialect: Dialect, name: &str) -> Value {
    tool(dialect, &contract(name)).parameters["properties"].take()
}

fn reason(dialect: Dialect, contract: &Contract) -> String {
    let tool = tool(dialect, contract);
    assert!(!tool.is_strict);
    tool.not_strict_because.unwrap()
}

#[test]
fn each_dialect_has_its_own_envelope() {
    let definitions = |dialect| Toolset::new(dialect, [&contract("tool_nothing")]).definitions();
    let (name, text) = ("tool_nothing", "Deprecated: Use `tool_parcel`.\n\nTakes nothing.");
    let empty = json!({"type": "object", "properties": {}, "additionalProperties": false});
    let mut all_required = empty.clone();
    all_required["required"] = json!([]);

    let mut function =
        json!({"name": name, "description": text, "parameters": all_required, "strict": true});
    assert_eq!(definitions(OpenAiChat), json!([{"type": "function", "function": function}]));
    function["type"] = json!("function");
    assert_eq!(definitions(OpenAiResponses), json!([function]));
    assert_eq!(
        definitions(Anthropic),
        json!([{"name": name, "description": text, "input_schema": empty, "strict": true}])
    );
    let declaration = json!({"name": name, "description": text, "parametersJsonSchema": empty});
    assert_eq!(definitions(Gemini), json!([{"functionDeclarations": [declaration]}]));
}

#[test]
fn an_optional_field_is_nullable_only_where_the_dialect_demands_it() {
    let list = json!({"type": "array", "items": {"type": "string"}});
    assert_eq!(fields(Anthropic, "tool_parcel")["labels"], list);
    assert_eq!(fields(Gemini, "tool_parcel")["labels"], list);
    let strict = tool(OpenAiChat, &contract("tool_parcel")).parameters;
    assert_eq!(strict["properties"]["labels"], json!({"anyOf": [list, {"type": "null"}]}));
    assert_eq!(strict["required"], json!(["from", "hits", "labels", "speed", "to"]));

    let plain = Toolset::without_strict(OpenAiChat, [&contract("tool_parcel")]);
    assert_eq!(plain.tools()[0].parameters["properties"]["labels"], list);
    assert_eq!(plain.definitions()[0]["function"].get("strict"), None);
}

#[test]
fn an_optional_scalar_is_nullable_in_the_shorter_form() {
    let count = json!({"type": "integer", "minimum": 1});
    let contract = written(json!({"properties": {"count": count, "mode": {"enum": ["a"]}}}));
    let view = tool(OpenAiChat, &contract).parameters;
    assert_eq!(view["properties"]["count"], json!({"type": ["integer", "null"], "minimum": 1}));
    assert!(accepts(&view, &json!({"count": null, "mode": null})));
    assert!(!accepts(&view, &json!({"count": 0, "mode": null})));
}

#[test]
fn a_foreign_object_is_closed_only_in_a_strict_view() {
    let foreign = |field: Value| written(json!({"x-foreign": true, "properties": {"a": field}}));
    let plain = foreign(json!({"type": "string"}));
    assert_eq!(
        tool(Gemini, &plain).parameters,
        json!({"type": "object", "properties": {"a": {"type": "string"}}})
    );
    for dialect in [OpenAiChat, Anthropic] {
        let strict = tool(dialect, &plain);
        assert!(strict.is_strict && strict.parameters["additionalProperties"] == false);
        let map = tool(dialect, &foreign(json!({"type": "object"})));
        assert!(!map.is_strict && map.parameters.get("additionalProperties").is_none());
        assert_eq!(map.parameters["properties"]["a"]["additionalProperties"], true);
    }
}

#[test]
fn a_default_is_not_said_twice() {
    for (text, default, is_said) in [
        ("The state. Defaults to `open`.", json!("open"), true),
        ("Be brief (default: true)", json!(true), true),
        ("The default is 1.5.", json!(1), false),
        ("Default: -1", json!(1), false),
        ("Open or closed.", json!("open"), false),
    ] {
        let contract =
            written(json!({"properties": {"a": {"description": text, "default": default}}}));
        let view = tool(Gemini, &contract).parameters;
        let expected =
            if is_said { text.to_owned() } else { format!("{text}\ndefault: {default}") };
        assert_eq!(view["properties"]["a"]["description"], expected);
    }
}

#[test]
fn a_null_with_a_meaning_of_its_own_is_kept() {
    let owner = json!({"type": ["string", "null"], "description": "Null clears it."});
    let contract = written(json!({"properties": {"owner": owner}}));
    assert!(accepts(&tool(Anthropic, &contract).parameters, &json!({"owner": null})));
    assert_eq!(
        reason(OpenAiChat, &contract),
        "`owner` gives `null` another meaning than leaving it out"
    );
}

#[test]
fn every_view_is_an_object_in_plain_forms() {
    let (executor, doubling) = (executor(), doubling());
    for dialect in DIALECTS {
        for tool in Toolset::new(dialect, executor.registry().iter().chain([&doubling])).tools() {
            let (view, text) = (&tool.parameters, tool.parameters.to_string());
            assert!(view["type"] == "object" && view.get("anyOf").is_none(), "{text}");
            assert!(!accepts(view, &json!([])));
            let forms =
                ["oneOf", "allOf", "const", "nullable", "uint", "prefixItems", "unevaluated"];
            let has_lists = tool.is_strict && matches!(dialect, OpenAiChat | OpenAiResponses);
            let list = (!has_lists).then_some(r#""type":["#);
            for form in forms.into_iter().chain([r#""items":true"#]).chain(list) {
                assert!(!text.contains(form), "{form} in {text}");
            }
        }
    }
}

#[test]
fn recursion_is_strict_only_where_the_dialect_has_it() {
    let tree = contract("tool_tree");
    assert!(tool(OpenAiChat, &tree).is_strict);
    assert_eq!(reason(Anthropic, &tree), "it has a recursive type, at #/$defs/Root");
    let node = &tool(Gemini, &tree).parameters["$defs"]["Root"];
    assert_eq!(node.get("required"), None);
    assert_eq!(node["properties"]["kids"]["description"], "Must be sent");
}

#[test]
fn any_value_and_maps_are_kept_and_not_strict() {
    for dialect in [OpenAiChat, Anthropic] {
        let any = reason(dialect, &contract("tool_anything"));
        assert_eq!(any, "`extra` takes any value; `rows[]` takes any value");
        let map = reason(dialect, &contract("tool_maps"));
        assert!(map.starts_with("`counts` takes keys of the caller's choice"), "{map}");
    }
    for dialect in DIALECTS {
        assert_eq!(fields(dialect, "tool_anything")["extra"], json!({}));
        let maps = fields(dialect, "tool_maps");
        assert_eq!(maps["counts"]["additionalProperties"]["type"], "integer");
        assert_eq!(maps["names"]["additionalProperties"], json!({"type": "string"}));
    }
}

#[test]
fn what_a_dialect_lacks_is_said_in_the_description() {
    let anthropic = tool(Anthropic, &contract("tool_rules"));
    let rules = &anthropic.parameters["properties"];
    assert!(anthropic.is_strict);
    assert_eq!(
        rules["size"],
        json!({"type": "integer", "description": "At least 1 and at most 9"})
    );
    assert_eq!(
        rules["name"],
        json!({"type": "string", "description": r"Must match the pattern ^\p{Lu}"})
    );
    assert!(anthropic.left_out.contains(&"`size` must be at least 1 and at most 9".to_owned()));

    let openai = fields(OpenAiChat, "tool_rules");
    assert_eq!(openai["size"], json!({"type": "integer", "minimum": 1, "maximum": 9}));
    assert_eq!(
        openai["pair"]["description"],
        "Must hold, in this order, a string, then an integer"
    );
    assert!(accepts(&openai["pair"], &json!(["a", 1])) && !accepts(&openai["pair"], &json!(["a"])));
}

#[test]
fn an_enum_at_the_root_is_one_object_with_its_forms_in_words() {
    let shape = tool(Anthropic, &contract("tool_shape"));
    assert_eq!(shape.parameters["required"], json!(["kind"]));
    assert_eq!(
        shape.description,
        "Takes an enum as the whole input.\n\nMust take one of 4 forms:\n\
         - `kind` = \"circle\", `radius`, optionally `label` \
           (must fit the JSON Schema {\"properties\":{\"label\":{\"type\":\"string\"}}}): A round one.\n\
         - `kind` = \"square\", `side`, optionally `label` \
           (must fit the JSON Schema {\"properties\":{\"label\":{\"type\":\"boolean\"}}})\n\
         - `kind` = \"house\", `street`, optionally `zip`: Where somebody lives.\n\
         - `kind` = \"dot\""
    );
    let nested = &fields(Anthropic, "tool_variants")["shapes"]["items"]["anyOf"][0];
    assert_eq!(nested["properties"]["kind"], json!({"type": "string", "enum": ["circle"]}));
}

#[test]
fn a_condition_is_described_and_its_fields_are_offered() {
    let contract = written(json!({
        "properties": {"gift": {"type": "boolean"}},
        "if": {"properties": {"gift": {"const": true}}},
        "then": {"properties": {"card": {"type": "string"}}, "required": ["card"]},
    }));
    let tool = tool(Anthropic, &contract);
    assert!(accepts(&tool.parameters, &json!({"gift": true, "card": "For you"})));
    assert!(
        tool.description.contains(r#"Must fit the JSON Schema {"if":"#),
        "{}",
        tool.description
    );
}

#[test]
fn fields_that_are_named_like_keywords_survive() {
    let names = |dialect| -> Vec<String> {
        fields(dialect, "tool_keywords").as_object().unwrap().keys().cloned().collect()
    };
    assert_eq!(names(Gemini), ["$ref", "_ref", "format", "pattern", "properties", "title", "type"]);
    for mut renamed in [names(Anthropic), names(OpenAiChat)] {
        renamed.sort();
        assert_eq!(renamed, ["_ref", "_ref_2", "format", "pattern", "properties", "title", "type"]);
    }
}

fn with_fields(name: &str, count: usize, field: &Value) -> Contract {
    let fields: Map<_, _> = (0..count).map(|index| (format!("f{index}"), field.clone())).collect();
    let mut contract = written(json!({"properties": fields}));
    contract.name = name.to_owned();
    contract
}

#[test]
fn anthropics_budgets_are_spent_in_order() {
    let text = json!({"type": "string"});
    let optional =
        [("a", 20), ("b", 5), ("c", 4)].map(|(name, count)| with_fields(name, count, &text));
    assert_eq!(
        Toolset::new(Anthropic, &optional).notes(),
        ["`b` is not strict: a request may have 24 optional fields in strict tools; \
          earlier tools use 20, and it needs 5"]
    );
    let many: Vec<_> = (0..21).map(|index| with_fields(&format!("t{index}"), 0, &text)).collect();
    let tools = Toolset::new(Anthropic, &many);
    assert_eq!(tools.tools().iter().position(|tool| !tool.is_strict), Some(20));

    let unions = |count| with_fields("u", count, &json!({"type": ["string", "integer"]}));
    assert!(tool(Anthropic, &unions(16)).is_strict);
    assert!(reason(Anthropic, &unions(17)).contains("16 unions"));
}

#[test]
fn openais_and_geminis_limits_are_reported() {
    let choices = |count| with_fields("e", 1, &json!({"enum": Vec::from_iter(0..count)}));
    assert!(tool(OpenAiChat, &choices(1_000)).is_strict);
    assert_eq!(
        reason(OpenAiChat, &choices(1_001)),
        "it has 1001 enum values, and the limit is 1000"
    );
    let nest = |levels| {
        written((0..levels).fold(
            json!({"type": "null"}),
            |inner, _| json!({"properties": {"a": inner}, "required": ["a"]}),
        ))
    };
    assert!(tool(OpenAiChat, &nest(10)).is_strict);
    assert_eq!(reason(OpenAiChat, &nest(11)), "it has 11 levels of nesting, and the limit is 10");

    let many: Vec<_> =
        (0..513).map(|index| Contract::new(format!("t{index}"), "Does it.")).collect();
    assert_eq!(
        Toolset::new(Gemini, &many).notes(),
        ["Gemini takes at most 512 tools, and these are 513: offer a subset"]
    );
}

#[test]
fn the_newest_major_has_the_bare_name() {
    let old = written(json!({"type": "object"}));
    let mut new = old.clone();
    new.version = Version::new(2, 0, 0);
    let tools = Toolset::new(Gemini, [&old, &new, &old]);
    let names: Vec<_> = tools.tools().iter().map(|tool| (&*tool.name, &*tool.skill)).collect();
    assert_eq!(names, [("written_v1", "written@1"), ("written", "written@2")]);
}

#[test]
fn the_rules_of_each_form_are_said_in_words() {
    let form = |unit: &str, most: u16| {
        let fields = json!({"unit": {"const": unit}, "size": {"type": "integer", "maximum": most}});
        json!({"type": "object", "properties": fields, "required": ["unit"], "minProperties": 2})
    };
    for shared in [json!({}), json!({"unit": {"type": "string"}, "size": {"type": "integer"}})] {
        let forms = [form("px", 500), form("pct", 100)];
        let contract = written(json!({"type": "object", "properties": shared, "oneOf": forms}));
        for dialect in DIALECTS {
            let words = tool(dialect, &contract).description;
            let says = |unit, most| {
                words
                    .lines()
                    .any(|line| [unit, most, "minProperties"].iter().all(|it| line.contains(it)))
            };
            assert!(says("px", "500") && says("pct", "100"), "{words}");
        }
    }
}

#[test]
fn a_recursive_reference_that_is_wrapped_in_all_of_stays_a_reference() {
    let node = json!({"allOf": [{"$ref": "#/$defs/Node"}], "description": "A node."});
    let definition = json!({"type": "object", "properties": {"left": node, "right": node}});
    let contract = written(json!({"properties": {"head": node}, "$defs": {"Node": definition}}));
    let tool = tool(OpenAiChat, &contract);
    assert!(tool.is_strict, "{:?}", tool.not_strict_because);
    assert!(accepts(&tool.parameters, &json!({"head": {"left": null, "right": null}})));
    assert!(!accepts(&tool.parameters, &json!({"head": {"left": null, "right": 1}})));
}
