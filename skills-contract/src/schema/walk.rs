//! Traverses and reads schemas, never taking a field named `title` or `properties` for a keyword.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ptr;

use serde_json::{Map, Value};

use super::keywords::{self, Holds, Role};
use super::{JsonType, pointer};

/// The schemas that are written directly inside `schema`.
pub fn subschemas(schema: &Value) -> Vec<(Role, &Value)> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let Some((role, holds)) = keywords::get(keyword).subschemas else { continue };
        let add = |subschema| found.push((role, subschema));
        match (holds, value) {
            (Holds::Named, Value::Object(named)) => named.values().for_each(add),
            (Holds::One | Holds::List, Value::Array(list)) => list.iter().for_each(add),
            (Holds::One, one) => found.push((role, one)),
            _ => {}
        }
    }
    found
}

/// As [`subschemas`], for editing them.
pub fn for_each_subschema(
    schema: &mut Map<String, Value>,
    mut visit: impl FnMut(Role, &mut Value),
) {
    for (keyword, value) in schema {
        let Some((role, holds)) = keywords::get(keyword).subschemas else { continue };
        let mut visit = |subschema| visit(role, subschema);
        match (holds, value) {
            (Holds::Named, Value::Object(named)) => named.values_mut().for_each(visit),
            (Holds::One | Holds::List, Value::Array(list)) => list.iter_mut().for_each(visit),
            (Holds::One, one) => visit(one),
            _ => {}
        }
    }
}

/// Edits the keywords of every schema inside these, the innermost first.
pub fn edit_each(schemas: &mut [Value], edit: &mut dyn FnMut(&mut Map<String, Value>)) {
    for keywords in schemas.iter_mut().filter_map(Value::as_object_mut) {
        for_each_subschema(keywords, |_, inner| edit_each(std::slice::from_mut(inner), edit));
        edit(keywords);
    }
}

/// Removes these keywords from a schema.
pub fn remove(schema: &mut Value, names: &[&str]) {
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|keyword, _| !names.contains(&keyword.as_str()));
    }
}

/// Puts the value of one keyword, if it has one, under another.
pub fn rename(keywords: &mut Map<String, Value>, old: &str, new: &str) {
    if let Some(value) = keywords.remove(old) {
        keywords.insert(new.to_owned(), value);
    }
}

/// `root` and every schema written inside it.
pub fn all(root: &Value) -> Vec<&Value> {
    let mut found = vec![root];
    let mut next = 0;
    while let Some(&schema) = found.get(next) {
        found.extend(subschemas(schema).into_iter().map(|(_, subschema)| subschema));
        next += 1;
    }
    found
}

/// What the `$ref` of `schema` points to.
pub fn target<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    resolve(root, schema.get("$ref")?.as_str()?)
}

/// The schema in `root` that a reference names, by a pointer or by an `$anchor`.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = pointer::from_reference(reference)?;
    let by_anchor = || all(root).into_iter().find(|schema| schema["$anchor"] == pointer);
    root.pointer(&pointer).or_else(by_anchor)
}

/// `schema` and the schemas that apply to any part of its values. Unused definitions are left out.
pub fn reachable<'a>(root: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    let (mut found, mut waiting) = (Vec::new(), vec![schema]);
    let mut targets = HashSet::from([ptr::from_ref(schema)]);
    while let Some(schema) = waiting.pop() {
        found.push(schema);
        let used = subschemas(schema).into_iter().filter(|(role, _)| *role != Role::Definition);
        waiting.extend(used.map(|(_, subschema)| subschema));
        waiting.extend(target(root, schema).filter(|&target| targets.insert(target)));
    }
    found
}

/// Whether a `$ref` leads from inside `schema` back to it.
pub fn is_recursive(root: &Value, schema: &Value) -> bool {
    let mut targets = reachable(root, schema).into_iter().filter_map(|inner| target(root, inner));
    targets.any(|target| ptr::eq(target, schema))
}

/// `schemas`, and all that may apply to the same value through references and subschemas.
pub fn in_place<'a>(
    root: &'a Value,
    schemas: impl IntoIterator<Item = &'a Value>,
) -> Vec<&'a Value> {
    follow(schemas, |schema| {
        let is_in_place = |role| matches!(role, Role::Alternative | Role::Part | Role::Conditional);
        let inner = subschemas(schema).into_iter().filter(move |it| is_in_place(it.0));
        target(root, schema).into_iter().chain(inner.map(|(_, subschema)| subschema))
    })
}

/// `schemas` and all that `next` leads to from them, breadth first and each once.
pub fn follow<'a, I: IntoIterator<Item = &'a Value>>(
    schemas: impl IntoIterator<Item = &'a Value>,
    next: impl Fn(&'a Value) -> I,
) -> Vec<&'a Value> {
    let (mut found, mut waiting) = (Vec::new(), VecDeque::from_iter(schemas));
    while let Some(schema) = waiting.pop_front() {
        if !includes(&found, schema) {
            found.push(schema);
            waiting.extend(next(schema));
        }
    }
    found
}

/// Whether `schema` itself, and not just an equal one, is among `schemas`.
pub fn includes(schemas: &[&Value], schema: &Value) -> bool {
    schemas.iter().any(|&other| ptr::eq(other, schema))
}

/// A key that identifies these very schemas.
pub fn addresses(schemas: &[&Value]) -> Vec<*const Value> {
    schemas.iter().map(|&schema| ptr::from_ref(schema)).collect()
}

/// `value` and every JSON value inside it, whether or not it is a schema.
pub fn nested_values(value: &Value) -> impl Iterator<Item = &Value> {
    let mut waiting = vec![value];
    std::iter::from_fn(move || {
        let value = waiting.pop()?;
        waiting.extend(inner_values(value));
        Some(value)
    })
}

/// The items of an array, or the values of an object.
pub fn inner_values(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(Map::values);
    value.as_array().into_iter().flatten().chain(members)
}

/// The array under `keyword`, which is empty if there is none.
pub fn list<'a>(schema: &'a Value, keyword: &str) -> &'a [Value] {
    schema[keyword].as_array().map_or(&[], Vec::as_slice)
}

/// The members of the object under `keyword`.
pub fn named<'a>(
    schema: &'a Value,
    keyword: &str,
) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
    schema[keyword].as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

/// The names in the `required` of `schema`.
pub fn required(schema: &Value) -> impl Iterator<Item = &str> {
    list(schema, "required").iter().filter_map(Value::as_str)
}

pub fn requires(schema: &Value, field: &str) -> bool {
    required(schema).any(|name| name == field)
}

pub fn has_any(schema: &Value, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| schema.get(keyword).is_some())
}

/// Whether `schema` is an object, and each of its keys passes the test.
pub fn has_only(schema: &Value, is_allowed: impl Fn(&str) -> bool) -> bool {
    schema.as_object().is_some_and(|keywords| keywords.keys().all(|keyword| is_allowed(keyword)))
}

pub fn is_blob(schema: &Value) -> bool {
    schema["format"] == "byte"
}

pub fn is_secret(schema: &Value) -> bool {
    schema["writeOnly"] == true
}

/// The names in the `type` of `schema`.
pub fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let names = match schema.get("type") {
        Some(Value::Array(names)) => names.as_slice(),
        Some(name) => std::slice::from_ref(name),
        None => &[],
    };
    names.iter().filter_map(Value::as_str)
}

/// The values that the `const` or `enum` of `schema` names.
pub fn choices(schema: &Value) -> Option<&[Value]> {
    let only = schema.get("const").map(std::slice::from_ref);
    only.or_else(|| Some(schema.get("enum")?.as_array()?.as_slice()))
}

/// The name that `type` has for this value as it is written, so that `1.0` is a `number`.
pub fn type_of(value: &Value) -> &'static str {
    if value.is_f64() { "number" } else { JsonType::of(value).name() }
}

/// Whether a property holds for `schema` whichever of its alternatives is taken. `decide` gives
/// the answer for a schema whose own keywords are enough to tell.
pub fn holds_always(root: &Value, schema: &Value, decide: &dyn Fn(&Value) -> Option<bool>) -> bool {
    holds(root, schema, decide, &mut HashMap::new())
}

/// `answers` has the result for each target of a `$ref`, since very many paths may lead to one.
fn holds(
    root: &Value,
    schema: &Value,
    decide: &dyn Fn(&Value) -> Option<bool>,
    answers: &mut HashMap<*const Value, bool>,
) -> bool {
    if let Some(answer) = decide(schema) {
        return answer;
    }
    let target = target(root, schema);
    if let Some(target) = target.filter(|&target| !answers.contains_key(&ptr::from_ref(target))) {
        // A cycle of references finds this entry, and so proves nothing.
        answers.insert(target, false);
        let answer = holds(root, target, decide, answers);
        answers.insert(target, answer);
    }
    let holds_for_target = target.is_some_and(|target| answers[&ptr::from_ref(target)]);
    let mut holds = |inner| holds(root, inner, decide, answers);
    let mut unions = keywords::UNIONS.iter().filter_map(|&union| schema[union].as_array());
    holds_for_target
        || list(schema, "allOf").iter().any(&mut holds)
        || unions.any(|branches| branches.iter().all(&mut holds))
}
