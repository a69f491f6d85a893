//! What one case says about the fields of an object.

use std::collections::{BTreeMap, BTreeSet};

use super::case::{self, AllOf};
use serde_json::Value;
use skills_contract::schema::cases::Case;
use skills_contract::schema::keywords::OTHER_FIELDS;
use skills_contract::schema::{JsonType, Side, is_foreign, walk};

/// The fields of an object. Each has a list of sources: alternative sets of schemas for its value.
pub(super) struct Layout<'a> {
    pub(super) fields: BTreeMap<&'a str, Vec<AllOf<'a>>>,
    pub(super) required: BTreeSet<&'a str>,
    /// The sources of the fields that are not listed, but must be kept.
    pub(super) others: Vec<AllOf<'a>>,
    /// The executor refuses any field that is not listed.
    pub(super) is_closed: bool,
}

impl<'a> Layout<'a> {
    pub(super) fn of(root: &'a Value, case: &Case<'a>, side: Side) -> Self {
        let conditions = conditions(root, case);
        let others = others(root, case, &conditions, side);

        let mut listed = BTreeMap::<_, AllOf<'a>>::new();
        for (name, part) in case.fields() {
            listed.entry(name).or_default().push(part);
        }
        let mut fields: BTreeMap<_, _> =
            listed.iter().map(|(&name, parts)| (name, vec![parts.clone()])).collect();
        for (name, part) in conditions.iter().flat_map(|part| walk::named(part, "properties")) {
            if !listed.contains_key(name) {
                fields.entry(name).or_insert_with(|| others.clone()).push(vec![part]);
            }
        }
        let required: BTreeSet<_> = case.required().collect();
        let unlisted = if others.is_empty() { &vec![AllOf::new()] } else { &others };
        for &name in &required {
            fields.entry(name).or_insert_with(|| unlisted.clone());
        }
        fields.retain(|_, sources| !case::cases(root, sources).is_empty());

        let says_closed = OTHER_FIELDS.iter().any(|keyword| case.has_value(keyword, false));
        let is_closed = others.is_empty() && (says_closed || side == Side::Input);
        Self { fields, required, others, is_closed }
    }

    /// The layout that holds an object of any of `layouts`.
    pub(super) fn merge(layouts: &[Self]) -> Self {
        let names = layouts.iter().flat_map(|layout| layout.fields.keys().copied());
        let sources = |name| {
            let each =
                layouts.iter().flat_map(|layout| layout.fields.get(name).unwrap_or(&layout.others));
            (name, each.cloned().collect())
        };
        let required = layouts.iter().map(|layout| layout.required.clone());
        Self {
            fields: names.map(sources).collect(),
            required: required.reduce(|a, b| &a & &b).unwrap_or_default(),
            others: layouts.iter().flat_map(|layout| layout.others.clone()).collect(),
            is_closed: layouts.iter().all(|layout| layout.is_closed),
        }
    }

    /// The one string that this field always holds.
    pub(super) fn constant(&self, root: &'a Value, name: &str) -> Option<&'a str> {
        let sources = self.fields.get(name).filter(|_| self.required.contains(name))?;
        let [case] = &case::cases(root, sources)[..] else { return None };
        let &[only] = case.choices()? else { return None };
        only.as_str().filter(|_| case.meant_types() == Some(vec![JsonType::String]))
    }

    /// Whether this one needs a field that `other` does not list.
    pub(super) fn needs_more_than(&self, other: &Self) -> bool {
        self.required.iter().any(|name| !other.fields.contains_key(name))
    }
}

/// The schemas that apply to the object only sometimes.
fn conditions<'a>(root: &'a Value, case: &Case<'a>) -> Vec<&'a Value> {
    let of = |part: &'a Value| {
        let dependent = walk::named(part, "dependentSchemas").map(|(_, part)| part);
        ["if", "then", "else"].into_iter().filter_map(|keyword| part.get(keyword)).chain(dependent)
    };
    let mut waiting: Vec<_> = case.schemas.iter().copied().flat_map(of).collect();
    let mut found = Vec::<&'a Value>::new();
    while let Some(part) = waiting.pop() {
        if !walk::includes(&found, part) {
            waiting.extend(of(part).chain(walk::target(root, part)));
            waiting.extend(["allOf", "anyOf", "oneOf"].iter().flat_map(|it| walk::list(part, it)));
            found.push(part);
        }
    }
    found
}

fn others<'a>(
    root: &Value,
    case: &Case<'a>,
    conditions: &[&'a Value],
    side: Side,
) -> Vec<AllOf<'a>> {
    let mut sources = Vec::new();
    for part in case.schemas.iter().chain(conditions) {
        let by_pattern = walk::named(part, "patternProperties").map(|(_, part)| part);
        let stated = by_pattern.chain(OTHER_FIELDS.iter().filter_map(|keyword| part.get(keyword)));
        sources.extend(stated.filter(|part| *part != false).map(|part| vec![part]));
    }
    // The executor closes an input that lists its fields, and the root even if it lists none.
    let is_bare_root = matches!(case.schemas[..], [only] if std::ptr::eq(only, root))
        && !case.has("patternProperties");
    let is_bounded = OTHER_FIELDS.iter().any(|keyword| case.has(keyword))
        || match side {
            Side::Input if is_foreign(root) => false,
            Side::Input => case.has("properties") || is_bare_root,
            // An output type may ignore unlisted fields, which a later version could add.
            Side::Output => case.has("properties") && sources.is_empty(),
        };
    if !is_bounded {
        sources.push(AllOf::new());
    }
    sources
}
