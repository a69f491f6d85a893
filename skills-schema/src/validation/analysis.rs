//! Prepares schemas for jsonschema's analysis of containment and satisfiability.

use jsonschema::canonical;
use serde_json::{Number, Value, json};
use skills_contract::schema::{JsonType, keywords, walk};

use super::{DRAFT, formats};

/// Numbers of at least this magnitude count as huge.
const HUGE: i64 = 1 << 53;
/// A bound up to this magnitude stays within `i64` when a step that is not huge is added to it.
const LARGEST_SAFE_BOUND: f64 = (i64::MAX - 2 * HUGE) as f64;
const ENDS: [(&str, i64); 2] = [("minimum", -1), ("maximum", 1)];

/// The schemas in a form that the analysis can take, if they have one.
pub(crate) fn prepare<const N: usize>(mut schemas: [Value; N]) -> Option<[Value; N]> {
    shrink_huge_bounds(&mut schemas);
    // The analysis rounds a bound to the next `multipleOf`, and assumes that the result fits `i64`.
    let all: Vec<_> = schemas.iter().flat_map(walk::all).collect();
    let has_unsafe_bound = |schema: &&Value| {
        keywords::about(JsonType::Number)
            .any(|keyword| schema[keyword].as_f64().is_some_and(|n| n.abs() > LARGEST_SAFE_BOUND))
    };
    let has_steps = all.iter().any(|schema| schema.get("multipleOf").is_some());
    let has_huge_step = all.iter().any(|schema| count_huge_numbers(&schema["multipleOf"]) > 0);
    (!(has_huge_step || has_steps && all.iter().any(has_unsafe_bound))).then_some(schemas)
}

/// The analysis gives up on a bound beyond `i64`, which every `u64` and `f32` has. If the only huge
/// numbers are such bounds, just their order matters, so smaller ones can replace them.
fn shrink_huge_bounds(schemas: &mut [Value]) {
    let magnitude = |bound: &Value, sign: i64| {
        magnitude_if_huge(bound.as_number()?).filter(|_| (bound.as_f64() < Some(0.0)) == (sign < 0))
    };
    let mut magnitudes = Vec::new();
    walk::edit_each(schemas, &mut |keywords| {
        let ends = ENDS.map(|(keyword, sign)| magnitude(keywords.get(keyword)?, sign));
        magnitudes.extend(ends.into_iter().flatten());
    });
    let has_others = magnitudes.len() != schemas.iter().map(count_huge_numbers).sum::<usize>();
    magnitudes.sort_unstable();
    magnitudes.dedup();
    if has_others || magnitudes.len() as i64 >= i64::MAX / HUGE - 2 {
        return;
    }
    walk::edit_each(schemas, &mut |keywords| {
        for (keyword, sign) in ENDS {
            if let Some(bound) = keywords.get_mut(keyword)
                && let Some(magnitude) = magnitude(bound, sign)
            {
                let rank = magnitudes.partition_point(|&smaller| smaller < magnitude) as i64;
                *bound = json!(sign * (rank + 2) * HUGE);
            }
        }
    });
}

/// A key that sorts huge numbers exactly by their magnitude.
fn magnitude_if_huge(number: &Number) -> Option<(u64, u128)> {
    let rough = number.as_f64()?.abs();
    let exact = number.as_i128().map_or(rough as u128, i128::unsigned_abs);
    (rough >= HUGE as f64).then_some((rough.to_bits(), exact))
}

fn count_huge_numbers(value: &Value) -> usize {
    walk::nested_values(value).filter_map(Value::as_number).filter_map(magnitude_if_huge).count()
}

pub(crate) fn options() -> canonical::CanonicalizeOptions<'static> {
    let options = canonical::options().offline().with_draft(DRAFT).should_validate_formats(true);
    // Unless the analysis is told of a format, it drops that format beside an `enum`.
    formats::EXTRA.into_iter().fold(options, |options, (name, _)| options.with_custom_format(name))
}
