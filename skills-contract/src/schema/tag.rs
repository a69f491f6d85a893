//! Tags: the constants by which the variants of an object are told apart.

use serde_json::Value;

use super::walk;

/// The only value that `schema` allows, if its own `const` or `enum` says so.
pub fn constant(schema: &Value) -> Option<&Value> {
    walk::choices(schema).filter(|choices| choices.len() == 1)?.first()
}

/// Each field of `variant` that holds a constant, with that constant.
pub fn constant_fields(variant: &Value) -> impl Iterator<Item = (&str, &Value)> {
    walk::named(variant, "properties").filter_map(|(name, field)| Some((name, constant(field)?)))
}

/// The first of `fields` for which `constant_of` gives a different value in each of `variants`.
pub fn find<'a, V, T: PartialEq>(
    variants: &[V],
    fields: impl IntoIterator<Item = &'a str>,
    constant_of: impl Fn(&V, &str) -> Option<T>,
) -> Option<&'a str> {
    fields.into_iter().find(|field| {
        let all: Option<Vec<_>> = variants.iter().map(|it| constant_of(it, field)).collect();
        all.is_some_and(|all| (0..all.len()).all(|index| !all[..index].contains(&all[index])))
    })
}
