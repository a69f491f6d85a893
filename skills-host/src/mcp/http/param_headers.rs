//! The arguments that a client repeats in `Mcp-Param-…` headers. rmcp compares
//! the two, so these alone stay in the message that it gets.

use std::collections::HashMap;

use axum::http::HeaderMap;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::mcp::catalog::HEADER_KEYWORD;

pub(super) fn arguments(sent: &RawValue, schema: &Map<String, Value>) -> Map<String, Value> {
    let Some(fields) = schema.get("properties").and_then(Value::as_object) else {
        return Map::new();
    };
    let members: HashMap<String, &RawValue> = serde_json::from_str(sent.get()).unwrap_or_default();
    let header_arguments = fields.iter().filter_map(|(name, field)| {
        let (member, field) = (members.get(name)?, field.as_object()?);
        let kept = match (member.get().as_bytes()[0], field.contains_key(HEADER_KEYWORD)) {
            (b'{', _) => arguments(member, field).into(),
            (b'[', _) | (_, false) => return None,
            (_, true) => serde_json::from_str(member.get()).ok()?,
        };
        Some((name.clone(), kept))
    });
    header_arguments.collect()
}

/// Removes the `Mcp-Param-…` headers, since an error about them would reveal a hidden tool.
pub(super) fn remove_headers(headers: &mut HeaderMap) {
    while let Some(name) =
        headers.keys().find(|name| name.as_str().starts_with("mcp-param-")).cloned()
    {
        headers.remove(name);
    }
}
