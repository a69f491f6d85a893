//! Schemas as sets of values.

mod differences;
mod pairs;
mod reduce;
mod unlisted;

use jsonschema::canonical::{CanonicalSchema, Containment};
use serde_json::{Value, json};
use skills_contract::media;
use skills_contract::schema::walk;

pub use self::differences::{Difference, Effect, differences, with_plain_integers};
pub use self::pairs::{Path, unbounded, unpromised_field, wide_integers};
pub use self::reduce::reduced;
pub use self::unlisted::without_new_fields;
use crate::validation::analysis;

/// Whether `wide` is proved to accept every value that `narrow` does.
pub fn covers(wide: &Value, narrow: &Value) -> bool {
    let mut schemas = [reduced(wide), reduced(narrow)];
    if schemas[0] == schemas[1] {
        return true;
    }
    let formats = mime_types_to_formats(&mut schemas);
    !schemas.iter().any(has_mime_types)
        && canonical(schemas, &formats)
            .is_some_and(|[wide, narrow]| matches!(wide.covers(&narrow), Ok(Containment::Yes)))
}

/// A schema for the values that `taken` accepts and `removed` refuses, if one can be written.
pub fn subtract(taken: &Value, removed: &Value) -> Option<Value> {
    let [taken, removed] = canonical([reduced(taken), reduced(removed)], &[])?;
    Some(taken.subtract(&removed).ok()?.to_json_schema())
}

fn canonical(schemas: [Value; 2], formats: &[String]) -> Option<[CanonicalSchema; 2]> {
    let [first, second] = analysis::prepare(schemas)?.map(|schema| {
        let options = formats
            .iter()
            .fold(analysis::options(), |options, name| options.with_custom_format(name));
        options.canonicalize(&schema).ok()
    });
    Some([first?, second?])
}

/// Replaces each list of media types with custom formats, and returns their names. jsonschema's
/// analysis ignores our keyword but respects unknown formats, so each list becomes a format, and a
/// blob gets the format of every list that covers its own.
fn mime_types_to_formats(schemas: &mut [Value; 2]) -> Vec<String> {
    let all = schemas.iter().flat_map(walk::all);
    let lists: Vec<_> = all.filter_map(|schema| schema.get(media::KEYWORD)).cloned().collect();
    walk::edit_each(schemas, &mut |keywords| {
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

/// Whether a list of media types remains where [`walk`] does not look, as under `dependencies`.
fn has_mime_types(value: &Value) -> bool {
    walk::nested_values(value).any(|part| part[media::KEYWORD].is_array())
}
