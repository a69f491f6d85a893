//! Rewrites a schema into one that means the same, and has no errors inside variants with another tag.
//!
//! When no variant fits, jsonschema collects the errors of each. Variants that share a recursive
//! field multiply that work at each level of the value, so that the budget for errors is spent
//! before the mistake is reached.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use skills_contract::schema::{tag, walk};

/// `root`, in which a tagged variant that refers to other types looks into its fields only if the
/// value has its tag. `None` if there is no such variant.
pub(super) fn rewrite(root: &Value) -> Option<Value> {
    let refers = |schema: &&mut Value| walk::all(schema).iter().any(|it| it.get("$ref").is_some());
    let has_tag = |schema: &&Value| tag::constant_fields(schema).next().is_some();
    let (mut schema, mut is_changed) = (root.clone(), false);
    walk::edit_each(std::slice::from_mut(&mut schema), &mut |keywords| {
        for keyword in ["anyOf", "oneOf"] {
            let variants = keywords.get_mut(keyword).and_then(Value::as_array_mut);
            for variant in variants.into_iter().flatten().filter(refers) {
                let forms = [Some(&*variant), walk::target(root, variant)];
                let Some(tagged) = forms.into_iter().flatten().find(has_tag) else { continue };
                let (test, outline) = (tag_test(tagged), outline(root, variant, tagged));
                *variant = json!({"if": test, "then": variant.take(), "else": outline});
                is_changed = true;
            }
        }
    });
    is_changed.then_some(schema)
}

/// The name and the schema of each tag.
fn tags(variant: &Value) -> impl Iterator<Item = (String, Value)> {
    let names = tag::constant_fields(variant).map(|(name, _)| name);
    names.map(|name| (name.to_owned(), variant["properties"][name].clone()))
}

/// What the variant demands of its tags.
fn tag_test(variant: &Value) -> Value {
    let tags = Map::from_iter(tags(variant));
    let required = Vec::from_iter(tags.keys().filter(|name| walk::requires(variant, name)));
    json!({"properties": tags, "required": required})
}

/// What the variant demands of the names of its fields, and of the tags in its `tagged` form. It
/// refuses all that [`tag_test`] does, with the errors by which the closest variant is chosen.
fn outline(root: &Value, variant: &Value, tagged: &Value) -> Value {
    let forms = || [variant].into_iter().chain(walk::target(root, variant));
    let parts = walk::in_place(root, [variant]);
    let listed = parts.iter().flat_map(|part| walk::named(part, "properties"));
    let fields = listed.map(|(name, _)| (name.to_owned(), true.into())).chain(tags(tagged));
    let is_closed = forms()
        .any(|it| it["additionalProperties"] == false || it["unevaluatedProperties"] == false);
    let takes_unlisted = |part: &&Value| {
        part.get("patternProperties").is_some()
            || part.get("additionalProperties").is_some_and(|others| others != false)
    };
    json!({
        "properties": Map::from_iter(fields),
        "required": BTreeSet::from_iter(forms().flat_map(walk::required)),
        "additionalProperties": !is_closed || parts.iter().any(takes_unlisted),
    })
}
