//! Tells what a server says of a tool from the terms that an operator adds to its contract file.

use std::collections::BTreeSet;

use skills_core::Contract;

use super::skill_name;
use crate::contracts::{self, TOOL_NAME};

/// What its server calls the tool.
pub(crate) fn tool_name(contract: &Contract) -> &str {
    contract.input_schema[TOOL_NAME].as_str().unwrap_or(&contract.name)
}

/// The tool's own name, if that is one for MCP and the skill's name is only its nearest spelling.
pub(crate) fn own_name(contract: &Contract) -> Option<&str> {
    let name = tool_name(contract);
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
    let is_valid = (1..=128).contains(&name.len()) && name.chars().all(is_allowed);
    (is_valid && skill_name(name) == contract.name).then_some(name)
}

/// The name of the tool where its own is taken.
pub(crate) fn prefixed_name(contract: &Contract, prefix: &str) -> String {
    skill_name(&format!("{prefix}_{}", tool_name(contract)))
}

pub(crate) fn rename(contract: &mut Contract, name: String) {
    let tool = tool_name(contract).to_owned();
    if let Some(keywords) = contract.input_schema.as_object_mut() {
        keywords.remove(TOOL_NAME);
        keywords.extend((tool != name).then(|| (TOOL_NAME.to_owned(), tool.into())));
        keywords.sort_keys();
    }
    contract.name = name;
}

/// The contract without the hints that would open retries or a read-only token.
pub(crate) fn without_promises(mut contract: Contract) -> Contract {
    (contract.read_only, contract.idempotent, contract.non_destructive) = (false, false, false);
    contract.open_world = true;
    contract
}

/// `stored` with its name and the operator's terms, and all else as the server says it in `live`.
pub(super) fn renewed(stored: &Contract, live: &Contract) -> Contract {
    let (mut renewed, mut live) = (stored.clone(), live.clone());
    rename(&mut live, stored.name.clone());
    (renewed.version, renewed.title) = (live.version, live.title);
    (renewed.description, renewed.icons, renewed.meta) = (live.description, live.icons, live.meta);
    (renewed.input_schema, renewed.output_schema) = (live.input_schema, live.output_schema);
    (renewed.read_only, renewed.idempotent) = (live.read_only, live.idempotent);
    (renewed.destructive, renewed.non_destructive) = (live.destructive, live.non_destructive);
    renewed.open_world = live.open_world;
    live.error_codes.retain(|it| stored.error_code(&it.code).is_none());
    renewed.error_codes.extend(live.error_codes);
    renewed.normalized()
}

/// The keys of `stored` in which the server now says something else.
pub(crate) fn drift(stored: &Contract, live: &Contract) -> Vec<String> {
    let [old, new] = [stored, &renewed(stored, live)].map(contracts::to_json);
    let keys = [&old, &new].into_iter().filter_map(|it| it.as_object()).flat_map(|it| it.keys());
    let changed = keys.filter(|&key| old[key] != new[key]).cloned();
    Vec::from_iter(BTreeSet::from_iter(changed))
}

/// Whether a key in the `_meta` of a result is the tool's, and not about the server that sent it.
pub(crate) fn is_tools_own_meta(key: &str) -> bool {
    !key.starts_with("skills/") && !key.starts_with("io.modelcontextprotocol/")
}
