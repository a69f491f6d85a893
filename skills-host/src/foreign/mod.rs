//! From the tools of an MCP server to contracts.

mod terms;

use serde::Deserialize;
use serde_json::Value;
use skills_contract::rules;
use skills_core::{Contract, ErrorCode, Failed, Icon, SkillError};
use skills_schema::soundness;

pub(crate) use self::terms::*;
use crate::contracts::{TOOL_NAME, digest};
use crate::mcp_tools;

/// A tool as `tools/list` gives it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tool {
    name: String,
    title: Option<String>,
    description: Option<String>,
    input_schema: Value,
    output_schema: Option<Value>,
    annotations: Option<Annotations>,
    #[serde(default)]
    icons: Value,
    #[serde(default, rename = "_meta")]
    meta: Value,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Annotations {
    title: Option<String>,
    read_only_hint: Option<bool>,
    idempotent_hint: Option<bool>,
    destructive_hint: Option<bool>,
    open_world_hint: Option<bool>,
}

/// The tools in a `tools/list` result, in a whole JSON-RPC reply or in a bare array.
pub(crate) fn tools(document: &Value) -> Result<&[Value], String> {
    if let Some(message) = document["error"]["message"].as_str() {
        return Err(format!("it holds the server's error, and no tools: {message:?}"));
    }
    let result = document.get("result").unwrap_or(document);
    if result["nextCursor"].is_string() {
        return Err("it has a `nextCursor`, so it is one page of a longer list: \
                    put the tools of all pages in one array"
            .to_owned());
    }
    match result.get("tools").unwrap_or(result).as_array() {
        Some(tools) if tools.is_empty() => Err("its list of tools is empty".to_owned()),
        Some(tools) => Ok(tools),
        None => Err("it is no list of tools: give the result of `tools/list`, \
                     the whole reply, or an array of tools"
            .to_owned()),
    }
}

/// The normalised contract of one tool.
pub(crate) fn contract(tool: &Value) -> Result<Contract, String> {
    let tool = Tool::deserialize(tool).map_err(|error| error.to_string())?;
    let hints = tool.annotations.unwrap_or_default();
    let titles = [&tool.title, &hints.title].into_iter().flatten().map(|title| title.trim());
    let title = titles.map(str::to_owned).find(|title| rules::title(title).is_ok());
    let mut texts = [tool.description, tool.title, hints.title].into_iter().flatten();
    let description = texts.find(|text| !text.trim().is_empty());

    let description = description.as_ref().unwrap_or(&tool.name).trim();
    // Only a skills server states a version. It offers an older major as `name_v1`, so that suffix
    // is dropped.
    let version = tool.meta[mcp_tools::VERSION].as_str().and_then(|it| rules::version(it).ok());
    let bare = version.as_ref().and_then(|it| tool.name.strip_suffix(&format!("_v{}", it.major)));
    let name = bare.unwrap_or(&tool.name);
    let mut contract = Contract::new(skill_name(name), description);
    contract.version = version.unwrap_or(contract.version);
    // These are MCP's defaults, by which two of the hints count only for a tool that writes.
    contract.read_only = hints.read_only_hint.unwrap_or(false);
    contract.idempotent = !contract.read_only && hints.idempotent_hint.unwrap_or(false);
    contract.destructive = !contract.read_only && hints.destructive_hint.unwrap_or(true);
    contract.non_destructive = !contract.read_only && !contract.destructive;
    contract.open_world = hints.open_world_hint.unwrap_or(true);
    // What is only for display never costs a tool its contract, so a faulty part is dropped.
    contract.title = title;
    contract.icons = tool.icons.as_array().into_iter().flatten().filter_map(icon).collect();
    contract.meta = tool.meta.as_object().cloned().unwrap_or_default();
    contract.meta.retain(|key, _| rules::meta_key(key).is_ok());
    contract.input_schema = tool.input_schema;
    if let Some(keywords) = contract.input_schema.as_object_mut() {
        keywords.entry("type").or_insert("object".into());
        keywords.remove(TOOL_NAME);
        if name != contract.name {
            keywords.insert(TOOL_NAME.to_owned(), name.into());
        }
        // A schema that names no fields accepts any. Normalising would close it, and it would then
        // accept none.
        let is_on_fields = |keyword: &String| {
            keyword.to_lowercase().ends_with("properties")
                || ["$ref", "allOf", "anyOf", "oneOf"].contains(&keyword.as_str())
        };
        if !keywords.keys().any(is_on_fields) {
            keywords.insert("additionalProperties".to_owned(), true.into());
        }
    }
    if let Some(schema) = tool.output_schema {
        contract.output_schema = schema;
    } else {
        contract.output_schema = skills_contract::schema::content::content();
    }
    if !tool.meta[mcp_tools::VERSION].is_null() {
        skills_schema::view::restore_blobs(&mut contract.output_schema);
    }
    let failed = &Failed::CODES[0];
    contract.error_codes.push(ErrorCode::new(failed.code, failed.docs));
    skills_schema::adopt(&mut contract.input_schema);
    skills_schema::adopt(&mut contract.output_schema);

    let contract = Contract::normalized(contract);
    match [contract.mistakes(), soundness::malformed(&contract)].concat().into_iter().next() {
        Some((_, mistake)) => Err(mistake),
        None => Ok(contract),
    }
}

fn icon(given: &Value) -> Option<Icon> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let mut icon = Icon::new(text(&given["src"])?);
    icon.sizes = given["sizes"].as_array().into_iter().flatten().filter_map(text).collect();
    (icon.mime_type, icon.theme) = (text(&given["mimeType"]), text(&given["theme"]));
    icon.checks().iter().all(|(_, result)| result.is_ok()).then_some(icon)
}

/// A valid skill name for a tool, since MCP allows more names than skills do. It is deterministic.
fn skill_name(tool: &str) -> String {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let mut name = tool.replace(|c| !is_allowed(c), "_");
    if name.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        name.insert(0, '_');
    }
    // A name such as `search_v2` would read as a major of `search`, so it gets a trailing `_`.
    let with_ending = format!("{name}_");
    let shortened = format!("{name:.50}_{:.8}", digest(tool));
    let mut fitting = [name, with_ending].into_iter().filter(|_| tool.is_ascii());
    fitting.find(|name| rules::name(name).is_ok()).unwrap_or(shortened)
}
