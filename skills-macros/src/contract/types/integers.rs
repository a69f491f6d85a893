//! The width of an integer.

use serde_json::Value;
use skills_contract::schema::cases::Case;
use skills_contract::schema::keywords::{self, Bound};
use skills_contract::schema::{INTEGER_FORMATS, walk};

use super::Type;

/// Stands for no upper bound, and its negative for no lower one.
const UNBOUNDED: i128 = i128::MAX;

/// 64 bits, unless the schema asks for a width by its `format` or its exact
/// `maximum`. So a change to an ordinary bound leaves the code as it is.
pub(super) fn type_of(cases: &[Case<'_>]) -> Type {
    let ranges = cases.iter().map(range);
    let (min, max) =
        (ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))).unwrap_or((-UNBOUNDED, UNBOUNDED));
    let asked = INTEGER_FORMATS.iter().find(|&&(format, low, high)| {
        let is_named = cases.iter().all(|case| case.has_value("format", format));
        low <= min && max <= high && (is_named || max == high)
    });
    match asked {
        Some(&(format, ..)) => Type::Integer(format),
        None if min >= 0 => Type::Integer("uint64"),
        None if max > i64::MAX.into() && max != UNBOUNDED => Type::Number,
        None => Type::Integer("int64"),
    }
}

fn range(case: &Case<'_>) -> (i128, i128) {
    let bounds = |keyword, step: i128| {
        case.keyword(keyword).filter_map(move |part| match part.as_number()?.as_i128() {
            Some(exact) => Some(exact + step),
            // Rounding outwards leaves the range wide enough.
            None if keywords::bound(keyword) == Some(Bound::Lower) => {
                Some(part.as_f64()?.floor() as i128)
            }
            None => Some(part.as_f64()?.ceil() as i128),
        })
    };
    let mut min =
        bounds("minimum", 0).chain(bounds("exclusiveMinimum", 1)).fold(-UNBOUNDED, i128::max);
    let mut max =
        bounds("maximum", 0).chain(bounds("exclusiveMaximum", -1)).fold(UNBOUNDED, i128::min);
    // Normalising turns a format into bounds only if the same schema has a `type`.
    let typed = case.schemas.iter().filter(|part| part.get("type").is_some());
    for format in typed.filter_map(|part| part["format"].as_str()) {
        if let Some(&(.., low, high)) = INTEGER_FORMATS.iter().find(|width| width.0 == format) {
            (min, max) = (min.max(low), max.min(high));
        }
    }
    let is_huge = |choice: &Value| choice.is_u64() && !choice.is_i64();
    let first_list = case.keyword("enum").chain(case.keyword("const")).next();
    if first_list.is_some_and(|list| walk::nested_values(list).any(is_huge)) {
        max = max.min(u64::MAX.into());
    }
    (min, max)
}

/// Whether the integer type with this format holds `integer`.
pub(super) fn fits(integer: i128, format: &str) -> bool {
    INTEGER_FORMATS.iter().any(|&(own, low, high)| own == format && (low..=high).contains(&integer))
}
