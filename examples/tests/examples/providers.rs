//! Provider tools for the examples, and for public tool definitions and calls.
//! With `--nocapture`, it prints how many are strict.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use skills_core::provider::{Dialect, Tool, Toolset};
use skills_core::{CodedError, Contract, Executor};
use skills_schema::view::mcp_input_schema;

use crate::{ROOT, executor};

const DIALECTS: [Dialect; 4] =
    [Dialect::OpenAiChat, Dialect::OpenAiResponses, Dialect::Anthropic, Dialect::Gemini];

fn shared(name: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/../../shared/data/{name}")).unwrap()
}

fn contract(tool: &Value, schema_key: &str) -> Contract {
    let text = |key| tool[key].as_str().unwrap();
    let mut contract = Contract::new(text("name"), text("description"));
    contract.input_schema = tool[schema_key].clone();
    contract
}

fn reference_calls() -> Vec<(Contract, Value)> {
    let calls = shared("tool-calls.jsonl");
    let calls = calls.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    calls.map(|mut call| (contract(&call, "input_schema"), call["arguments"].take())).collect()
}

/// Shapes that the public definitions lack.
fn awkward() -> Contract {
    let variant = |tag: &str| json!({"properties": {"kind": {"const": tag}, tag: {"$ref": "#"}}, "required": ["kind"]});
    let mut contract = Contract::new("awkward", "Has a union at the root, recursion and a tuple.");
    contract.input_schema = json!({
        "oneOf": [variant("left"), variant("right")],
        "properties": {
            "pair": {"prefixItems": [{"type": "string"}, {"enum": [1, null]}], "items": false},
            "ids": {"type": "array", "items": {"type": ["string", "integer"]}, "uniqueItems": true},
            "next": {"$ref": "#", "description": "The one after it."},
            "2": {"type": "boolean", "default": true},
            "10": {"type": "string", "format": "uri"},
        },
    });
    contract
}

#[test]
#[ignore = "needs Node and ../shared"]
fn every_export_succeeds_and_strict_ones_pass_openais_converter_unchanged() {
    let github: Value = serde_json::from_str(&shared("github-tools.json")).unwrap();
    let github = github["tools"].as_array().unwrap().iter();
    let sets: [(_, Vec<_>); 4] = [
        ("examples", executor().registry().iter().cloned().collect()),
        ("github-tools.json", github.map(|tool| contract(tool, "inputSchema")).collect()),
        ("tool-calls.jsonl", reference_calls().into_iter().map(|(skill, _)| skill).collect()),
        ("awkward", vec![awkward()]),
    ];
    for (set, contracts) in sets {
        assert!(contracts.iter().all(|contract| mcp_input_schema(contract)["type"] == "object"));
        for dialect in DIALECTS {
            // One at a time, since names repeat and a request's budget would hide the rest.
            let alone = |contract| Toolset::new(dialect, [contract]).tools()[0].clone();
            let tools: Vec<_> = contracts.iter().map(alone).collect();
            let strict = tools.iter().filter(|tool| tool.is_strict).count();
            println!("{set}, {dialect}: {strict} of {} strict", tools.len());
            for tool in &tools {
                assert_eq!(tool.parameters["type"], "object");
                let is_explained = tool.is_strict != tool.not_strict_because.is_some();
                assert!(is_explained || dialect == Dialect::Gemini, "{tool:?}");
                tool.not_strict_because.iter().for_each(|why| println!("  {}: {why}", tool.name));
            }
            if dialect == Dialect::OpenAiResponses {
                assert!(strict * 10 >= tools.len() * 8);
                assert_eq!(converter_findings(&tools), format!("{strict} checked\n"));
            }
        }
    }
}

fn converter_findings(tools: &[Tool]) -> String {
    let mut node = Command::new("node")
        .arg(format!("{ROOT}/../tests/skills-host-tests/outside/strict-schemas.js"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("node is on the PATH");
    let definitions: Value = tools.iter().map(Tool::definition).collect();
    node.stdin.take().unwrap().write_all(definitions.to_string().as_bytes()).unwrap();
    String::from_utf8(node.wait_with_output().unwrap().stdout).unwrap()
}

/// Each number and boolean as a string, wherever the schema states its type.
fn quoted(value: &Value, schema: &Value) -> Value {
    match value {
        Value::Number(_) | Value::Bool(_) if schema.get("type").is_some() => {
            value.to_string().into()
        }
        Value::Array(items) => items.iter().map(|item| quoted(item, &schema["items"])).collect(),
        Value::Object(members) => (members.iter())
            .map(|(key, member)| (key.clone(), quoted(member, &schema["properties"][key])))
            .collect(),
        _ => value.clone(),
    }
}

/// As a model in strict mode sends it: with `null` for each field that it does not use.
fn with_nulls(value: &Value, schema: &Value) -> Value {
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) => {
            items.iter().map(|item| with_nulls(item, &schema["items"])).collect()
        }
        (Value::Object(_), Some(fields)) => fields
            .iter()
            .map(|(key, field)| (key.clone(), with_nulls(&value[key], field)))
            .collect(),
        _ => value.clone(),
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn every_reference_call_reaches_its_function_however_a_model_writes_it() {
    let calls = reference_calls();
    assert_eq!(calls.len(), 399);
    for (contract, arguments) in calls {
        let echo = |input: Value, _| async move { Ok::<_, CodedError>(input) };
        let builder = Executor::builder().only([""; 0]).register(contract.clone(), echo);
        let executor = builder.build().unwrap();
        let reply = executor.call_json(&contract.name, arguments.to_string()).await;
        assert_eq!(reply.data(), Some(&arguments), "{reply}");

        let schema = &contract.input_schema;
        for dialect in DIALECTS {
            let tools = Toolset::new(dialect, [&contract]);
            for sent in [&arguments, &quoted(&arguments, schema), &with_nulls(&arguments, schema)] {
                let reply = tools.tools()[0].call(&executor, &sent.to_string()).await;
                assert_eq!(reply.data(), Some(&arguments), "{dialect} {sent}: {reply}");
            }
        }
    }
}
