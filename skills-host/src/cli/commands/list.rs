use serde_json::json;
use skills_core::Contract;

use crate::cli::{Result, output};

pub(super) fn run(contracts: &[&Contract], as_json: bool) -> Result<()> {
    if as_json {
        let summary = |contract: &&Contract| {
            json!({
                "name": contract.name,
                "kind": contract.kind(),
                "title": contract.title,
                "version": contract.version,
                "description": contract.description,
                "tags": contract.tags,
                "effects": contract.effects().collect::<Vec<_>>(),
                "deprecated": contract.deprecated,
            })
        };
        return output::print_json(&contracts.iter().map(summary).collect::<Vec<_>>());
    }
    let row = |contract: &&Contract| {
        let mark = if contract.deprecated.is_some() { "(deprecated) " } else { "" };
        let kind =
            if contract.is_tool() { String::new() } else { format!("({}) ", contract.kind()) };
        let summary = format!("{mark}{kind}{}", first_sentence(&contract.description));
        [contract.name.clone(), contract.version.to_string(), summary]
    };
    output::print_styled(&output::table("", &contracts.iter().map(row).collect::<Vec<_>>()))
}

fn first_sentence(description: &str) -> String {
    let paragraph = description.split("\n\n").next().unwrap_or_default().replace('\n', " ");
    let ends_sentence =
        |&(end, _): &(usize, &str)| paragraph[end + 2..].starts_with(char::is_uppercase);
    match paragraph.match_indices(". ").find(ends_sentence) {
        Some((end, _)) => paragraph[..=end].to_owned(),
        None => paragraph,
    }
}
