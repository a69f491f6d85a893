//! The one form of a schema that is published and enforced. Normalising it again changes nothing.

use serde_json::{Map, Number, Value, json};

use super::keywords::{self, Bound};
use super::{Side, close, content, is_foreign, walk};

/// The formats that name an integer type of a fixed width, each with its least and greatest value.
pub const INTEGER_FORMATS: [(&str, i128, i128); 8] = [
    ("uint8", 0, u8::MAX as i128),
    ("uint16", 0, u16::MAX as i128),
    ("uint32", 0, u32::MAX as i128),
    ("uint64", 0, u64::MAX as i128),
    ("int8", i8::MIN as i128, i8::MAX as i128),
    ("int16", i16::MIN as i128, i16::MAX as i128),
    ("int32", i32::MIN as i128, i32::MAX as i128),
    ("int64", i64::MIN as i128, i64::MAX as i128),
];

/// Where a schema comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// From Rust types.
    Derived,
    /// From a file, or from another program.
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
    match side {
        Side::Input if is_foreign(schema) => {}
        Side::Input => close::close(schema, origin),
        Side::Output => content::expand(schema),
    }
    // Keys must be sorted even if another crate has switched on serde_json's `preserve_order`.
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
    let between = |min: i128, max: i128| (Number::from_i128(min), Number::from_i128(max));
    // `f32::MAX` in its shortest decimal form, which is how serde_json writes it.
    const F32_MAX: f64 = 3.402_823_5e38;
    Some(match (format, side) {
        // `isize` and `usize` count as 64 bits, so that a contract is the same on every target.
        ("int", _) => bounds("int64", side)?,
        // No more than 64 bits of an integer are read exactly.
        ("uint", _) | ("uint128", Side::Input) => bounds("uint64", side)?,
        ("int128", Side::Input) => between(i64::MIN.into(), u64::MAX.into()),
        // Anything larger would reach the function as infinity.
        ("float", Side::Input) => (Number::from_f64(-F32_MAX), Number::from_f64(F32_MAX)),
        ("int128" | "uint128" | "float" | "double", _) => (None, None),
        _ => INTEGER_FORMATS.iter().find(|it| it.0 == format).map(|it| between(it.1, it.2))?,
    })
}

/// Sets a `min…` or `max…` keyword, unless the schema has a tighter one.
pub fn tighten(schema: &mut Map<String, Value>, keyword: &str, bound: Option<Number>) {
    let Some(bound) = bound else { return };
    let is_lower = keywords::bound(keyword) == Some(Bound::Lower);
    let is_tighter = |present: &Number| {
        let [low, high] = if is_lower { [&bound, present] } else { [present, &bound] };
        match low.as_i128().zip(high.as_i128()) {
            Some((low, high)) => low < high,
            None => low.as_f64() < high.as_f64(),
        }
    };
    if !schema.get(keyword).and_then(Value::as_number).is_some_and(is_tighter) {
        schema.insert(keyword.to_owned(), bound.into());
    }
}
