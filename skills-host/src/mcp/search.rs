//! Three tools that search and call the skills, in place of a long list. There are two for calling,
//! so that the one marked read-only reaches only skills that are `read_only`.

use std::collections::BTreeMap;

use rmcp::model::{ContentBlock, Tool};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use skills_core::{CallError, codes};

use super::call::{AdmittedCall, Request};
use super::catalog::{Kind, Offer};
use super::result::ToolResult;
use crate::mcp_tools::Outputs;

const SEARCH: &str = "skills_search";
const READ: &str = "skills_read";
const CALL: &str = "skills_call";
pub(super) const NAMES: [&str; 3] = [SEARCH, READ, CALL];
/// For a model that calls a skill as if it were a tool.
pub(super) const ADVICE: &str = "there is no such tool: find a skill with `skills_search`, and pass \
                                 its name to `skills_read` or `skills_call`";
const MOST_FOUND: usize = 8;

#[derive(Deserialize)]
struct SearchArguments {
    query: String,
}

#[derive(Deserialize)]
struct CallArguments<'a> {
    name: String,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

/// The definitions of the tools. One that could reach no skill is left out.
pub(super) fn tools(request: &Request<'_>) -> Vec<Tool> {
    let visible =
        || request.catalog.visible(Kind::Tool, request.grant).map(|offer| &offer.contract);
    let mut tags: Vec<_> =
        visible().flat_map(|contract| &contract.tags).map(String::as_str).collect();
    tags.sort_unstable();
    tags.dedup();
    tags.truncate(50);
    let topics =
        if tags.is_empty() { String::new() } else { format!(" Topics: {}.", tags.join(", ")) };

    let mut tools = vec![json!({
        "name": SEARCH,
        "description": format!(
            "Finds the best matches among {} skills, each with its input schema and the tool that calls it.{topics}",
            visible().count(),
        ),
        "inputSchema": {
            "type": "object",
            "properties": {"query": {"type": "string", "description": "A few words for what should be done."}},
            "required": ["query"],
            "additionalProperties": false,
        },
        "annotations": {"readOnlyHint": true, "openWorldHint": false},
    })];
    if visible().any(|contract| contract.read_only) {
        tools.push(call_tool(READ, "that changes nothing", json!({"readOnlyHint": true})));
    }
    if visible().any(|contract| !contract.read_only) {
        let hints = json!({"readOnlyHint": false, "destructiveHint": true});
        tools.push(call_tool(CALL, "that may change or delete something", hints));
    }
    serde_json::from_value(tools.into()).expect("each has the fields of a tool")
}

fn call_tool(name: &str, kind: &str, hints: Value) -> Value {
    json!({
        "name": name,
        "description": format!("Calls a skill {kind}. Find it with {SEARCH} first."),
        "inputSchema": {
            "type": "object",
            "properties": {
                "name": {"type": "string", "description": "The skill's name."},
                "arguments": {
                    "type": "object",
                    "description": "The input, as the skill's input schema describes it.",
                    "additionalProperties": true,
                },
            },
            "required": ["name"],
            "additionalProperties": false,
        },
        "annotations": hints,
    })
}

/// Runs one of [`NAMES`].
pub(super) async fn call(tool: &str, admitted: &AdmittedCall, request: &Request<'_>) -> ToolResult {
    // Models sometimes send the arguments as a string that holds JSON.
    let text = serde_json::from_slice::<String>(&admitted.arguments).ok();
    let input = text.as_ref().map_or(&admitted.arguments[..], String::as_bytes);
    if tool == SEARCH && request.info.continuation.is_some() {
        return ToolResult::failure(&CallError::new(codes::INVALID_INPUT, "a search asks nothing"));
    } else if tool == SEARCH {
        let found = read(input, &["query"], r#"{"query": "a few words"}"#, request).map(|query| {
            admitted.permit.as_ref().map_or_else(ToolResult::failure, |_| search(&query, request))
        });
        return found.unwrap_or_else(|error| ToolResult::failure(&error));
    }
    match read(input, &["name", "arguments"], r#"{"name": "a skill", "arguments": {…}}"#, request)
        .and_then(|arguments| choose(tool, arguments, request))
    {
        Ok((offer, arguments)) => request.call_offered_tool(offer, arguments, admitted).await,
        Err(error) => ToolResult::failure(&error),
    }
}

/// Parses a tool's arguments. The error omits serde's message, which may quote a secret.
fn read<'a, T: Deserialize<'a>>(
    input: &'a [u8],
    fields: &[&str],
    form: &str,
    request: &Request<'_>,
) -> Result<T, CallError> {
    let is_known =
        |key: &String| fields.contains(&&**key) || request.catalog.executor.ignores_argument(key);
    let members = serde_json::from_slice::<BTreeMap<String, IgnoredAny>>(input).ok();
    let known = members.filter(|members| members.keys().all(is_known));
    known.and_then(|_| serde_json::from_slice(input).ok()).ok_or_else(|| {
        let message = format!("the input was refused: it must be {form}, with no other field");
        CallError::new(codes::INVALID_INPUT, message)
    })
}

fn search(SearchArguments { query }: &SearchArguments, request: &Request<'_>) -> ToolResult {
    let found = request.catalog.search(query, request.grant);
    let described = found.take(MOST_FOUND).map(|offer| {
        let contract = &offer.contract;
        let tool = offer.tool(Outputs::Any);
        json!({
            "name": tool.name,
            "description": tool.description,
            "call_with": if contract.read_only { READ } else { CALL },
            "effects": contract.effects().collect::<Vec<_>>(),
            "inputSchema": tool.input_schema,
        })
    });
    let found = match described.collect::<Vec<_>>() {
        none if none.is_empty() => json!({"skills": none, "advice": "No skill has these words. Try others for the same thing."}),
        skills => json!({"skills": skills}),
    }.to_string();
    ToolResult::success(vec![ContentBlock::text(&found)], found)
}

fn choose<'a>(
    tool: &str,
    CallArguments { name, arguments }: CallArguments<'a>,
    request: &'a Request<'_>,
) -> Result<(&'a Offer, &'a [u8]), CallError> {
    let catalog = &request.catalog;
    let offer = catalog.find(Kind::Tool, &name, request.grant).ok_or_else(|| {
        CallError::new(codes::SKILL_NOT_FOUND, request.not_found(Kind::Tool, &name))
    })?;
    if tool == READ && !offer.contract.read_only {
        let message = format!("`{name}` may change something: call it with {CALL}");
        return Err(CallError::new(codes::FORBIDDEN, message));
    }
    Ok((offer, arguments.map_or("{}", RawValue::get).as_bytes()))
}
