//! The schemas of a contract file: their parts, and what can be wrong with them.

mod keywords;
mod validator;

use std::collections::BTreeMap;

use skills_contract::Contract;
use skills_contract::schema::{Origin, normalize};
pub(super) use skills_contract::schema::{Part, Side};
pub(super) use validator::Validators;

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
        if mistakes.0.is_empty() {
            check_as_enforced(&root, side, &mut mistakes);
        }
        (mistakes.0.into_iter())
            .map(move |(pointer, message)| (format!("/{}{pointer}", side.key()), message))
    };
    Side::BOTH.into_iter().flat_map(of_side).collect()
}

/// Start-up will check the normal form, in which an input refuses more than the file says.
fn check_as_enforced(root: &Part<'_>, side: Side, mistakes: &mut Mistakes) {
    let mut enforced = root.schema.clone();
    normalize(&mut enforced, side, Origin::Written);
    if side == Side::Input && enforced["type"] != "object" {
        let pointer = root.get("type").map(|part| part.pointer).unwrap_or_default();
        return mistakes.add(
            &pointer,
            "the input must be an object: write `type: object`, and list the values under `properties`",
        );
    }
    validator::check_compiled(root, enforced, mistakes);
}
