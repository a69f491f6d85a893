//! The questions that jsonschema answers. The macros name it nowhere else.

use jsonschema::canonical::{self, UnsatisfiableReason};
use jsonschema::{Draft, PatternOptions, ValidationOptions, ValidatorMap, draft202012};
use serde_json::Value;
use skills_contract::schema::bounds;

use super::{Mistakes, Part, Side};

const DRAFT: Draft = Draft::Draft202012;

fn options() -> ValidationOptions<'static> {
    jsonschema::options()
        .offline()
        .with_draft(DRAFT)
        .with_pattern_options(PatternOptions::regex())
        .should_validate_formats(true)
}

pub(super) fn check_against_meta_schema(root: &Part<'_>, side: Side, mistakes: &mut Mistakes) {
    let all = root.all();
    for error in draft202012::meta::validator().iter_errors(root.schema) {
        let pointer = error.instance_path().to_string();
        if mistakes.covers(&pointer) {
            continue;
        }
        let key = pointer.rsplit_once('/').map_or(side.key(), |(_, key)| key);
        let is_schema = all.iter().any(|(_, part)| part.pointer == pointer);
        let message = match (key, &**error.instance()) {
            ("items", Value::Array(_)) if is_schema => {
                "`items` takes one schema: for one at each position, write `prefixItems`".to_owned()
            }
            (_, found) if is_schema => {
                format!(
                    "`{key}` needs a schema, not {found}: write keywords, such as `{{type: string}}`"
                )
            }
            ("required", Value::Bool(_)) => {
                "`required` lists names: write `required: [name]` on the object that has this field"
                    .to_owned()
            }
            _ => format!("{}{pointer} is not JSON Schema 2020-12: {error}", side.key()),
        };
        mistakes.add(&pointer, message);
    }
}

/// Whatever else would stop `schema`, which is `written` normalised, from being compiled or from
/// accepting anything.
pub(super) fn check_compiled(written: &Part<'_>, schema: Value, mistakes: &mut Mistakes) {
    if let Err(error) = options().build(&schema) {
        return mistakes
            .add(&error.instance_path().to_string(), format!("invalid schema: {error}"));
    }
    let analysis = canonical::options().offline().with_draft(DRAFT).should_validate_formats(true);
    // What the analysis cannot model is not thereby wrong.
    let Some([schema]) = bounds::within_reach([schema]) else { return };
    let Ok(reasons) = analysis.prepare(&schema).and_then(|document| document.unsatisfiable())
    else {
        return;
    };
    // `false` inside a schema is meant.
    let mut pointers: Vec<_> = (reasons.iter())
        .filter(|(pointer, reason)| {
            pointer.is_empty() || !matches!(reason, UnsatisfiableReason::Literal)
        })
        .map(|(pointer, _)| pointer)
        .collect();
    // A parent only repeats the news of its child.
    pointers.sort_by_key(|pointer| std::cmp::Reverse(pointer.len()));
    for pointer in pointers {
        if !mistakes.covers(pointer) {
            let is_closed = |root: &Value| {
                let mut keywords = ["additionalProperties", "unevaluatedProperties"].iter();
                root.pointer(pointer).is_some_and(|part| keywords.any(|it| part[it] == false))
            };
            let advice = match is_closed(&schema) && !is_closed(written.schema) {
                true => {
                    "an input has only the fields under `properties`, so list all that it needs"
                }
                false => "remove one of the keywords that contradict each other",
            };
            mistakes.add(pointer, format!("no value can satisfy this schema: {advice}"));
        }
    }
}

/// A validator for each part of a schema.
pub(in crate::contract) struct Validators(Option<ValidatorMap>);

impl Validators {
    pub(in crate::contract) fn of(root: &Part<'_>) -> Self {
        let mut schema = root.schema.clone();
        // The executor reads every schema as 2020-12, whatever it says of itself.
        schema.as_object_mut().and_then(|keywords| keywords.remove("$schema"));
        Self(options().build_map(&schema).ok())
    }

    pub(in crate::contract) fn accepts(&self, part: &Part<'_>, value: &Value) -> bool {
        let validator = self.0.as_ref().and_then(|all| all.get(&format!("#{}", part.pointer)));
        validator.is_some_and(|validator| validator.is_valid(value))
    }
}
