//! Finds fields that a schema lists but its Rust type may drop, as a flattened `Option` does unless
//! all its fields are present. The schema does not show this, so the type is tested: if it accepts
//! a value of the wrong JSON type in a field, it ignores that field.

use serde_json::{Value, json};
use skills_contract::schema::{Place, walk};

use crate::json::{self, Arguments};

/// Limits the depth of an example, which would otherwise not end for a recursive type.
const DEEPEST: usize = 16;

/// Two inputs that differ in one object.
struct Trial<'a> {
    field: &'a str,
    /// The object has a value of the wrong type in that field.
    wrong_field: Value,
    /// The object itself is of the wrong type, so that serde says what it expects there.
    wrong_object: Value,
}

pub(super) fn ignored(
    root: &Value,
    read: &dyn Fn(Arguments<'_>) -> Result<(), String>,
) -> Vec<String> {
    let read = |input: &Value| {
        json::with_value(input, |it| read(it.arguments()))
            .unwrap_or_else(|unreadable| Err(unreadable.to_string()))
    };
    // A `serde_json::Value` also accepts a wrong field, but keeps it. Only derived types count.
    let is_derived = |message: String| {
        ["expected struct", "expected internally tagged"].iter().any(|it| message.contains(it))
    };
    let problem = |trial: Trial<'_>| {
        format!(
            "the input's type may drop its field `{}`, as a flattened `Option` does: \
             remove `flatten`, or flatten a struct whose fields are each an `Option`",
            trial.field
        )
    };
    let mut trials = trials(root, root, &mut vec![root]).into_iter();
    let is_ignored = |trial: &Trial<'_>| {
        read(&trial.wrong_field).is_ok() && read(&trial.wrong_object).is_err_and(is_derived)
    };
    Vec::from_iter(trials.find(is_ignored).map(problem))
}

/// A trial for each field within `schema` that is optional although it has no default and cannot be
/// null, which is how the fields of a flattened `Option` look.
fn trials<'a>(root: &'a Value, schema: &'a Value, seen: &mut Vec<&'a Value>) -> Vec<Trial<'a>> {
    let mut found = Vec::new();
    if let Some(target) = walk::target(root, schema)
        && !walk::includes(seen, target)
    {
        seen.push(target);
        found.extend(trials(root, target, seen));
    }
    let mut within = |inner: &'a Value, wrap: &dyn Fn(Value) -> Value| {
        found.extend(trials(root, inner, seen).into_iter().map(|trial| Trial {
            wrong_field: wrap(trial.wrong_field),
            wrong_object: wrap(trial.wrong_object),
            ..trial
        }));
    };
    let with = |members: Value| merged(example(root, schema, 0), members);
    walk::named(schema, "properties")
        .for_each(|(name, field)| within(field, &|value| with(json!({name: value}))));
    schema.get("items").inspect(|items| within(items, &|value| json!([value])));
    if let Some(values) = schema.get("additionalProperties") {
        within(values, &|value| with(json!({"key": value})));
    }
    for variant in walk::list(schema, "oneOf").iter().chain(walk::list(schema, "anyOf")) {
        within(variant, &|value| {
            if schema["properties"].is_object() { with(value) } else { value }
        });
    }

    for (name, field) in walk::named(schema, "properties") {
        if walk::requires(schema, name) || field.get("default").is_some() {
            continue;
        }
        let wrong = match &Place::within(root, [field]).types()[..] {
            types if types.is_empty() || types.contains(&"null") => continue,
            types if !types.contains(&"array") => json!([[[true]]]),
            types if !types.contains(&"boolean") => json!(true),
            _ => continue,
        };
        let wrong_field = with(json!({name: wrong}));
        found.push(Trial { field: name, wrong_field, wrong_object: json!(true) });
    }
    found
}

/// A small value that the schema's type is likely to read. Constraints do not matter, since serde checks none.
fn example(root: &Value, schema: &Value, depth: usize) -> Value {
    if depth > DEEPEST {
        return Value::Null;
    }
    let inner = |schema| example(root, schema, depth + 1);
    let list = |keyword| walk::list(schema, keyword).iter();
    let least = |keyword| schema.get(keyword).and_then(Value::as_u64).unwrap_or(0).min(32) as usize;
    let own = match (walk::choices(schema).and_then(<[_]>::first), walk::types(schema).next()) {
        (Some(choice), _) => choice.clone(),
        (_, Some("object")) => {
            walk::required(schema).map(|it| (it, inner(&schema["properties"][it]))).collect()
        }
        (_, Some("array")) => (0..least("minItems"))
            .map(|index| inner(schema["prefixItems"].get(index).unwrap_or(&schema["items"])))
            .collect(),
        (_, Some("string")) => match schema["format"].as_str() {
            Some("uuid") => json!("00000000-0000-0000-0000-000000000000"),
            Some("date") => json!("2000-01-01"),
            Some("date-time") => json!("2000-01-01T00:00:00Z"),
            Some("uri") => json!("a:b"),
            Some("ip" | "ipv4") => json!("0.0.0.0"),
            Some("ipv6") => json!("::"),
            _ => json!("a".repeat(least("minLength"))),
        },
        (_, Some("integer" | "number")) => json!(1),
        (_, Some("boolean")) => json!(true),
        _ => Value::Null,
    };
    let parts = list("allOf").chain(list("oneOf").take(1)).chain(list("anyOf").take(1));
    parts.chain(walk::target(root, schema)).map(inner).fold(own, merged)
}

/// The members of both objects, or else the second value.
fn merged(first: Value, second: Value) -> Value {
    match (first, second) {
        (Value::Object(mut first), Value::Object(second)) => {
            first.extend(second);
            first.into()
        }
        (_, second) => second,
    }
}
