//! Views of a schema. The contract keeps the exact one, and the executor enforces that.
//!
//! Each starts from [`portable`]. For MCP, [`loosen`] takes out what clients refuse. For a provider,
//! [`lower`] takes it down to the dialect, a [`Budget`] decides whether it can be strict, and a
//! [`Disguise`] makes the last changes.

mod budget;
mod disguise;
mod flatten;
mod inline;
mod loosen;
mod lower;
mod merge;
mod pattern;
mod rules;
mod shapes;
mod tidy;
mod words;

use serde_json::{Map, Value};

pub(super) use self::budget::Budget;
pub(super) use self::disguise::Disguise;
pub(super) use self::flatten::one_object;
pub(super) use self::loosen::{Subject, loosen};
pub(super) use self::lower::{Lowered, lower};
pub(super) use self::rules::Rules;
use crate::schema::{self, Origin, Side};

type Keywords = Map<String, Value>;

pub(super) const UNIONS: [&str; 2] = ["anyOf", "oneOf"];

/// The schema in the forms that most software understands. It means the same, except that an
/// optional input field no longer invites `null`.
pub(super) fn portable(schema: &Value, side: Side) -> Value {
    let mut schema = schema.clone();
    // A contract need not come from a registry.
    schema::normalize(&mut schema, side, Origin::Written);
    let mut schema = inline::inline(schema);
    tidy::tidy(&mut schema, side);
    schema
}

/// The keywords of any schema, `true` and `false` among them.
fn keywords_of(schema: Value) -> Keywords {
    match schema {
        Value::Object(keywords) => keywords,
        Value::Bool(false) => Keywords::from_iter([("not".to_owned(), Keywords::new().into())]),
        _ => Keywords::new(),
    }
}

/// Removes a keyword that holds a list.
fn take_list(schema: &mut Keywords, keyword: &str) -> Vec<Value> {
    match schema.remove(keyword) {
        Some(Value::Array(list)) => list,
        _ => Vec::new(),
    }
}

/// Removes a keyword that holds schemas by name.
fn take_named(schema: &mut Keywords, keyword: &str) -> Keywords {
    schema.remove(keyword).map(keywords_of).unwrap_or_default()
}

fn list<'a>(schema: &'a Keywords, keyword: &str) -> &'a [Value] {
    schema.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Adds a line to the description.
fn describe(schema: &mut Keywords, line: &str) {
    let text = match schema.get("description").and_then(Value::as_str) {
        Some(text) if !text.is_empty() => format!("{text}\n{line}"),
        _ => line.to_owned(),
    };
    schema.insert("description".to_owned(), text.into());
}

/// The nearest free name that needs no escaping in a `$ref`, and that any provider takes for a field.
fn plain_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    const LONGEST: usize = 64;
    let plain = |c: char| if c.is_ascii_alphanumeric() || "_.-".contains(c) { c } else { '_' };
    let with = |suffix: String| {
        name.chars().map(plain).take(LONGEST - suffix.len()).collect::<String>() + &suffix
    };
    (std::iter::once(String::new()).chain((2..).map(|number: u32| format!("_{number}"))))
        .map(with)
        .find(|name| !name.is_empty() && !is_taken(name))
        .expect("the numbers do not run out")
}
