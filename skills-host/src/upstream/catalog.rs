//! Decides which of the servers' tools are offered, and under which contracts.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use skills_core::extend::log::log;
use skills_core::extend::remote::{Listing, RemoteSkill};
use skills_core::{Contract, Registry};
use tokio::sync::watch;

use super::Server;
use super::names::{Names, Tool};
use crate::foreign;

pub(super) struct Catalog {
    servers: Vec<Server>,
    /// Without pins too, since the tools are only described.
    pub(super) keeps_hints: bool,
    state: Mutex<State>,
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
    /// By their addresses, so that a skill that stays is not compiled again and keeps its breaker.
    offered: HashMap<String, RemoteSkill>,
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
        Self { servers, keeps_hints: false, state, listing: watch::Sender::default() }
    }

    pub(super) fn listing(&self, taken: &Registry) -> Listing {
        let mut state = self.state.lock();
        state.names.reserve(taken);
        state.taken.extend(taken.iter().map(|contract| contract.name.clone()));
        self.publish(&mut state);
        self.listing.subscribe()
    }

    pub(super) fn set_tools(&self, server: usize, definitions: Vec<Value>) {
        let mut state = self.state.lock();
        if !state.lists[server].iter().map(|tool| &*tool.definition).eq(&definitions) {
            state.lists[server] = Tool::all(server, &self.servers[server], &definitions);
            self.publish(&mut state);
        }
    }

    pub(super) fn set_pins(&self, pins: Vec<Contract>) {
        let mut state = self.state.lock();
        state.pins = Some(by_tool(pins));
        self.publish(&mut state);
    }

    /// Whether a tool has had this name, or a pinned contract has.
    pub(super) fn has_known(&self, name: &str) -> bool {
        let state = self.state.lock();
        let mut pins = state.pins.iter().flat_map(HashMap::values).flatten();
        state.names.is_a_servers(name) || pins.any(|pin| pin.name == name)
    }

    fn publish(&self, state: &mut State) {
        let mut tools = state.lists.concat();
        if state.pins.is_none() {
            tools = state.names.give(tools, &self.servers);
        }
        let (mut offered, mut warnings, mut ids) = (HashMap::new(), HashSet::new(), HashSet::new());
        for tool in &tools {
            let address = address(tool);
            let skill = self.contract(tool, state).and_then(|contract| {
                if state.taken.contains(&contract.name) || !ids.insert(contract.id()) {
                    return Err(format!("another skill has the name `{}`", contract.name));
                }
                let known = state.offered.get(&address).filter(|it| *it.contract() == contract);
                known.cloned().map_or_else(|| RemoteSkill::new(contract, &address), Ok)
            });
            let (name, server) = (tool.name(), &self.servers[tool.server]);
            match skill {
                Ok(skill) => offered.extend([(address, skill)]),
                Err(why) => warnings.extend([format!("{name:?} of `{server}` is withheld: {why}")]),
            }
        }
        for warning in warnings.difference(&state.warnings) {
            log!(warn, "the tool {warning}");
        }
        if offered != state.offered {
            self.listing.send_replace(offered.values().cloned().collect());
        }
        (state.offered, state.warnings) = (offered, warnings);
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
        let is_anyones = |pin: &&Contract| !pin.tags.iter().any(|tag| tags.contains(tag));
        let pins = pins.get(foreign::tool_name(live)).into_iter().flatten();
        let pins = Vec::from_iter(pins.filter(|pin| pin.version.major == live.version.major));
        let candidates = || pins.iter().copied();
        let pin = candidates().find(is_own).or_else(|| candidates().find(is_anyones));
        let pin = pin.ok_or("it has no pinned contract; `import` writes one")?;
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
