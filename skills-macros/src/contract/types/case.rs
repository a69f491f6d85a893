//! What choosing a Rust type needs to know about a list of cases.

use std::collections::BTreeSet;

use serde_json::Value;
use skills_contract::schema::cases::{Case, Conditions, expand};
use skills_contract::schema::keywords::{self, Class};
use skills_contract::schema::walk;

/// Schemas that all apply to one value. With none, any value will do.
pub(super) type AllOf<'a> = Vec<&'a Value>;

/// Identifies a list of cases by the addresses of their [`significant`] schemas.
pub(super) type Key = Vec<BTreeSet<*const Value>>;

/// The distinct cases of a value that meets one of `sources`. A source with too many cases for an
/// enum counts as any value.
pub(super) fn cases<'a>(root: &'a Value, sources: &[AllOf<'a>]) -> Vec<Case<'a>> {
    let expand = |source: &AllOf<'a>| {
        expand(root, source, Conditions::Ignore).unwrap_or(vec![Case::default()])
    };
    let mut seen = BTreeSet::new();
    let is_new =
        |case: &Case<'_>| seen.insert((addresses(case), case.has_value("writeOnly", true)));
    sources.iter().flat_map(expand).filter(is_new).collect()
}

pub(super) fn key(cases: &[Case<'_>]) -> Key {
    cases.iter().map(addresses).collect()
}

fn addresses(case: &Case<'_>) -> BTreeSet<*const Value> {
    significant(case).map(std::ptr::from_ref).collect()
}

/// The schemas of a case that do more than document it or combine others. One with an `$anchor` or
/// an unknown keyword counts too, and so gets a Rust type of its own.
pub(super) fn significant<'a>(case: &Case<'a>) -> impl Iterator<Item = &'a Value> {
    let matters = |key: &String| {
        let keyword = keywords::get(key);
        matches!(keyword.class, Class::Constraint | Class::Opaque)
            || matches!(keyword.name, "" | "$anchor")
    };
    case.schemas
        .iter()
        .copied()
        .filter(move |it| it.as_object().is_some_and(|it| it.keys().any(matters)))
}

/// The schemas that all the cases have, outermost first.
pub(super) fn shared<'a>(cases: &[Case<'a>]) -> Vec<&'a Value> {
    let first = cases.iter().take(1).flat_map(|case| case.schemas.iter().copied());
    first.filter(|schema| cases.iter().all(|case| walk::includes(&case.schemas, schema))).collect()
}

/// The description of one alternative, from the schemas that it does not share with the others.
pub(super) fn own_description(case: &Case<'_>, shared: &[&Value]) -> String {
    description(case.schemas.iter().filter(|schema| !walk::includes(shared, schema)))
}

/// The first description, or else the first title.
pub(super) fn description<'a>(schemas: impl Iterator<Item = &'a &'a Value> + Clone) -> String {
    let first = |keyword| schemas.clone().find_map(|schema| schema[keyword].as_str());
    first("description").or_else(|| first("title")).unwrap_or_default().to_owned()
}
