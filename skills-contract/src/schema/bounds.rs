//! Prepares schemas for jsonschema's analysis, at compile time and at run time.

use serde_json::{Number, Value, json};

use super::walk;

/// From here on, a number is far out.
const FAR: i64 = 1 << 53;
/// Up to here, one more step that is not itself far stays within `i64`.
const REACH: f64 = (i64::MAX - 2 * FAR) as f64;
const BOUNDS: [&str; 4] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
const ENDS: [(&str, i64); 2] = [("minimum", -1), ("maximum", 1)];

/// The schemas in a form that the analysis can take, if they have one.
pub fn within_reach<const N: usize>(mut schemas: [Value; N]) -> Option<[Value; N]> {
    draw_in(&mut schemas);
    // It moves a bound to the next multiple, and takes for granted that this is within `i64`.
    let all: Vec<_> = schemas.iter().flat_map(walk::all).collect();
    let is_far = |schema: &&Value| {
        BOUNDS.iter().any(|&keyword| schema[keyword].as_f64().is_some_and(|n| n.abs() > REACH))
    };
    let has_steps = all.iter().any(|schema| schema.get("multipleOf").is_some());
    let has_far_step = all.iter().any(|schema| count_far_numbers(&schema["multipleOf"]) > 0);
    (!(has_far_step || has_steps && all.iter().any(is_far))).then_some(schemas)
}

/// The analysis gives up on a bound beyond `i64`, which every `u64` and `f32` has. If all that
/// lies far out is such ends of ranges, only their order matters, and nearer ones can stand in.
fn draw_in(schemas: &mut [Value]) {
    let distance = |bound: &Value, sign: i64| {
        distance_if_far(bound.as_number()?).filter(|_| (bound.as_f64() < Some(0.0)) == (sign < 0))
    };
    let mut distances = Vec::new();
    walk::edit_each(schemas, &mut |keywords| {
        let ends = ENDS.map(|(keyword, sign)| distance(keywords.get(keyword)?, sign));
        distances.extend(ends.into_iter().flatten());
    });
    let has_others = distances.len() != schemas.iter().map(count_far_numbers).sum::<usize>();
    distances.sort_unstable();
    distances.dedup();
    if has_others || distances.len() as i64 >= i64::MAX / FAR - 2 {
        return;
    }
    walk::edit_each(schemas, &mut |keywords| {
        for (keyword, sign) in ENDS {
            if let Some(bound) = keywords.get_mut(keyword)
                && let Some(distance) = distance(bound, sign)
            {
                let rank = distances.partition_point(|&nearer| nearer < distance) as i64;
                *bound = json!(sign * (rank + 2) * FAR);
            }
        }
    });
}

/// A key that sorts far numbers exactly by their distance from zero.
fn distance_if_far(number: &Number) -> Option<(u64, u128)> {
    let rough = number.as_f64()?.abs();
    let exact = number.as_i128().map_or(rough as u128, i128::unsigned_abs);
    (rough >= FAR as f64).then_some((rough.to_bits(), exact))
}

fn count_far_numbers(value: &Value) -> usize {
    match value {
        Value::Number(number) => usize::from(distance_if_far(number).is_some()),
        Value::Array(items) => items.iter().map(count_far_numbers).sum(),
        Value::Object(members) => members.values().map(count_far_numbers).sum(),
        _ => 0,
    }
}
