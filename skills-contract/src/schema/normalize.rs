//! The one form of a schema that is published and enforced. Normalising it
//! again changes nothing.

use serde_json::{Map, Number, Value, json};

use super::{Side, close, walk};

/// Where a schema comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Derived,
    Written,
}

pub fn normalize(schema: &mut Value, side: Side, origin: Origin) {
    if *schema == json!(true) {
        *schema = json!({});
    }
    let is_object = walk::holds_always(schema, schema, &|schema| {
        let by_type = schema.get("type").map(|name| name == "object");
        by_type.or(schema.get("properties").map(|_| true))
    });
    if let Some(root) = schema.as_object_mut() {
        root.remove("$schema");
        if side == Side::Input && is_object {
            root.insert("type".to_owned(), json!("object"));
            let says_more =
                ["additionalProperties", "patternProperties", "$ref", "allOf", "anyOf", "oneOf"];
            if !says_more.iter().any(|&keyword| root.contains_key(keyword)) {
                root.entry("properties").or_insert(json!({}));
            }
        }
    }
    state_number_bounds(schema, side);
    if side == Side::Input {
        close::close(schema, origin);
    }
    // Another crate may have switched on serde_json's `preserve_order`.
    schema.sort_all_objects();
}

/// Replaces a format such as `uint32`, which validators ignore, with the bounds that it implies.
fn state_number_bounds(schema: &mut Value, side: Side) {
    let is_number = walk::types(schema).any(|name| matches!(name, "integer" | "number"));
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    let format = schema.get("format").and_then(Value::as_str).filter(|_| is_number);
    if let Some((min, max)) = format.and_then(|format| bounds(format, side)) {
        schema.remove("format");
        tighten(schema, "minimum", min);
        tighten(schema, "maximum", max);
    }
    walk::for_each_subschema(schema, |_, subschema| state_number_bounds(subschema, side));
}

fn bounds(format: &str, side: Side) -> Option<(Option<Number>, Option<Number>)> {
    fn between(min: impl Into<Number>, max: impl Into<Number>) -> (Option<Number>, Option<Number>) {
        (Some(min.into()), Some(max.into()))
    }
    // The shortest spelling of `f32::MAX`, which is what gets written.
    const F32_MAX: f64 = 3.402_823_5e38;
    Some(match (format, side) {
        ("int8", _) => between(i8::MIN, i8::MAX),
        ("int16", _) => between(i16::MIN, i16::MAX),
        ("int32", _) => between(i32::MIN, i32::MAX),
        // `isize` and `usize` count as 64 bits, so that a contract is the same on every target.
        ("int64" | "int", _) => between(i64::MIN, i64::MAX),
        ("uint8", _) => between(0, u8::MAX),
        ("uint16", _) => between(0, u16::MAX),
        ("uint32", _) => between(0, u32::MAX),
        // No more than 64 bits of an integer are read exactly.
        ("uint64" | "uint", _) | ("uint128", Side::Input) => between(0, u64::MAX),
        ("int128", Side::Input) => between(i64::MIN, u64::MAX),
        // Anything larger would reach the function as infinity.
        ("float", Side::Input) => (Number::from_f64(-F32_MAX), Number::from_f64(F32_MAX)),
        ("int128" | "uint128" | "float" | "double", _) => (None, None),
        _ => return None,
    })
}

/// Sets a `min…` or `max…` keyword, unless the schema has a tighter one.
pub fn tighten(schema: &mut Map<String, Value>, keyword: &str, bound: Option<Number>) {
    let Some(bound) = bound else { return };
    let is_tighter =
        |present: &Number| {
            let order = match (present.as_i128(), bound.as_i128()) {
                (Some(present), Some(bound)) => Some(present.cmp(&bound)),
                _ => present.as_f64().partial_cmp(&bound.as_f64()),
            };
            order.is_some_and(|order| {
                if keyword.starts_with("min") { order.is_gt() } else { order.is_lt() }
            })
        };
    if !schema.get(keyword).and_then(Value::as_number).is_some_and(is_tighter) {
        schema.insert(keyword.to_owned(), bound.into());
    }
}
