//! Checks the schemas of a contract file with skills-schema, and words the mistakes for its author.

mod keywords;

use std::collections::BTreeMap;

use serde_json::Value;
use skills_contract::Contract;
use skills_contract::schema::keywords::{Holds, OTHER_FIELDS};
use skills_contract::schema::pointer::Pointers;
use skills_contract::schema::{self, Origin, Side, normalize, walk};
use skills_schema::soundness;
use skills_schema::validation::Validator;

/// The mistakes in one schema, by JSON Pointer. Only the first message about a value is kept.
struct Mistakes {
    messages: BTreeMap<String, String>,
    pointers: Pointers,
}

impl Mistakes {
    fn add(&mut self, value: &Value, message: impl Into<String>) {
        self.messages.entry(self.pointers.of(value).to_owned()).or_insert_with(|| message.into());
    }

    /// Whether the value at `pointer`, or one inside it, already has a mistake.
    fn covers(&self, pointer: &str) -> bool {
        let inside = format!("{pointer}/");
        self.messages.keys().any(|other| other == pointer || other.starts_with(&inside))
    }
}

/// What is wrong with the two schemas, in the form of [`Contract::mistakes`].
pub(super) fn mistakes(contract: &Contract) -> Vec<(String, String)> {
    soundness::of_both_schemas(contract, |root, side| {
        let mut mistakes = Mistakes { messages: BTreeMap::new(), pointers: Pointers::new(root) };
        keywords::check(root, side, &mut mistakes);
        check_against_meta_schema(root, side, &mut mistakes);
        match mistakes.messages.is_empty() {
            // After a mistake, these checks would only repeat it in other words.
            true => check_normalized(root, side),
            false => mistakes.messages.into_iter().collect(),
        }
    })
}

fn check_against_meta_schema(root: &Value, side: Side, mistakes: &mut Mistakes) {
    let all = walk::all(root);
    for (pointer, error) in soundness::meta_schema_errors(root) {
        let Some(found) = root.pointer(&pointer).filter(|_| !mistakes.covers(&pointer)) else {
            continue;
        };
        let key = pointer.rsplit_once('/').map_or(side.key(), |(_, key)| key);
        let takes_schema = matches!(schema::keywords::get(key).subschemas, Some((_, Holds::One)));
        let message = match (key, found) {
            ("items", Value::Array(_)) => {
                "`items` takes one schema: for one at each position, write `prefixItems`".to_owned()
            }
            _ if takes_schema || walk::includes(&all, found) => format!(
                "`{key}` needs a schema, not {found}: write keywords, such as `{{type: string}}`"
            ),
            ("required", Value::Bool(_)) => {
                "`required` lists names: write `required: [name]` on the object that has this field"
                    .to_owned()
            }
            _ => format!("{}{pointer} is not JSON Schema 2020-12: {error}", side.key()),
        };
        mistakes.add(found, message);
    }
}

/// Runs the checks of start-up on the normal form, in which an input refuses unlisted fields.
fn check_normalized(written: &Value, side: Side) -> Vec<(String, String)> {
    let mut schema = written.clone();
    normalize(&mut schema, side, Origin::Written);
    if side == Side::Input && schema["type"] != "object" {
        let message = "the input must be an object: write `type: object`, \
                       and list the values under `properties`";
        return vec![("/type".to_owned(), message.to_owned())];
    }
    if let Err(mistake) = Validator::compile(&schema, side) {
        return vec![mistake];
    }
    let describe = |pointer: String| {
        let is_closed = |root: &Value| {
            root.pointer(&pointer)
                .is_some_and(|part| OTHER_FIELDS.iter().any(|it| part[it] == false))
        };
        let advice = match is_closed(&schema) && !is_closed(written) {
            true => "an input has only the fields under `properties`, so list all that it needs",
            false => "remove one of the keywords that contradict each other",
        };
        (pointer, format!("no value can satisfy this schema: {advice}"))
    };
    let unsatisfiable = soundness::unsatisfiable(&schema).into_iter().map(describe);
    unsatisfiable.chain(soundness::ineffective_keywords(&schema, side)).collect()
}
