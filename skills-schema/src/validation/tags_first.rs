//! Rewrites a schema into one that means the same, and has no errors inside variants with another tag.
//!
//! When no variant fits, jsonschema collects the errors of each. Variants that share a recursive
//! field multiply that work at each level of the value, so that the budget for errors is spent
//! before the mistake is reached.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use skills_contract::schema::{tag, walk};

/// The name and the schema of each field.
type Fields = Map<String, Value>;

/// `root`, in which a tagged variant that refers to other types looks into its fields only if the
/// value has its tag. `None` if there is no such variant.
pub(super) fn rewrite(root: &Value) -> Option<Value> {
    let refers = |schema: &Value| walk::all(schema).iter().any(|it| it.get("$ref").is_some());
    let (mut schema, mut is_changed) = (root.clone(), false);
    walk::edit_each(std::slice::from_mut(&mut schema), &mut |keywords| {
        for keyword in ["anyOf", "oneOf"] {
            let Some(Value::Array(variants)) = keywords.get_mut(keyword) else { continue };
            for (tags, variant) in tags(root, variants).into_iter().zip(variants) {
                if !tags.is_empty() && refers(variant) {
                    let (test, outline) =
                        (tag_test(root, variant, &tags), outline(root, variant, tags));
                    *variant = json!({"if": test, "then": variant.take(), "else": outline});
                    is_changed = true;
                }
            }
        }
    });
    is_changed.then_some(schema)
}

/// The variant, and what it refers to.
fn forms<'a>(root: &'a Value, variant: &'a Value) -> impl Iterator<Item = &'a Value> {
    [variant].into_iter().chain(walk::target(root, variant))
}

/// For each variant, its fields that hold a constant where another variant names another value.
fn tags(root: &Value, variants: &[Value]) -> Vec<Fields> {
    let is_tag = |&(name, constant): &(&str, &Value)| {
        let all = variants.iter().flat_map(|variant| forms(root, variant));
        let mut values = all.filter_map(|form| walk::choices(&form["properties"][name])).flatten();
        values.any(|value| value != constant)
    };
    let field = |(name, constant): (&str, &Value)| (name.to_owned(), json!({"const": constant}));
    let constants = |variant| forms(root, variant).flat_map(tag::constant_fields);
    variants.iter().map(|variant| constants(variant).filter(is_tag).map(field).collect()).collect()
}

/// What the variant demands of its tags.
fn tag_test(root: &Value, variant: &Value, tags: &Fields) -> Value {
    let is_required = |name: &&String| forms(root, variant).any(|it| walk::requires(it, name));
    json!({"properties": tags, "required": Vec::from_iter(tags.keys().filter(is_required))})
}

/// What the variant demands of its tags and of the names of its fields. It refuses all that
/// [`tag_test`] does, with the errors by which the closest variant is chosen.
fn outline(root: &Value, variant: &Value, tags: Fields) -> Value {
    let parts = walk::in_place(root, [variant]);
    let listed = parts.iter().flat_map(|part| walk::named(part, "properties"));
    let fields = listed.map(|(name, _)| (name.to_owned(), true.into())).chain(tags);
    let required = BTreeSet::from_iter(forms(root, variant).flat_map(walk::required));
    let mut outline = json!({"properties": Fields::from_iter(fields), "required": required});

    let is_closed = |form: &Value| {
        form["additionalProperties"] == false || form["unevaluatedProperties"] == false
    };
    let takes_unlisted = |part: &&Value| {
        part.get("patternProperties").is_some()
            || part.get("additionalProperties").is_some_and(|others| others != false)
    };
    if forms(root, variant).any(is_closed) && !parts.iter().any(takes_unlisted) {
        outline["additionalProperties"] = false.into();
    }
    outline
}
