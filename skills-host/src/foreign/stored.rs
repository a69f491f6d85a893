//! Finds the contract file that belongs to a live tool.

use std::collections::{BTreeSet, HashMap, HashSet};

use skills_core::Contract;

use super::{prefixed_name, rename, renewed, tool_name};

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
    /// of all servers. The error names a tool whose terms may be those of several files.
    pub(crate) fn keep_terms(
        &self,
        contracts: &mut [Contract],
        servers: &[String],
    ) -> Result<(), String> {
        let files = Vec::from_iter(contracts.iter().map(|live| self.find(live, &[&live.name])));
        let claimed = HashSet::<_>::from_iter(files.iter().flatten().map(|it| it.id()));
        // A tool's prefix changes with its server's name, and with the names of other servers' tools.
        let mut unclaimed = HashMap::<_, Vec<_>>::new();
        for (_, stored) in self.by_id.iter().filter(|(id, _)| !claimed.contains(*id)) {
            unclaimed.entry(tool_key("", stored)).or_default().push(stored);
        }
        for (live, file) in contracts.iter_mut().zip(files) {
            let former = unclaimed.get(&tool_key("", live)).filter(|_| file.is_none());
            let former = former.map(|files| under_new_name(files, live, servers)).transpose()?;
            let Some(stored) = file.or(former.as_ref()) else { continue };
            let mut kept = renewed(stored, live);
            // The tool has moved to another server, or its server has another name.
            if !stored.tags.is_empty() && !has_own_tag(stored, live) {
                kept.tags = tags_after_move(stored, live, servers);
            }
            *live = kept;
        }
        Ok(())
    }
}

/// The file's tags, with that of `live`'s server in place of the former server's. A tag is taken for
/// a server's if it is the file's prefix or a configured name. So is the file's only tag, unless the
/// server has no name: `import` writes no tag for such a server, so this one may be the operator's.
fn tags_after_move(file: &Contract, live: &Contract, servers: &[String]) -> Vec<String> {
    let is_servers = |tag: &String| {
        file.tags.len() == 1 && !live.tags.is_empty()
            || prefixed_name(file, tag) == file.name
            || servers.contains(tag)
            || live.tags.contains(tag)
    };
    file.tags.iter().filter(|tag| !is_servers(tag)).chain(&live.tags).cloned().collect()
}

/// The terms that `live` had under an earlier name, if all the `files` that it may have had agree.
fn under_new_name(
    files: &[&Contract],
    live: &Contract,
    servers: &[String],
) -> Result<Contract, String> {
    let mut renamed = files.iter().map(|&file| {
        let mut contract = renewed(file, live);
        rename(&mut contract, live.name.clone());
        contract.tags = tags_after_move(file, live, servers);
        contract
    });
    let first = renamed.next().expect("a tool is listed only with a file");
    if renamed.all(|other| other == first) {
        return Ok(first);
    }
    let names = BTreeSet::from_iter(files.iter().map(|file| format!("`{}`", file.name)));
    Err(format!(
        "`{0}` may have been {2}, whose terms differ: rename the right file to \
         {0}.v{1}.skill.yaml, and write `name: {0}` in it",
        live.name,
        live.version.major,
        Vec::from_iter(names).join(" or "),
    ))
}
