//! What would make a contract easier for a model to use.

use skills_core::__host::analysis::{self, Place, outline};
use skills_core::Contract;
use skills_core::provider::{Dialect, Toolset};

pub(crate) fn of(contract: &Contract) -> Vec<String> {
    let general =
        [name(contract), undescribed(contract), lone_struct(contract), unbounded(contract)];
    general.into_iter().flatten().chain(not_strict(contract)).collect()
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
    let sides = [("input", &contract.input_schema), ("output", &contract.output_schema)];
    let paths = sides.into_iter().flat_map(|(side, schema)| {
        let fields = outline(schema).into_iter();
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
    let paths = analysis::unbounded(&contract.input_schema);
    listed("no limit on the size", paths.iter().map(|path| format!("input{path}")))
}

/// Each skill is asked about alone, since what a request has room for is no flaw of a schema.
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
