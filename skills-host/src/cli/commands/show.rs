use serde::Serialize;
use serde_json::{Value, json};
use skills_core::export::summary;
use skills_core::policy::{Overrides, Terms};
use skills_core::{Contract, Registry};
use skills_schema::outline::{Field, outline};

use crate::cli::overrides::describe;
use crate::cli::{Failure, Result, output};
use crate::text::{self, HEADING, NAME};

pub(super) fn run(
    registry: &Registry,
    overrides: &Overrides,
    name: &str,
    as_json: bool,
) -> Result<()> {
    let contract = registry.get(name).map_err(|error| Failure::new(error.message()))?;
    registry.verify([contract])?;
    let (terms, of_contract) = (overrides.terms(contract), Overrides::default().terms(contract));
    if as_json && terms == of_contract {
        return output::print_json(contract);
    } else if as_json {
        return output::print_json(&Overridden { contract, in_force: terms_json(&terms) });
    }

    let mut rows = summary(contract);
    for (label, value) in describe(&terms, &of_contract) {
        match rows.iter_mut().find(|(stated, _)| *stated == label) {
            Some(row) => row.1 = value,
            None => rows.push((label, value)),
        }
    }
    rows.extend(registry.location(name).map(|location| ("Source", location.to_string())));
    let rows: Vec<_> = rows.into_iter().map(|(label, value)| [label.to_owned(), value]).collect();
    let (version, description) = (&contract.version, text::printable(&contract.description));
    let mut sections = vec![
        format!("{NAME}{}{NAME:#} {version}\n{description}\n", contract.name),
        output::table("  ", &rows),
        section("Input", &fields(&contract.input_schema)),
        section("Output", &fields(&contract.output_schema)),
    ];
    if !contract.error_codes.is_empty() {
        sections.push(section("Errors", &errors(contract)));
    }
    output::print_styled(&sections.join("\n"))
}

/// A contract as it is published, and beside it the terms in force.
#[derive(Serialize)]
struct Overridden<'a> {
    #[serde(flatten)]
    contract: &'a Contract,
    in_force: Value,
}

fn terms_json(terms: &Terms) -> Value {
    json!({
        "timeout_ms": terms.timeout.as_millis() as u64,
        "rate_limit": terms.rate_limits.first(),
        "max_concurrency": terms.max_concurrency,
        "sample": terms.sample,
        "enabled": terms.enabled,
    })
}

fn section(title: &str, body: &str) -> String {
    format!("{HEADING}{title}{HEADING:#}\n{}", if body.is_empty() { "  no fields\n" } else { body })
}

fn fields(schema: &Value) -> String {
    let row = |Field { path, kind, required, presence, mut rules, description, .. }: Field| {
        if !required {
            rules.insert(0, presence.unwrap_or_else(|| "optional".to_owned()));
        }
        let rules =
            if rules.is_empty() { String::new() } else { format!("[{}]", rules.join(", ")) };
        let path = if path.is_empty() { "(value)".to_owned() } else { path };
        [path, kind, format!("{description} {rules}").trim().to_owned()]
    };
    output::table("  ", &outline(schema).into_iter().map(row).collect::<Vec<_>>())
}

fn errors(contract: &Contract) -> String {
    let rows = contract.error_codes.iter().map(|error| {
        let mark = if error.retryable { " [retryable]" } else { "" };
        [error.code.clone(), error.description.clone() + mark]
    });
    output::table("  ", &rows.collect::<Vec<_>>())
}
