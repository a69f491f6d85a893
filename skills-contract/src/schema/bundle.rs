use std::ptr;

use serde_json::{Map, Value};

use super::{pointer, walk};

/// A copy of `schema` that stands alone: all that it refers to in `root` is under its `$defs`.
///
/// `name` names a definition, given the `$ref` to it and its number. `prepare` edits `schema` and
/// each definition before their references are followed, and must remove their own `$defs`.
pub fn bundle<'a>(
    root: &'a Value,
    schema: &Value,
    name: impl Fn(&str, usize) -> String,
    prepare: impl Fn(&mut Value),
) -> Value {
    let copy = |schema: &Value, targets: &mut Vec<(&'a Value, String)>| {
        let mut copy = schema.clone();
        prepare(&mut copy);
        walk::edit_each(std::slice::from_mut(&mut copy), &mut |keywords| {
            let Some(Value::String(reference)) = keywords.get_mut("$ref") else { return };
            let Some(target) = walk::resolve(root, reference) else { return };
            let known = targets.iter().position(|&(known, _)| ptr::eq(known, target));
            let number = known.unwrap_or(targets.len());
            targets.extend(known.is_none().then(|| (target, name(reference, number))));
            *reference = pointer::definition_reference(&targets[number].1);
        });
        copy
    };
    let (mut targets, mut definitions) = (Vec::new(), Vec::new());
    let mut bundle = copy(schema, &mut targets);
    while let Some((target, name)) = targets.get(definitions.len()).cloned() {
        definitions.push((name, copy(target, &mut targets)));
    }
    if !definitions.is_empty() {
        bundle["$defs"] = Map::from_iter(definitions).into();
    }
    bundle
}
