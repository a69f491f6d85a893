//! Contracts that have no code behind them, such as those read from files.

use super::{Body, Entry, Registry};
use crate::__host::remote;
use crate::{Contract, Location};

/// A registry to look things up in. No executor can be made of it, so no job is ever polled.
pub fn registry(contracts: impl IntoIterator<Item = (Contract, Location)>) -> Registry {
    let entry = |(contract, location)| Entry::registered(contract, Body::absent(), location);
    Registry::new(contracts.into_iter().map(entry).collect())
}

/// The linked skills and the remote ones, as an executor would have them.
pub fn with_remote(linked: Registry, skills: &[remote::Skill]) -> Registry {
    Registry::joined(linked.entries, skills.iter().map(remote::Skill::entry), |_| false)
}
