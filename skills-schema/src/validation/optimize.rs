//! Rewrites a schema, for the validator alone, into one that means the same and validates faster.

use serde_json::Value;
use skills_contract::schema::walk;

/// Bounds how much a schema can grow.
const MOST_INLINED: usize = 32;

pub(super) fn optimize(original: &Value) -> Value {
    let (mut schema, mut inlined) = (original.clone(), 0);
    rewrite(&mut schema, original, &mut inlined);
    schema
}

fn rewrite(schema: &mut Value, root: &Value, inlined: &mut usize) {
    let is_plain = |schema: &Value| walk::has_only(schema, |keyword| !keyword.starts_with('$'));
    let only_refers = walk::has_only(schema, |keyword| matches!(keyword, "$ref" | "description"));
    // Following a reference costs a call and a check for cycles, for each value.
    if let Some(target) =
        walk::target(root, schema).filter(|_| only_refers && *inlined < MOST_INLINED)
        && walk::all(target).into_iter().all(|inner| inner.is_boolean() || is_plain(inner))
    {
        *schema = target.clone();
        *inlined += 1;
    }
    let is_float = schema["type"] == "number";
    let Some(keywords) = schema.as_object_mut().filter(|it| !it.contains_key("$id")) else {
        return;
    };
    // Two floats are compared faster than a float and an integer.
    for keyword in ["minimum", "maximum"].into_iter().filter(|_| is_float) {
        if let Some(Ok(bound)) = keywords.get(keyword).and_then(Value::as_i64).map(i32::try_from) {
            keywords.insert(keyword.to_owned(), f64::from(bound).into());
        }
    }
    walk::for_each_subschema(keywords, |_, subschema| rewrite(subschema, root, inlined));
}
