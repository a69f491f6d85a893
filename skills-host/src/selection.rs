//! How users choose skills by name and tag, and what they are told when none fits.

use skills_core::Contract;
use skills_core::extend::LINKING_ADVICE;

use crate::error::Error;

/// Whether `name` stands for this skill: as `name@major` or, for all its majors, as `name`.
pub(crate) fn is_named(contract: &Contract, name: &str) -> bool {
    match name.split_once('@') {
        Some((name, major)) => name == contract.name && major.parse() == Ok(contract.version.major),
        None => name == contract.name,
    }
}

/// The error of a program that has no skills at all.
pub(crate) fn no_skills() -> Error {
    let servers =
        cfg!(feature = "upstream").then_some("name an MCP server with --mcp, or link some: ");
    Error::new(format!("no skills: {}{LINKING_ADVICE}", servers.unwrap_or_default()))
}

/// `Some` if no skill has `tag`. It holds a suggestion for the error message, which may be empty.
pub(crate) fn advice_on_tag<'a>(
    tag: &str,
    contracts: impl Iterator<Item = &'a Contract>,
) -> Option<String> {
    let known: Vec<_> = contracts.flat_map(|contract| &contract.tags).map(String::as_str).collect();
    (!known.contains(&tag)).then(|| skills_contract::did_you_mean(tag, known))
}

/// A suggestion for a `name` or `name@major` that no skill has, which may be empty.
pub(crate) fn advice_on_name<'a>(
    name: &str,
    contracts: impl Iterator<Item = &'a Contract>,
) -> String {
    let spelt_alike = |it: &Contract| if name.contains('@') { it.id() } else { it.name.clone() };
    let known = Vec::from_iter(contracts.map(spelt_alike));
    skills_contract::did_you_mean(name, known.iter().map(String::as_str))
}
