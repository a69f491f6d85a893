//! The questions that jsonschema answers. The macros name it nowhere else.

use jsonschema::canonical::{self, UnsatisfiableReason};
use jsonschema::{Draft, PatternOptions, ValidationOptions, ValidatorMap, draft202012};
use serde_json::Value;
use skills_contract::bounds;

use super::{Mistakes, Part, Side};

const DRAFT: Draft = Draft::Draft202012;

fn options() -> ValidationOptions<'static> {
    jsonschema::options()
        .offline()
        .with_draft(DRAFT)
        .with_pattern_options(PatternOptions::regex())
        .should_validate_formats(true)
}

/// The executor reads every schema as 2020-12, whatever it says of itself.
fn without_dialect(root: &Part<'_>) -> Value {
    let mut schema = root.schema.clone();
    if let Some(keywords) = schema.as_object_mut() {
        keywords.remove("$schema");
    }
    schema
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

/// Whatever else would stop the schema from being compiled, or from accepting anything.
pub(super) fn check_compiled(root: &Part<'_>, mistakes: &mut Mistakes) {
    let mut schema = without_dialect(root);
    if let Err(error) = options().build(&schema) {
        return mistakes
            .add(&error.instance_path().to_string(), format!("invalid schema: {error}"));
    }
    let parts = root.all();
    bounds::draw_in(std::slice::from_mut(&mut schema), |schemas, edit| {
        for (_, part) in &parts {
            if let Some(Value::Object(keywords)) = schemas[0].pointer_mut(&part.pointer) {
                edit(keywords);
            }
        }
    });
    let analysis = canonical::options().offline().with_draft(DRAFT).should_validate_formats(true);
    // What the analysis cannot model is not thereby wrong.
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
            mistakes.add(pointer, "no value can satisfy this schema: remove one of the keywords that contradict each other");
        }
    }
}

/// A validator for each part of a schema.
pub(in crate::contract) struct Validators(Option<ValidatorMap>);

impl Validators {
    pub(in crate::contract) fn of(root: &Part<'_>) -> Self {
        Self(options().build_map(&without_dialect(root)).ok())
    }

    pub(in crate::contract) fn accepts(&self, part: &Part<'_>, value: &Value) -> bool {
        let validator = self.0.as_ref().and_then(|all| all.get(&format!("#{}", part.pointer)));
        validator.is_some_and(|validator| validator.is_valid(value))
    }
}
