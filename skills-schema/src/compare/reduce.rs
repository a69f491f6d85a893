//! Reduces a schema to its constraints, so that two that differ only in annotations are equal.

use serde_json::Value;
use skills_contract::schema::keywords::{self, Class};
use skills_contract::schema::{bundle, walk};

use crate::validation::{DRAFT, options};

/// Whether this keyword, with this value, may refuse anything.
pub(super) fn is_enforced(keyword: &str, value: &Value) -> bool {
    match (keyword, value) {
        ("format", Value::String(format)) => options().is_known_format(DRAFT, format),
        _ => keywords::get(keyword).class != Class::Annotation,
    }
}

/// The schema without annotations, with its sets sorted, and with its definitions numbered in the
/// order of their use. A schema with a reference that cannot be followed is returned unchanged.
pub fn reduced(root: &Value) -> Value {
    let is_opaque = |schema: &Value| {
        let mut keys = schema.as_object().into_iter().flat_map(|keywords| keywords.keys());
        keys.any(|key| match key.as_str() {
            "$id" => !std::ptr::eq(schema, root),
            "$ref" => walk::target(root, schema).is_none(),
            _ => keywords::get(key).class == Class::Opaque,
        })
    };
    match walk::reachable(root, root).into_iter().any(is_opaque) {
        true => root.clone(),
        false => bundle(root, root, |_, number| number.to_string(), reduce),
    }
}

fn reduce(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| is_enforced(keyword, value));
    for set in ["enum", "required", "type"] {
        if let Some(Value::Array(members)) = keywords.get_mut(set) {
            members.sort_by_cached_key(Value::to_string);
        }
    }
    keywords.retain(|keyword, value| keyword != "properties" || *value != serde_json::json!({}));
    walk::for_each_subschema(keywords, |_, subschema| reduce(subschema));
}
