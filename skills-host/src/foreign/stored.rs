//! Finds the contract file that belongs to a live tool.

use std::collections::HashMap;

use skills_core::Contract;

use super::{renewed, tool_name};

/// The contracts that `import` has written.
pub(crate) struct Stored {
    by_id: HashMap<String, Contract>,
    /// The id for each tag, name at the server, and major.
    by_tool: HashMap<(String, String, u64), String>,
}

fn tool_key(tag: &str, contract: &Contract) -> (String, String, u64) {
    (tag.to_owned(), tool_name(contract).to_owned(), contract.version.major)
}

/// Whether `stored` has the tag of the server that lists `live`.
pub(crate) fn has_own_tag(stored: &Contract, live: &Contract) -> bool {
    live.tags.iter().any(|tag| stored.tags.contains(tag))
}

impl Stored {
    pub(crate) fn new(contracts: impl IntoIterator<Item = Contract>) -> Self {
        let (mut by_id, mut by_tool) = (HashMap::new(), HashMap::new());
        for contract in contracts {
            by_tool
                .extend(contract.tags.iter().map(|tag| (tool_key(tag, &contract), contract.id())));
            by_id.insert(contract.id(), contract);
        }
        Self { by_id, by_tool }
    }

    pub(crate) fn has_name(&self, name: &str) -> bool {
        self.by_id.values().any(|contract| contract.name == name)
    }

    /// The contract with the tag of the tool's server and the tool's name there. Or else the one of
    /// the tool's major that has the first of these `names`.
    pub(crate) fn find(&self, live: &Contract, names: &[&str]) -> Option<&Contract> {
        let own = live.tags.first().and_then(|tag| self.by_tool.get(&tool_key(tag, live)));
        let named = names.iter().map(|name| format!("{name}@{}", live.version.major));
        own.cloned().into_iter().chain(named).find_map(|id| self.by_id.get(&id))
    }

    /// Gives each live contract the name and the terms of its stored one. `servers` are the tags
    /// of all servers.
    pub(crate) fn keep_terms(&self, contracts: &mut [Contract], servers: &[String]) {
        for live in contracts {
            let Some(stored) = self.find(live, &[&live.name]) else { continue };
            let mut kept = renewed(stored, live);
            // The tool has moved to another server, or its server has another name.
            if !stored.tags.is_empty() && !has_own_tag(stored, live) {
                kept.tags.retain(|tag| !servers.contains(tag));
                kept.tags.append(&mut live.tags);
            }
            *live = kept;
        }
    }
}
