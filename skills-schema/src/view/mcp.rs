//! A contract's schemas as MCP clients can take them.

use serde_json::{Value, json};
use skills_contract::Contract;
use skills_contract::schema::{Side, keywords, walk};

use super::flatten::one_object;
use super::loosen::{Subject, loosen};
use super::{UNIONS, portable};

/// The form in which outputs are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultForm {
    /// For a model, which gets a file or a long text once.
    Compact,
    /// For a program, which gets the output as the contract describes it.
    Exact,
}

/// The input schema. Clients pass it on to providers, so an enum at the root is one object, and
/// what a provider would refuse is said in words.
pub fn mcp_input_schema(contract: &Contract) -> Value {
    let mut schema = portable(&contract.input_schema, Side::Input);
    if is_enum(&schema) {
        schema = one_object(schema);
    }
    loosen(&mut schema, Subject::Input);
    let recent = || keywords::ALL.iter().filter(|keyword| keyword.is_since_2019);
    let is_recent = |schema: &Value| recent().any(|keyword| schema.get(keyword.name).is_some());
    if walk::all(&schema).into_iter().any(is_recent) {
        schema["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
    }
    schema.sort_all_objects();
    schema
}

/// Whether there are alternatives that are objects in their own right, and not mere conditions.
fn is_enum(root: &Value) -> bool {
    let is_variant =
        |branch: &Value| walk::in_place(root, [branch]).iter().any(|part| part["type"] == "object");
    (walk::in_place(root, [root]).into_iter())
        .flat_map(|schema| UNIONS.iter().filter_map(|union| schema[union].as_array()))
        .any(|branches| branches.iter().all(is_variant))
}

/// The output schema, which accepts every valid output. A plain text needs none, since it is sent
/// only as text, and neither does a `Content`, which is the result itself.
pub fn mcp_output_schema(contract: &Contract, form: ResultForm) -> Option<Value> {
    if contract.gives_content() {
        return None;
    }
    let mut schema = portable(&contract.output_schema, Side::Output);
    let says_nothing = |keyword: &String| ["type", "title", "description"].contains(&&**keyword);
    let is_plain_text = schema["type"] == "string"
        && schema.as_object().is_some_and(|all| all.keys().all(says_nothing));
    match form {
        ResultForm::Compact if is_plain_text => return None,
        ResultForm::Compact => loosen(&mut schema, Subject::OutputWithAttachments),
        ResultForm::Exact => loosen(&mut schema, Subject::Output),
    };
    let is_object = |schema: &Value| schema.get("type").map(|name| name == "object");
    if walk::holds_always(&schema, &schema, &is_object) {
        schema["type"] = json!("object");
    }
    schema.sort_all_objects();
    Some(schema)
}

/// The schema of `{"result": …}`, for clients that take only an object as an output.
pub fn wrapped_output_schema(mut view: Value) -> Value {
    let mut wrapper = json!({"type": "object", "required": ["result"]});
    if let Some(keywords) = view.as_object_mut().filter(|keywords| !keywords.contains_key("$id"))
        && let Some(definitions) = keywords.remove("$defs")
    {
        wrapper["$defs"] = definitions;
    }
    wrapper["properties"] = json!({"result": view});
    point_into_result(&mut wrapper);
    wrapper.sort_all_objects();
    wrapper
}

fn point_into_result(schema: &mut Value) {
    // The references under an `$id` start from there.
    let Some(keywords) = schema.as_object_mut().filter(|keywords| !keywords.contains_key("$id"))
    else {
        return;
    };
    if let Some(Value::String(reference)) = keywords.get_mut("$ref")
        && (reference == "#" || reference.starts_with("#/") && !reference.starts_with("#/$defs/"))
    {
        reference.insert_str(1, "/properties/result");
    }
    walk::for_each_subschema(keywords, |_, subschema| point_into_result(subschema));
}
