//! The limits that providers set on strict tools.

use serde_json::Value;
use skills_contract::schema::keywords::Role;
use skills_contract::schema::walk::{self, list, named};

use super::{Lowered, Provider};

/// What Anthropic counts over all strict tools of a request, and how many of each it takes.
const PER_REQUEST: [(&str, usize); 3] =
    [("strict tools", 20), ("optional fields in strict tools", 24), ("unions in strict tools", 16)];

/// A provider's limits on strict tools, and how much of them one request has used.
#[derive(Debug)]
pub enum Budget {
    /// OpenAI's limits apply to each schema alone, so nothing is counted across tools.
    OpenAi,
    /// Anthropic's apply to all tools together. This holds what earlier tools have used of each.
    Anthropic([usize; 3]),
}

impl Budget {
    /// A fresh budget. Gemini has none, because it has no strict mode for tools.
    pub fn of(provider: Provider) -> Option<Self> {
        match provider {
            Provider::OpenAi => Some(Self::OpenAi),
            Provider::Anthropic => Some(Self::Anthropic([0; 3])),
            Provider::Gemini => None,
        }
    }

    /// Counts one more strict tool against the limits, or says why the tool cannot be strict.
    pub(super) fn admit(&mut self, tool: &Lowered) -> Result<(), String> {
        if !tool.obstacles.is_empty() {
            return Err(tool.obstacles.join("; "));
        }
        match self {
            Self::OpenAi => fits_openai(&tool.schema),
            Self::Anthropic(spent) => spend(spent, &tool.schema),
        }
    }
}

fn spend(spent: &mut [usize; 3], root: &Value) -> Result<(), String> {
    let mut definitions = named(root, "$defs");
    if let Some((name, _)) = definitions.find(|(_, schema)| walk::is_recursive(root, schema)) {
        return Err(format!("it has a recursive type, at #/$defs/{name}"));
    }
    let all = walk::all(root);
    let optional = |schema: &&Value| {
        named(schema, "properties").count().saturating_sub(list(schema, "required").len())
    };
    let unions = all.iter().filter(|schema| !list(schema, "anyOf").is_empty()).count();
    let costs = [1, all.iter().map(optional).sum(), unions];
    for (((what, most), spent), cost) in PER_REQUEST.into_iter().zip(*spent).zip(costs) {
        if spent + cost > most {
            return Err(format!(
                "a request may have {most} {what}; earlier tools use {spent}, and it needs {cost}"
            ));
        }
    }
    spent.iter_mut().zip(costs).for_each(|(spent, cost)| *spent += cost);
    Ok(())
}

fn fits_openai(root: &Value) -> Result<(), String> {
    let all = walk::all(root);
    let fields = || all.iter().flat_map(|schema| named(schema, "properties"));
    let enums = || all.iter().map(|schema| list(schema, "enum"));
    let length = |choice: &Value| match choice {
        Value::String(text) => text.chars().count(),
        other => other.to_string().len(),
    };
    let characters = |choices: &[Value]| choices.iter().map(length).sum::<usize>();
    let names: usize =
        fields().chain(named(root, "$defs")).map(|(name, _)| name.chars().count()).sum();
    let longest_enum = enums().filter(|choices| choices.len() > 250).map(characters).max();

    let sizes = [
        ("fields", fields().count(), 5_000),
        ("levels of nesting", depth(root), 10),
        ("enum values", enums().map(<[Value]>::len).sum(), 1_000),
        ("characters of names and values", names + enums().map(characters).sum::<usize>(), 120_000),
        ("characters in an enum of over 250 values", longest_enum.unwrap_or(0), 15_000),
    ];
    match sizes.into_iter().find(|(_, size, most)| size > most) {
        Some((what, size, most)) => Err(format!("it has {size} {what}, and the limit is {most}")),
        None => Ok(()),
    }
}

/// Objects and arrays inside one another, as they are written.
fn depth(schema: &Value) -> usize {
    let own = usize::from(schema["type"] == "object" || schema["type"] == "array");
    let inner = walk::subschemas(schema).into_iter();
    let inner = inner.map(|(role, inner)| depth(inner) + if role == Role::Child { own } else { 0 });
    inner.max().unwrap_or(0).max(own)
}
