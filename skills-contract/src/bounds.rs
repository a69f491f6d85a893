//! Prepares schemas for jsonschema's analysis, at compile time and at run time.

use serde_json::{Map, Number, Value, json};

/// From here on, a number is far out.
const FAR: i64 = 1 << 53;
const ENDS: [(&str, i64); 2] = [("minimum", -1), ("maximum", 1)];

/// A change to the keywords of one schema.
pub type Edit<'a> = &'a mut dyn FnMut(&mut Map<String, Value>);

/// The analysis gives up on a bound beyond `i64`, which every `u64` and `f32` has. If all that
/// lies far out is such ends of ranges, only their order matters, and nearer ones can stand in.
///
/// `edit_each` must make an edit to every schema inside those that it is given.
pub fn draw_in(schemas: &mut [Value], edit_each: impl Fn(&mut [Value], Edit<'_>)) {
    let distance = |bound: &Value, sign: i64| {
        distance_if_far(bound.as_number()?).filter(|_| (bound.as_f64() < Some(0.0)) == (sign < 0))
    };
    let mut distances = Vec::new();
    edit_each(schemas, &mut |keywords| {
        let ends = ENDS.map(|(keyword, sign)| distance(keywords.get(keyword)?, sign));
        distances.extend(ends.into_iter().flatten());
    });
    let has_others = distances.len() != schemas.iter().map(count_far_numbers).sum::<usize>();
    distances.sort_unstable();
    distances.dedup();
    if has_others || distances.len() as i64 >= i64::MAX / FAR - 2 {
        return;
    }
    edit_each(schemas, &mut |keywords| {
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
