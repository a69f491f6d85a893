//! The width of an integer.

use serde_json::Value;

use super::Type;
use super::case::Case;

/// Each type with its `format` and its bounds.
const WIDTHS: [(&str, &str, i128, i128); 8] = [
    ("u8", "uint8", 0, u8::MAX as i128),
    ("u16", "uint16", 0, u16::MAX as i128),
    ("u32", "uint32", 0, u32::MAX as i128),
    ("u64", "uint64", 0, u64::MAX as i128),
    ("i8", "int8", i8::MIN as i128, i8::MAX as i128),
    ("i16", "int16", i16::MIN as i128, i16::MAX as i128),
    ("i32", "int32", i32::MIN as i128, i32::MAX as i128),
    ("i64", "int64", i64::MIN as i128, i64::MAX as i128),
];

/// Stands for no upper bound, and its negative for no lower one.
const UNBOUNDED: i128 = i128::MAX;

/// 64 bits, unless the schema asks for a width by its `format` or its exact
/// `maximum`. So a change to an ordinary bound leaves the code as it is.
pub(super) fn type_of(cases: &[Case<'_>]) -> Type {
    let ranges = cases.iter().map(range);
    let (min, max) =
        (ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))).unwrap_or((-UNBOUNDED, UNBOUNDED));
    let asked = WIDTHS.iter().find(|&&(_, format, low, high)| {
        let is_named = cases.iter().all(|case| case.says("format", format));
        low <= min && max <= high && (is_named || max == high)
    });
    match asked {
        Some((name, ..)) => Type::Primitive(name),
        None if min >= 0 => Type::Primitive("u64"),
        None if max > i64::MAX.into() && max != UNBOUNDED => Type::Number,
        None => Type::Primitive("i64"),
    }
}

fn range(case: &Case<'_>) -> (i128, i128) {
    let bounds = |keyword, step: i128| {
        let parts = case.all(keyword).into_iter();
        parts.filter_map(move |part| match part.schema.as_number()?.as_i128() {
            Some(exact) => Some(exact + step),
            // Rounding outwards leaves the range wide enough.
            None if keyword.ends_with("inimum") => Some(part.schema.as_f64()?.floor() as i128),
            None => Some(part.schema.as_f64()?.ceil() as i128),
        })
    };
    let mut min =
        bounds("minimum", 0).chain(bounds("exclusiveMinimum", 1)).fold(-UNBOUNDED, i128::max);
    let mut max =
        bounds("maximum", 0).chain(bounds("exclusiveMaximum", -1)).fold(UNBOUNDED, i128::min);
    // A format binds only beside the type that it is for.
    let typed = case.parts.iter().filter(|part| part.has("type"));
    for format in typed.filter_map(|part| part.text("format")) {
        if let Some(&(.., low, high)) = WIDTHS.iter().find(|width| width.1 == format) {
            (min, max) = (min.max(low), max.min(high));
        }
    }
    let is_huge = |choice: &&Value| choice.is_u64() && !choice.is_i64();
    if case.choices().is_some_and(|choices| choices.iter().any(is_huge)) {
        max = max.min(u64::MAX.into());
    }
    (min, max)
}

/// Whether the integer type called `name` holds `integer`.
pub(super) fn fits(integer: i128, name: &str) -> bool {
    (WIDTHS.iter()).any(|&(own, _, low, high)| own == name && (low..=high).contains(&integer))
}
