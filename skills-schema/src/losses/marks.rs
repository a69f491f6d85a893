//! The losses that the marks in a derived schema show directly.

use std::collections::BTreeSet;

use skills_contract::schema::marks::{LOSSY_KEY, Marked};
use skills_contract::schema::walk;

/// Finds constrained types that are used as a map's key. schemars derives the key's schema and then
/// discards it, so such a type was derived but its mark is missing.
pub fn lost_constraints(marked: &Marked) -> Vec<String> {
    let schemas = walk::reachable(&marked.schema, &marked.schema);
    let is_lost = |index| schemas.iter().all(|it| it.get(format!("{LOSSY_KEY}{index}")).is_none());
    let keys = marked.lossy_keys.iter().enumerate();
    let lost: BTreeSet<_> =
        keys.filter(|(index, _)| is_lost(*index)).map(|(_, name)| name).collect();
    let problem = |name| {
        format!(
            "the constraints of `{name}` would not be enforced, since the schema of a map keeps none of \
                 its key but one pattern on a `String`: state the rule as that pattern, or use a list of entries"
        )
    };
    lost.into_iter().map(problem).collect()
}

pub(super) fn taken_names(marked: &Marked) -> Vec<String> {
    let problem = |name| {
        format!(
            "a flattened type has a field `{name}` whose name is taken, and only one of the two \
                 would be read: rename one, or remove `flatten`"
        )
    };
    marked.taken_names.iter().map(problem).collect()
}
