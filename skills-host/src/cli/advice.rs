//! What would make a contract easier for a model to use.

use std::cmp::Reverse;

use heck::ToSnakeCase;
use skills_contract::schema::{Place, Side, walk};
use skills_core::Contract;
use skills_core::provider::{Dialect, Toolset};
use skills_schema::compare;
use skills_schema::outline::outline;
use skills_schema::view::{mcp_input_schema, tool_description};

pub(crate) fn of(contract: &Contract) -> Vec<String> {
    let general = [name, long_name, undescribed, lone_struct, unbounded, wide_ids, costly];
    general.iter().filter_map(|advise| advise(contract)).chain(not_strict(contract)).collect()
}

/// A model is sent each tool's name, description and input schema with every request.
fn costly(contract: &Contract) -> Option<String> {
    const MOST_TOKENS: usize = 500;
    /// A real tokenizer would add megabytes to each program.
    const BYTES_PER_TOKEN: f64 = 4.5;
    let tokens = |bytes: usize| (bytes as f64 / BYTES_PER_TOKEN / 10.0).round() as usize * 10;
    let schema = contract.is_tool().then(|| mcp_input_schema(contract))?;
    let description = tool_description(contract).len();
    let whole = tokens(contract.name.len() + description + schema.to_string().len());
    if whole <= MOST_TOKENS {
        return None;
    }
    let fields = walk::named(&schema, "properties");
    let fields = fields.map(|(name, field)| (format!("input.{name}"), field.to_string().len()));
    let mut parts = Vec::from_iter(fields.chain([("the description".to_owned(), description)]));
    parts.sort_by_key(|(_, bytes)| Reverse(*bytes));
    let largest = parts.iter().take(3).filter(|(_, bytes)| tokens(*bytes) > 0);
    let flaw = format!(
        "about {whole} tokens in every request, estimated as one for {BYTES_PER_TOKEN} bytes"
    );
    let parts = largest.map(|(part, bytes)| format!("{} for {part}", tokens(*bytes)));
    listed(&flaw, parts).or(Some(flaw))
}

/// Providers take 64 characters, and clients put the server's name in front of a tool's.
fn long_name(contract: &Contract) -> Option<String> {
    const LONGEST: usize = 48;
    let length = contract.name.len();
    (length > LONGEST).then(|| {
        format!(
            "the name has {length} characters: keep to {LONGEST}, since clients add a prefix and \
             providers take 64"
        )
    })
}

/// JavaScript clients round an integer past 2^53, which makes another id of it.
fn wide_ids(contract: &Contract) -> Option<String> {
    let is_id = |path: &String| {
        let name = path.rsplit('.').next().unwrap_or_default().trim_end_matches("[]");
        let last = name.to_snake_case();
        matches!(last.rsplit('_').next(), Some("id" | "ids"))
    };
    let paths = Side::BOTH.into_iter().flat_map(|side| {
        let wide = compare::wide_integers(contract.schema(side)).into_iter();
        wide.map(move |path| format!("{side}{path}")).filter(is_id)
    });
    listed("an id that JavaScript rounds past 2^53, and that is safer as a string", paths)
}

fn name(contract: &Contract) -> Option<String> {
    let is_word = |word: &&str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    let words: Vec<_> = contract.name.split('_').collect();
    (words.len() < 3 || !words.iter().all(is_word))
        .then(|| "the name is not of the form `domain_action_object`".to_owned())
}

fn undescribed(contract: &Contract) -> Option<String> {
    let paths = Side::BOTH.into_iter().flat_map(|side| {
        let fields = outline(contract.schema(side)).into_iter().filter(|it| !it.is_tag_or_content);
        let bare = fields.filter(|field| !field.path.is_empty() && field.description.is_empty());
        bare.map(move |field| match field.path.starts_with('[') {
            true => format!("{side}{}", field.path),
            false => format!("{side}.{}", field.path),
        })
    });
    listed("no description", paths)
}

fn lone_struct(contract: &Contract) -> Option<String> {
    let input = Place::root(&contract.input_schema);
    let [name] = input.field_names()[..] else { return None };
    let field = input.child(name);
    (field.types() == ["object"] && !field.field_names().is_empty()).then(|| {
        format!(
            "`{name}` is the only field: with `#[input]`, callers would send its fields directly"
        )
    })
}

fn unbounded(contract: &Contract) -> Option<String> {
    let paths = compare::unbounded(&contract.input_schema);
    listed("no limit on the size", paths.iter().map(|path| format!("input{path}")))
}

/// Each skill is checked alone, since a provider's limits for a whole request are no flaw of one schema.
fn not_strict(contract: &Contract) -> impl Iterator<Item = String> {
    let providers = [("OpenAI", Dialect::OpenAiChat), ("Anthropic", Dialect::Anthropic)];
    providers.into_iter().filter_map(move |(provider, dialect)| {
        let set = Toolset::new(dialect, [contract]);
        let reason = set.tools().first()?.not_strict_because.as_ref()?;
        Some(format!("not strict for {provider}: {reason}"))
    })
}

fn listed(flaw: &str, paths: impl Iterator<Item = String>) -> Option<String> {
    let paths: Vec<_> = paths.collect();
    (!paths.is_empty()).then(|| format!("{flaw}: {}", paths.join(", ")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_must_leave_room_for_a_clients_prefix() {
        let advice = |length| of(&Contract::new("a".repeat(length), "Does it.")).concat();
        assert!(!advice(48).contains("characters"));
        assert!(advice(60).contains("the name has 60 characters: keep to 48"));
    }

    #[test]
    fn a_costly_tool_is_told_its_largest_parts() {
        let text = |bytes| json!({"type": "string", "description": "x".repeat(bytes)});
        let mut contract = Contract::new("a", "x".repeat(450));
        contract.input_schema = json!({"properties": {"short": text(10), "long": text(900)}});
        assert_eq!(costly(&contract), None);
        contract.input_schema["properties"]["longer"] = text(1800);
        assert_eq!(
            costly(&contract).unwrap(),
            "about 740 tokens in every request, estimated as one for 4.5 bytes: \
             410 for input.longer, 210 for input.long, 100 for the description"
        );
    }

    #[test]
    fn an_id_that_javascript_would_round_is_better_a_string() {
        let (wide, narrow) =
            (json!({"type": "integer"}), json!({"type": "integer", "maximum": u32::MAX}));
        let mut contract = Contract::new("user_get", "Gets one.");
        contract.output_schema = json!({"properties": {
            "id": wide, "ownerID": wide, "tag_ids": {"items": wide}, "paid": wide, "team_id": narrow,
        }});
        let advice = of(&contract).join("\n") + "\n";
        assert!(
            advice.contains("string: output.id, output.ownerID, output.tag_ids[]\n"),
            "{advice}"
        );
    }
}
