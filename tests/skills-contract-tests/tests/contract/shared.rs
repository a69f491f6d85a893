//! Real schemas from `../shared`. Each set becomes a program under the target
//! folder, which sends values through every generated `Input`.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

const DRIVER: &str = include_str!("../driver/round_trip.rs");

fn shared(name: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(name);
    fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

/// A contract file and the inputs to send.
type Tool = (String, Vec<Value>);

fn round_trip(set: &str, tools: &[Tool]) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(set);
    fs::create_dir_all(&folder).unwrap();
    let mut program = format!("{DRIVER}\ntools! {{\n");
    for (index, (contract, inputs)) in tools.iter().enumerate() {
        let path = folder.join(format!("{index}.skill.yaml"));
        fs::write(&path, contract).unwrap();
        writeln!(program, "    tool_{index} = {path:?}, {:?};", json!(inputs).to_string()).unwrap();
    }
    fs::write(folder.join("main.rs"), program + "}\n").unwrap();
    trybuild::TestCases::new().pass(folder.join("main.rs"));
}

fn contract(name: &str, description: &Value, input_schema: &Value) -> String {
    json!({"name": name, "description": description, "input_schema": input_schema, "output_schema": {}}).to_string()
}

/// Valid values, which between them use every field, choice and alternative.
fn samples(schema: &Value) -> Vec<Value> {
    if let Some(ways) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        return ways.iter().flat_map(samples).collect();
    }
    if let Some(choices) = schema["enum"].as_array() {
        return choices.clone();
    }
    match schema["type"].as_str() {
        Some("string") => vec![json!("text")],
        Some("number" | "integer") => {
            vec![json!(1), schema.get("maximum").cloned().unwrap_or(json!(1_u64 << 40))]
        }
        Some("boolean") => vec![json!(true), json!(false)],
        Some("null") => vec![Value::Null],
        Some("array") => {
            let empty = schema.get("minItems").is_none().then(|| json!([]));
            empty.into_iter().chain([samples(&schema["items"]).into()]).collect()
        }
        Some("object") if schema.get("properties").is_some() => object_samples(schema),
        _ => vec![json!({"any": [1, null]})],
    }
}

fn object_samples(schema: &Value) -> Vec<Value> {
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let least = Value::from_iter(
        required.map(|name| (name, samples(&schema["properties"][name]).remove(0))),
    );
    let mut objects = vec![least.clone()];
    for (name, field) in schema["properties"].as_object().unwrap() {
        for value in samples(field) {
            objects.push(least.clone());
            objects.last_mut().unwrap()[name] = value;
        }
    }
    objects
}

#[test]
#[ignore = "needs ../shared"]
fn github_tools_and_the_invoice_contract() {
    let list: Value = serde_json::from_str(&shared("data/github-tools.json")).unwrap();
    let mut tools: Vec<Tool> = (list["tools"].as_array().unwrap().iter())
        .map(|tool| {
            let schema = &tool["inputSchema"];
            (
                contract(tool["name"].as_str().unwrap(), &tool["description"], schema),
                samples(schema),
            )
        })
        .collect();
    assert_eq!(tools.len(), 59);
    tools.push((shared("invoice_extraction.skill.yaml"), vec![json!({"image_bytes": "JVBERg=="})]));
    round_trip("github-tools", &tools);
}

#[test]
fn an_imported_tool_keeps_its_unlisted_fields_and_its_odd_rules() {
    let fields = json!({
        "price": {"type": "string", "pattern": "^(?!0)[0-9]+$", "default": "1"},
        "id": {"type": "string", "format": "uuid4", "min": 1},
        "box": {"type": "object", "properties": {"n": {"type": "integer"}}},
        "never": false,
    });
    let file = json!({
        "name": "imported",
        "description": "Is foreign.",
        "input_schema": {"type": "object", "properties": fields, "x-foreign": true},
        "output_schema": {"x-skills-type": "content"},
    });
    let input = json!({"id": "a", "other": [1], "box": {"n": 1, "other": null}});
    round_trip("imported", &[(file.to_string(), vec![input])]);
}

#[test]
#[ignore = "needs ../shared"]
fn reference_calls() {
    let tools: Vec<Tool> = (shared("data/tool-calls.jsonl").lines())
        .map(|line| {
            let call: Value = serde_json::from_str(line).unwrap();
            let contract =
                contract(call["id"].as_str().unwrap(), &call["description"], &call["input_schema"]);
            (contract, vec![call["arguments"].clone()])
        })
        .collect();
    assert_eq!(tools.len(), 399);
    round_trip("tool-calls", &tools);
}
