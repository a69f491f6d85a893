//! Views are simplified schemas for clients and models. The executor still enforces the exact one.
//!
//! Each view starts from `portable`. For MCP, `loosen` removes what clients refuse. For a provider,
//! `lower` rewrites it into the provider's subset, a [`Budget`] decides whether it can be strict,
//! and an [`ArgumentMapping`] renames fields and adds nulls.

mod budget;
mod flatten;
mod inline;
mod loosen;
mod lower;
mod mapping;
mod mcp;
mod merge;
mod names;
mod pattern;
mod rules;
mod shapes;
mod tidy;
mod words;

use serde_json::{Map, Value};
use skills_contract::Contract;
use skills_contract::schema::keywords::UNIONS;
use skills_contract::schema::{FOREIGN, Origin, Side, normalize, walk};

pub use self::budget::Budget;
pub use self::loosen::restore_blobs;
use self::lower::Lowered;
pub use self::mapping::ArgumentMapping;
pub use self::mcp::{ResultForm, mcp_input_schema, mcp_output_schema, wrapped_output_schema};
pub use self::names::{tool_description, tool_names};
pub use self::rules::Provider;
use self::rules::Rules;

type Keywords = Map<String, Value>;

/// A contract's input as one provider is told of it.
#[derive(Debug)]
pub struct ProviderView {
    /// The skill's description, and the rules about the input as a whole.
    pub description: String,
    /// The view of the input schema.
    pub parameters: Value,
    /// Whether the provider is asked to hold the model to the schema.
    pub is_strict: bool,
    /// Why the view is not strict, although strict mode was asked for.
    pub not_strict_because: Option<String>,
    /// The rules that only a description states.
    pub left_out: Vec<String>,
    /// Converts arguments that fit the view into the contract's input.
    pub mapping: ArgumentMapping,
}

impl ProviderView {
    /// The view is strict if a budget is given and the schema fits it.
    pub fn new(provider: Provider, contract: &Contract, budget: Option<&mut Budget>) -> Self {
        let portable = portable(&contract.input_schema, Side::Input);
        let lower = |is_strict| lower::lower(&portable, Rules { provider, is_strict });
        let strict = budget.map(|budget| {
            let lowered = lower(true);
            budget.admit(&lowered).map(|()| lowered)
        });
        let (Lowered { mut schema, left_out, .. }, is_strict, not_strict_because) = match strict {
            Some(Ok(lowered)) => (lowered, true, None),
            refused => (lower(false), false, refused.and_then(Result::err)),
        };

        // Not every provider shows the model the description of a schema's root.
        let mut description = tool_description(contract);
        if let Some(Value::String(more)) =
            schema.as_object_mut().and_then(|root| root.remove("description"))
            && more != contract.description
        {
            description = format!("{}\n\n{more}", description.trim_end());
        }
        let mapping = ArgumentMapping::apply(&mut schema, Rules { provider, is_strict });
        Self { description, parameters: schema, is_strict, not_strict_because, left_out, mapping }
    }
}

/// The schema in the forms that most software understands. It means the same, except that an
/// optional input field no longer invites `null`.
fn portable(schema: &Value, side: Side) -> Value {
    let mut schema = schema.clone();
    // A contract need not come from a registry.
    normalize(&mut schema, side, Origin::Written);
    walk::remove(&mut schema, &[FOREIGN]);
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

/// Whether the schema has any of these keywords.
fn has(schema: &Keywords, keywords: &[&str]) -> bool {
    keywords.iter().any(|&keyword| schema.contains_key(keyword))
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
