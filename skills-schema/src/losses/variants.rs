//! Finds untagged enums that serde would misread. serde takes the first variant whose Rust types
//! fit, ignoring constraints and unknown fields, and that may not be the one that the schema means.

use serde_json::{Map, Value, json};
use skills_contract::schema::marks::{CLOSED, CONSTRAINT, FITS};
use skills_contract::schema::{JsonType, Origin, Place, Side, bundle, keywords, normalize, walk};

use crate::compare::covers;

/// Whether no derived `Deserialize` enforces the keyword. `format` gives an integer's own range.
fn is_unenforced(keyword: &str) -> bool {
    keywords::get(keyword).about == Some(JsonType::Number)
        || matches!(keyword, "pattern" | "uniqueItems" | "minProperties" | "maxProperties")
        || keyword == skills_contract::media::KEYWORD
}

/// The patterns by which schemars says that a map's keys are integers.
const INTEGER_KEYS: [&str; 2] = [r"^\d+$", r"^-?\d+$"];

/// A problem for each enum of which serde would read a value as a variant that does not allow it.
pub(super) fn misread(root: &Value) -> Vec<String> {
    let mut problems = Vec::new();
    let schemas = walk::reachable(root, root);
    // schemars puts several flattened enums under `allOf`.
    let parts: Vec<_> = schemas.iter().flat_map(|it| walk::list(it, "allOf")).collect();
    for &schema in &schemas {
        let Some(variants) = variants_of(schema) else { continue };
        let is_flattened =
            walk::has_any(schema, &["properties", "oneOf"]) || walk::includes(&parts, schema);
        let is_faulty = |&index: &usize| {
            takes_from_later(root, variants, index)
                || is_flattened && drops_fields_of_later(root, variants, index)
        };
        if let Some(index) = (0..variants.len() - 1).find(is_faulty) {
            problems.push(problem(root, schema, index));
        }
    }
    problems
}

/// The variants, if this is the schema of an untagged enum. An `Option` does not count as one.
fn variants_of(schema: &Value) -> Option<&[Value]> {
    let variants = schema["anyOf"].as_array()?;
    let is_one_type = walk::types(schema).any(|name| name != "object");
    let is_enum = variants.iter().filter(|variant| variant["type"] != "null").count() > 1;
    (is_enum && !is_one_type && schema.get(FITS).is_none()).then_some(variants)
}

/// Whether the variant's types fit a value that only later variants allow.
fn takes_from_later(root: &Value, variants: &[Value], index: usize) -> bool {
    let (up_to, later) = variants.split_at(index + 1);
    let exact = |variants: &[Value]| {
        let mut schema = standalone(root, json!({"anyOf": variants}), "exact");
        normalize(&mut schema, Side::Input, Origin::Derived);
        schema
    };
    let ambiguous = both(readable(root, &variants[index]), exact(later));
    !covers(&exact(up_to), &ambiguous) && has_any_value(ambiguous)
}

/// Whether any value may meet the schema, ignoring constraints, which can defeat the analysis.
fn has_any_value(mut values: Value) -> bool {
    walk::edit_each(std::slice::from_mut(&mut values), &mut remove_constraints);
    !covers(&json!({"not": {}}), &values)
}

/// Whether a flattened variant would drop the fields of a later one. A flattened enum is closed
/// only together with its parent, so one object may meet two variants and have the fields of both.
fn drops_fields_of_later(root: &Value, variants: &[Value], index: usize) -> bool {
    let (variant, own) = (&variants[index], Place::within(root, [&variants[index]]));
    let handles_other_fields =
        |it: &&Value| it.get(CLOSED).is_some() || walk::has_any(it, &keywords::OTHER_FIELDS);
    let adds_fields = |later: &&Value| {
        let (names, own) = (Place::within(root, [*later]).field_names(), own.field_names());
        names.iter().any(|name| !own.contains(name))
    };
    !own.schemas.iter().any(handles_other_fields)
        && variants[index + 1..].iter().filter(adds_fields).any(|later| {
            let later = standalone(root, later.clone(), "exact");
            has_any_value(both(readable(root, variant), later))
        })
}

/// The values that serde can read as this variant.
fn readable(root: &Value, variant: &Value) -> Value {
    let mut schema = standalone(root, variant.clone(), "readable");
    walk::edit_each(std::slice::from_mut(&mut schema), &mut remove_unenforced);
    let as_list = walk::target(&schema, &schema["anyOf"][0]).and_then(struct_as_list);
    if let Value::Array(forms) = &mut schema["anyOf"] {
        forms.extend(as_list);
    }
    // Normalised as an output, the schema stays open and an `f32` gets no bounds, as in serde.
    normalize(&mut schema, Side::Output, Origin::Derived);
    schema
}

/// serde also reads a struct from a list of its fields' values, in which those with a default may be missing.
fn struct_as_list(schema: &Value) -> Option<Value> {
    let fields = schema["properties"].as_object()?;
    let required = walk::list(schema, "required");
    let mut list = json!({"type": "array", "minItems": required.len(), "maxItems": fields.len()});
    // Only `required` has the order of the fields.
    match required.iter().map(|name| fields.get(name.as_str()?)).collect::<Option<Vec<_>>>() {
        _ if fields.is_empty() => {}
        Some(all) if all.len() == fields.len() => list["prefixItems"] = json!(all),
        _ => list["items"] = json!({"anyOf": Vec::from_iter(fields.values())}),
    }
    // Wherever a required field stands, the list must hold a value for it.
    if let Some(first) = required.first().and_then(|name| fields.get(name.as_str()?)) {
        list["contains"] = first.clone();
    }
    Some(list)
}

fn remove_constraints(keywords: &mut Map<String, Value>) {
    let marks = keywords.keys().filter_map(|key| key.strip_prefix(CONSTRAINT));
    let marked: Vec<_> = marks.map(str::to_owned).collect();
    keywords.retain(|keyword, _| !marked.contains(keyword) && !is_unenforced(keyword));
}

/// Leaves only what the Rust type enforces.
fn remove_unenforced(keywords: &mut Map<String, Value>) {
    remove_constraints(keywords);
    let mut unenforced = vec!["contains"];
    // A `char`, an array and a tuple do enforce their one length.
    let is_char = keywords.get("maxLength").is_some_and(|length| length == 1);
    if !is_char || keywords.get("minLength") != keywords.get("maxLength") {
        unenforced.extend(["minLength", "maxLength"]);
    }
    if keywords.get("minItems") != keywords.get("maxItems") {
        unenforced.extend(["minItems", "maxItems"]);
    }
    // Each other format of schemars comes with a type that parses it, such as `IpAddr`.
    if keywords.get("format").is_some_and(|format| format == "email") {
        unenforced.push("format");
    }
    if let Some(Value::Object(by_pattern)) = keywords.get("patternProperties")
        && let Some((_, values)) =
            by_pattern.iter().find(|(it, _)| !INTEGER_KEYS.contains(&it.as_str()))
    {
        keywords.insert("additionalProperties".to_owned(), values.clone());
        unenforced.push("patternProperties");
    }
    if keywords.contains_key(CLOSED) {
        keywords.insert("additionalProperties".to_owned(), false.into());
    }
    keywords.retain(|keyword, _| !unenforced.contains(&keyword.as_str()));
}

/// `part` of `root` as a document of its own, whose definitions have `prefix` in their names.
fn standalone(root: &Value, part: Value, prefix: &str) -> Value {
    let name = |_: &str, number| format!("{prefix}.{number}");
    bundle(root, &json!({"anyOf": [part]}), name, |schema| walk::remove(schema, &["$defs"]))
}

/// The values that two documents of [`standalone`] both accept.
fn both(first: Value, second: Value) -> Value {
    let (mut parts, mut definitions) = ([first, second], Map::new());
    for part in parts.iter_mut().filter_map(Value::as_object_mut) {
        if let Some(Value::Object(own)) = part.remove("$defs") {
            definitions.extend(own);
        }
    }
    json!({"allOf": parts, "$defs": definitions})
}

fn problem(root: &Value, schema: &Value, index: usize) -> String {
    let name = walk::named(root, "$defs").find(|(_, definition)| std::ptr::eq(*definition, schema));
    let subject = match name {
        Some((name, _)) if schema.get("properties").is_some() => format!("in `{name}`"),
        Some((name, _)) => format!("`{name}`"),
        None => "at the root".to_owned(),
    };
    format!(
        "variant {} of the untagged enum {subject} may take a value that is meant for a later one, since serde \
         checks no constraint and drops unknown fields: give the enum a tag, put the variant with more \
         fields or a list first, or add `#[serde(deny_unknown_fields)]` to the earlier one's struct",
        index + 1
    )
}
