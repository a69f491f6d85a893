//! From the definitions of other programs' tools to contracts.

pub(crate) mod list;
mod stored;
mod terms;

use serde::Deserialize;
use serde_json::{Value, json};
use skills_contract::rules;
use skills_contract::schema::{Side, content, walk};
use skills_core::{Contract, ErrorCode, Failed, Icon, SkillError};
use skills_schema::{adopt, soundness, view};

pub(crate) use self::stored::{Stored, has_own_tag};
pub(crate) use self::terms::*;
use crate::contracts::{TOOL_NAME, digest};
use crate::mcp_tools;

/// A tool as `tools/list` gives it. The aliases are OpenAI's and Anthropic's names.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tool {
    name: String,
    title: Option<String>,
    description: Option<String>,
    #[serde(alias = "parameters", alias = "input_schema")]
    input_schema: Option<Value>,
    #[serde(alias = "output_schema")]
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

/// The normalised contract of one tool of MCP, OpenAI or Anthropic. The same definition always gives
/// the same contract. It may have a rule that cannot be enforced, such as a dangling `$ref`.
pub(crate) fn contract(given: &Value) -> Result<Contract, String> {
    let kind = given["type"].as_str();
    let no_input = match kind {
        // For OpenAI, a function without `parameters` takes none.
        Some("function") => Ok(json!({"additionalProperties": false})),
        Some(kind) => Err(format!("a tool of the type `{kind}` has no schema of its input")),
        None => Err("missing field `inputSchema`".to_owned()),
    };
    // A provider's own tool, such as its web search, may have no name either.
    let tool = Tool::deserialize(definition(given))
        .map_err(|error| kind.and(no_input.clone().err()).unwrap_or(error.to_string()))?;
    let input_schema = tool.input_schema.map_or(no_input, Ok)?;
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
    contract.input_schema = adopt(&input_schema, Side::Input);
    let allows_object = walk::types(&contract.input_schema).any(|name| name == "object");
    if let Some(keywords) = contract.input_schema.as_object_mut() {
        // Arguments are always an object, whatever else the schema allows.
        if allows_object || !keywords.contains_key("type") {
            keywords.insert("type".to_owned(), "object".into());
        }
        keywords.remove(TOOL_NAME);
        if name != contract.name {
            keywords.insert(TOOL_NAME.to_owned(), name.into());
        }
    }
    contract.output_schema =
        tool.output_schema.map_or_else(content::content, |schema| adopt(&schema, Side::Output));
    if !tool.meta[mcp_tools::VERSION].is_null() {
        view::restore_blobs(&mut contract.output_schema);
    }
    // Any tool may answer with `isError`.
    contract.error_codes.extend(Failed::CODES.iter().map(|it| ErrorCode::new(it.code, it.docs)));

    let contract = Contract::normalized(contract);
    match [contract.mistakes(), soundness::malformed(&contract)].concat().into_iter().next() {
        Some((_, mistake)) => Err(mistake),
        None => Ok(contract),
    }
}

/// OpenAI's Chat Completions wrap the definition.
fn definition(tool: &Value) -> &Value {
    tool.get("function").unwrap_or(tool)
}

fn icon(given: &Value) -> Option<Icon> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let mut icon = Icon::new(text(&given["src"])?);
    icon.sizes = given["sizes"].as_array().into_iter().flatten().filter_map(text).collect();
    (icon.mime_type, icon.theme) = (text(&given["mimeType"]), text(&given["theme"]));
    icon.checks().iter().all(|(_, result)| result.is_ok()).then_some(icon)
}

/// A valid skill name for a tool, since MCP allows more names than skills do. It is deterministic.
pub(crate) fn skill_name(tool: &str) -> String {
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
