//! Decides which of the servers' tools are offered, and under which contracts.

use std::collections::{HashMap, HashSet};
use std::ptr;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use skills_core::Contract;
use skills_core::extend::log::log;
use skills_core::extend::remote::{Listing, RemoteSkill};
use tokio::sync::watch;

use super::Server;
use super::names::{self, Names, Tool};
use crate::foreign;

pub(super) struct Catalog {
    servers: Vec<Server>,
    /// Without pins too, since the tools are only described.
    pub(super) keeps_hints: bool,
    state: Mutex<State>,
    /// By their addresses. A skill that stays is not compiled again, and keeps its breaker.
    offered: RwLock<HashMap<String, RemoteSkill>>,
    listing: watch::Sender<Arc<[RemoteSkill]>>,
}

#[derive(Default)]
struct State {
    /// Each server's last tools. They stay while the server is down.
    lists: Vec<Vec<Tool>>,
    /// The pinned contracts, by the names that their servers know them by.
    pins: Option<HashMap<String, Vec<Contract>>>,
    names: Names,
    /// The names of the program's own skills.
    taken: HashSet<String>,
    /// Why tools are withheld, as it has been logged.
    warnings: HashSet<String>,
}

/// Where the transport finds a tool.
fn address(tool: &Tool) -> String {
    format!("{}:{}", tool.server, tool.name())
}

/// The index of the server and the name of the tool.
pub(super) fn read_address(address: &str) -> (usize, &str) {
    let parts = address.split_once(':').and_then(|(server, it)| Some((server.parse().ok()?, it)));
    parts.expect("the catalog has made each address")
}

impl Catalog {
    pub(super) fn new(servers: Vec<Server>, pins: Option<Vec<Contract>>) -> Self {
        let (lists, pins) = (vec![Default::default(); servers.len()], pins.map(by_tool));
        let state = Mutex::new(State { lists, pins, ..State::default() });
        Self {
            servers,
            keeps_hints: false,
            state,
            offered: RwLock::default(),
            listing: watch::Sender::default(),
        }
    }

    pub(super) fn listing(&self, taken: &[&str]) -> Listing {
        let mut state = self.state.lock();
        state.names.reserve(taken);
        state.taken.extend(taken.iter().map(|&name| name.to_owned()));
        state.names.put_in_use();
        drop(state);
        self.publish();
        self.listing.subscribe()
    }

    pub(super) fn set_tools(&self, server: usize, definitions: Vec<Value>) {
        if !self.state.lock().lists[server].iter().map(|tool| &*tool.definition).eq(&definitions) {
            let tools = Tool::all(server, &self.servers[server], &definitions);
            self.state.lock().lists[server] = tools;
            self.publish();
        }
    }

    pub(super) fn set_pins(&self, pins: Vec<Contract>) {
        self.state.lock().pins = Some(by_tool(pins));
        self.publish();
    }

    /// Whether this very contract is still the one for its address.
    pub(super) fn offers(&self, address: &str, contract: &Contract) -> bool {
        self.offered.read().get(address).is_some_and(|skill| ptr::eq(skill.contract(), contract))
    }

    /// Whether a tool is on offer that has this name at its server, or would have it in a clash.
    pub(super) fn is_alias(&self, name: &str) -> bool {
        self.offered.read().keys().map(|address| read_address(address)).any(|(server, tool)| {
            let prefix = names::prefix(&self.servers, server);
            name == tool || name == foreign::skill_name(&format!("{prefix}_{tool}"))
        })
    }

    /// Each tool that is offered: its server, what that calls it, and its contract.
    pub(super) fn offered(&self) -> Vec<(Server, String, Contract)> {
        let tool = |(address, skill): (&String, &RemoteSkill)| {
            let (server, name) = read_address(address);
            (self.servers[server].clone(), name.to_owned(), skill.contract().clone())
        };
        self.offered.read().iter().map(tool).collect()
    }

    /// Whether a tool has had this name, or a pinned contract has.
    pub(super) fn has_known(&self, name: &str) -> bool {
        let state = self.state.lock();
        let mut pins = state.pins.iter().flat_map(HashMap::values).flatten();
        state.names.is_a_servers(name) || pins.any(|pin| pin.name == name)
    }

    /// Schemas are compiled without the lock, so that a long list holds up no other server.
    fn publish(&self) {
        let mut compiled = HashMap::<String, (Contract, Result<RemoteSkill, String>)>::new();
        loop {
            let mut state = self.state.lock();
            let (mut offered, mut warnings, mut missing) = (HashMap::new(), HashSet::new(), vec![]);
            for (tool, contract) in self.plan(&mut state) {
                let address = address(&tool);
                let known = self.offered.read().get(&address).cloned();
                let skill = match (contract, known, compiled.get(&address)) {
                    (Err(why), ..) => Err(why),
                    (Ok(contract), Some(known), _) if *known.contract() == contract => Ok(known),
                    (Ok(contract), _, Some((from, skill))) if *from == contract => skill.clone(),
                    (Ok(contract), ..) => {
                        missing.push((address, contract));
                        continue;
                    }
                };
                let (name, server) = (tool.name(), &self.servers[tool.server]);
                match skill {
                    Ok(skill) => offered.extend([(address, skill)]),
                    Err(why) => {
                        warnings.extend([format!("{name:?} of `{server}` is withheld: {why}")])
                    }
                }
            }
            if missing.is_empty() {
                return self.commit(&mut state, offered, warnings);
            }
            drop(state);
            for (address, contract) in missing {
                let skill = RemoteSkill::new(contract.clone(), &address);
                compiled.insert(address, (contract, skill));
            }
        }
    }

    /// Each tool, with the contract that it is offered under, or why it is withheld.
    fn plan(&self, state: &mut State) -> Vec<(Tool, Result<Contract, String>)> {
        let mut tools = state.lists.concat();
        if state.pins.is_none() {
            tools = state.names.give(tools, &self.servers);
        }
        let (mut ids, mut addresses) = (HashSet::new(), HashSet::new());
        let decide = |tool: Tool| {
            let contract = self.contract(&tool, state).and_then(|it| {
                let is_free = !state.taken.contains(&it.name)
                    && addresses.insert(address(&tool))
                    && ids.insert(it.id());
                if is_free {
                    Ok(it)
                } else {
                    Err(format!("another skill has the name `{}`", it.name))
                }
            });
            (tool, contract)
        };
        tools.into_iter().map(decide).collect()
    }

    fn commit(
        &self,
        state: &mut State,
        offered: HashMap<String, RemoteSkill>,
        warnings: HashSet<String>,
    ) {
        for warning in warnings.difference(&state.warnings) {
            log!(warn, "the tool {warning}");
        }
        state.warnings = warnings;
        let mut last = self.offered.write();
        if offered != *last {
            self.listing.send_replace(offered.values().cloned().collect());
            *last = offered;
        }
    }

    /// The contract that the tool is held to, or why it is withheld.
    fn contract(&self, tool: &Tool, state: &State) -> Result<Contract, String> {
        let live = tool.contract.as_ref().map_err(Clone::clone)?;
        let Some(pins) = &state.pins else {
            return Ok(if self.keeps_hints {
                live.clone()
            } else {
                foreign::without_promises(live.clone())
            });
        };
        // A file with another server's tag is not this one's, however alike the tools are.
        let tags = Vec::from_iter(self.servers.iter().filter_map(Server::tag));
        let is_own = |pin: &&Contract| live.tags.iter().any(|tag| pin.tags.contains(tag));
        let is_anyones = |pin: &&Contract| match live.tags.is_empty() {
            true => !pin.tags.iter().any(|tag| tags.contains(tag)),
            false => pin.tags.is_empty(),
        };
        let pins = pins.get(foreign::tool_name(live)).into_iter().flatten();
        let pins = Vec::from_iter(pins.filter(|pin| pin.version.major == live.version.major));
        let candidates = || pins.iter().copied();
        let pin = candidates().find(is_own).or_else(|| candidates().find(is_anyones));
        let pin = pin.ok_or(match pins.is_empty() {
            true => "it has no pinned contract; `import` writes one",
            false => "its pinned contract has another server's name in `tags`; if you have renamed this server, run `import --force`",
        })?;
        match foreign::drift(pin, live).join(", ") {
            drift if drift.is_empty() => Ok(pin.clone()),
            drift => Err(format!(
                "it differs from its pinned contract in {drift}; see `check`, then `import --force`"
            )),
        }
    }
}

fn by_tool(pins: Vec<Contract>) -> HashMap<String, Vec<Contract>> {
    let mut by_tool = HashMap::<_, Vec<_>>::new();
    for pin in pins {
        by_tool.entry(foreign::tool_name(&pin).to_owned()).or_default().push(pin);
    }
    by_tool
}
