//! Contracts that have no code behind them, such as those read from files.

use super::{Body, Entry, Registry};
use crate::__host::remote;
use crate::schema::{self, Origin, Side};
use crate::{Contract, Location};

/// The contract in the form that would be published and enforced.
pub fn normalized(contract: Contract) -> Contract {
    super::entry::normalized(contract, Origin::Written)
}

/// What would stop a skill with these normalised schemas at start-up, in the form of
/// [`Contract::mistakes`].
pub(crate) fn unenforceable(contract: &Contract) -> Vec<(String, String)> {
    of_both_schemas(contract, |schema, side| match schema::Validator::try_compile(schema, side) {
        Ok(_) => schema::check(schema, side),
        Err(mistake) => vec![mistake],
    })
}

/// What keeps the two from being the schemas of a tool, whoever enforces them.
pub fn malformed(contract: &Contract) -> Vec<(String, String)> {
    of_both_schemas(contract, schema::check_form)
}

fn of_both_schemas(
    contract: &Contract,
    check: impl Fn(&serde_json::Value, Side) -> Vec<(String, String)>,
) -> Vec<(String, String)> {
    let of_side = |(schema, side)| {
        let mistakes = check(schema, side).into_iter();
        mistakes.map(move |(pointer, message)| (format!("/{side}_schema{pointer}"), message))
    };
    [(&contract.input_schema, Side::Input), (&contract.output_schema, Side::Output)]
        .into_iter()
        .flat_map(of_side)
        .collect()
}

/// A registry to look things up in. No executor can be made of it, so no job is ever polled.
pub fn registry(contracts: impl IntoIterator<Item = (Contract, Location)>) -> Registry {
    let entry = |(contract, location)| Entry::registered(contract, Body::absent(), location);
    Registry::new(contracts.into_iter().map(entry).collect())
}

/// The linked skills and the remote ones, as an executor would have them.
pub fn with_remote(linked: Registry, skills: &[remote::Skill]) -> Registry {
    Registry::joined(linked.entries, skills.iter().map(remote::Skill::entry), |_| false)
}
