//! Schemas as sets of values.

use jsonschema::canonical::{CanonicalSchema, Containment};
use serde_json::{Map, Number, Value, json};
use skills_contract::media;

use super::essence::essence;
use super::{validator, walk};

/// From here on, a number is far out.
const FAR: i64 = 1 << 53;

/// Whether `wide` is proved to accept every value that `narrow` does.
pub fn covers(wide: &Value, narrow: &Value) -> bool {
    let mut schemas = [essence(wide), essence(narrow)];
    if schemas[0] == schemas[1] {
        return true;
    }
    let formats = state_mime_types(&mut schemas);
    !schemas.iter().any(has_mime_types)
        && canonical(schemas, &formats)
            .is_some_and(|[wide, narrow]| matches!(wide.covers(&narrow), Ok(Containment::Yes)))
}

/// A schema that leads to values which `taken` accepts and `removed` refuses, if one can be written.
pub fn subtract(taken: &Value, removed: &Value) -> Option<Value> {
    let [taken, removed] = canonical([essence(taken), essence(removed)], &[])?;
    Some(taken.subtract(&removed).ok()?.to_json_schema())
}

fn canonical(mut schemas: [Value; 2], formats: &[String]) -> Option<[CanonicalSchema; 2]> {
    draw_in_far_bounds(&mut schemas);
    let [first, second] = schemas.map(|schema| {
        let options = formats
            .iter()
            .fold(validator::analysis(), |options, name| options.with_custom_format(name));
        options.canonicalize(&schema).ok()
    });
    Some([first?, second?])
}

/// The analysis passes over a keyword of ours, but it assumes nothing of a custom format. So each
/// list becomes one, and a blob is in that of every list that covers its own. These are their names.
fn state_mime_types(schemas: &mut [Value; 2]) -> Vec<String> {
    let all = schemas.iter().flat_map(walk::all);
    let lists: Vec<_> = all.filter_map(|schema| schema.get(media::KEYWORD)).cloned().collect();
    edit_each(schemas, &|keywords| {
        let Some(own) = keywords.remove(media::KEYWORD) else { return };
        let covers_own = |list: &&Value| match (media::allowed(list), media::allowed(&own)) {
            (Ok(wide), Ok(own)) => {
                own.iter().all(|own| wide.iter().any(|wide| media::covers(wide, own)))
            }
            _ => **list == own,
        };
        let formats = lists.iter().filter(covers_own).map(|it| json!({"format": it.to_string()}));
        if let Value::Array(parts) = keywords.entry("allOf").or_insert(json!([])) {
            parts.extend(formats);
        }
    });
    lists.iter().map(Value::to_string).collect()
}

/// Whether a list is left where [`walk`] does not go, as under `dependencies`.
fn has_mime_types(value: &Value) -> bool {
    match value {
        Value::Object(members) => {
            value[media::KEYWORD].is_array() || members.values().any(has_mime_types)
        }
        Value::Array(items) => items.iter().any(has_mime_types),
        _ => false,
    }
}

/// The analysis gives up on a bound beyond `i64`, which every `u64` and `f32` has. If all that
/// lies far out is such ends of ranges, only their order matters, and nearer ones can stand in.
pub(super) fn draw_in_far_bounds(schemas: &mut [Value]) {
    const ENDS: [(&str, i64); 2] = [("minimum", -1), ("maximum", 1)];
    let distance = |bound: &Value, sign: i64| {
        distance_if_far(bound.as_number()?).filter(|_| (bound.as_f64() < Some(0.0)) == (sign < 0))
    };
    let all = schemas.iter().flat_map(walk::all);
    let ends = all.flat_map(|schema| ENDS.map(|(keyword, sign)| distance(&schema[keyword], sign)));
    let mut distances: Vec<_> = ends.flatten().collect();
    let has_others = distances.len() != schemas.iter().map(count_far_numbers).sum::<usize>();
    distances.sort_unstable();
    distances.dedup();
    if has_others || distances.len() as i64 >= i64::MAX / FAR - 2 {
        return;
    }
    edit_each(schemas, &|keywords| {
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

/// Edits the keywords of every schema inside these, the innermost first.
fn edit_each(schemas: &mut [Value], edit: &dyn Fn(&mut Map<String, Value>)) {
    for keywords in schemas.iter_mut().filter_map(Value::as_object_mut) {
        walk::for_each_subschema(keywords, |_, inner| edit_each(std::slice::from_mut(inner), edit));
        edit(keywords);
    }
}
