//! The schemas of a contract file: their parts, and what can be wrong with them.

mod keywords;
mod part;
mod validator;

use std::collections::BTreeMap;

use serde_json::Value;
use skills_contract::Contract;

pub(super) use part::Part;
pub(super) use validator::Validators;

/// Which of a contract's two schemas.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Input,
    Output,
}

impl Side {
    pub(super) fn key(self) -> &'static str {
        match self {
            Self::Input => "input_schema",
            Self::Output => "output_schema",
        }
    }

    pub(super) fn of(self, contract: &Contract) -> Part<'_> {
        Part::root(match self {
            Self::Input => &contract.input_schema,
            Self::Output => &contract.output_schema,
        })
    }
}

/// Sentences by JSON Pointer. A value keeps the first that is said of it.
#[derive(Default)]
struct Mistakes(BTreeMap<String, String>);

impl Mistakes {
    fn add(&mut self, pointer: &str, message: impl Into<String>) {
        self.0.entry(pointer.to_owned()).or_insert_with(|| message.into());
    }

    /// Whether something has been said of the value, or of one inside it.
    fn covers(&self, pointer: &str) -> bool {
        let inside = format!("{pointer}/");
        (self.0.keys()).any(|said| said == pointer || said.starts_with(&inside))
    }
}

/// What is wrong with the two schemas, in the form of [`Contract::mistakes`].
pub(super) fn mistakes(contract: &Contract) -> Vec<(String, String)> {
    let of_side = |side: Side| {
        let root = side.of(contract);
        let mut mistakes = Mistakes::default();
        keywords::check(&root, side, &mut mistakes);
        validator::check_against_meta_schema(&root, side, &mut mistakes);
        // These would only repeat an earlier mistake in other words.
        if mistakes.0.is_empty() && side == Side::Input && !is_object(&root, &[]) {
            let pointer = root.get("type").map(|part| part.pointer).unwrap_or_default();
            mistakes.add(
                &pointer,
                "the input must be an object: write `type: object`, and list the values under `properties`",
            );
        }
        if mistakes.0.is_empty() {
            validator::check_compiled(&root, &mut mistakes);
        }
        (mistakes.0.into_iter())
            .map(move |(pointer, message)| (format!("/{}{pointer}", side.key()), message))
    };
    of_side(Side::Input).chain(of_side(Side::Output)).collect()
}

/// Whether the schema describes an object, whichever alternative is taken.
fn is_object(part: &Part<'_>, trail: &[&str]) -> bool {
    if let Some(name) = part.schema.get("type").filter(|name| **name != Value::Null) {
        return name == "object";
    }
    if trail.contains(&part.pointer.as_str()) {
        return false;
    }
    let trail = [trail, &[part.pointer.as_str()]].concat();
    let holds = |part: Part<'_>| is_object(&part, &trail);
    part.has("properties")
        || part.target().is_some_and(holds)
        || part.each("allOf").any(holds)
        || (["anyOf", "oneOf"].into_iter()).any(|ways| part.has(ways) && part.each(ways).all(holds))
}
