//! Decides which of the servers' tools are offered, and under which contracts.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard, RwLock};
use serde_json::Value;
use skills_core::Contract;
use skills_core::extend::log::log;
use skills_core::extend::remote::{Listing, RemoteSkill};
use tokio::sync::watch;

use super::Server;
use super::names::{self, Names, Tool};
use crate::foreign::{self, Stored};

const NOT_PINNED: &str = "it has no pinned contract; `import` writes one";

type Definitions = Vec<Arc<Value>>;

pub(super) struct Catalog {
    servers: Vec<Server>,
    /// Without pins too, since the tools are only described.
    pub(super) keeps_hints: bool,
    /// Each server's last tools. They stay while the server is down. A list is locked while its
    /// schemas are compiled, and `state` is not, so that a long one holds up no other server.
    lists: Vec<Mutex<Definitions>>,
    state: Mutex<State>,
    /// By their addresses. A skill that stays is not compiled again, and keeps its breaker.
    offered: RwLock<HashMap<String, RemoteSkill>>,
    listing: watch::Sender<Arc<[RemoteSkill]>>,
}

#[derive(Default)]
struct State {
    pins: Option<Arc<Stored>>,
    names: Names,
    /// The names of the program's own skills.
    taken: HashSet<String>,
    /// What has become of each tool, in the order of the servers. `None` until there is a listing.
    decisions: Option<Vec<Decision>>,
    /// Why tools are withheld, as it has been logged.
    warnings: HashSet<String>,
}

struct Decision {
    address: String,
    /// The error says why the tool is withheld.
    skill: Result<RemoteSkill, String>,
}

/// The index of the server and the name of the tool.
pub(super) fn read_address(address: &str) -> (usize, &str) {
    let parts = address.split_once(':').and_then(|(server, it)| Some((server.parse().ok()?, it)));
    parts.expect("the catalog has made each address")
}

impl Catalog {
    pub(super) fn new(servers: Vec<Server>, pins: Option<Stored>) -> Self {
        Self {
            lists: servers.iter().map(|_| Mutex::default()).collect(),
            servers,
            keeps_hints: false,
            state: Mutex::new(State { pins: pins.map(Arc::new), ..State::default() }),
            offered: RwLock::default(),
            listing: watch::Sender::default(),
        }
    }

    /// The skills, none of which has a name that is `taken`.
    pub(super) fn listing(&self, taken: &[&str]) -> Listing {
        self.reserve(taken);
        self.publish(0..self.servers.len());
        self.listing.subscribe()
    }

    /// All tools as their servers describe them, under the names that `listing` would give them.
    pub(super) fn tools(&self, taken: &[&str]) -> Vec<Tool> {
        self.reserve(taken);
        self.named_tools(0..self.servers.len()).0
    }

    pub(super) fn set_tools(&self, server: usize, definitions: Vec<Value>) {
        let definitions = Vec::from_iter(definitions.into_iter().map(Arc::new));
        let last = std::mem::replace(&mut *self.lists[server].lock(), definitions.clone());
        if last != definitions && self.is_listed() {
            self.publish(server..server + 1);
        }
    }

    pub(super) fn set_pins(&self, pins: Stored) {
        self.state.lock().pins = Some(Arc::new(pins));
        self.publish(0..self.servers.len());
    }

    /// Whether this very contract is still the one for its address.
    pub(super) fn offers(&self, address: &str, contract: &Contract) -> bool {
        self.offered.read().get(address).is_some_and(|skill| ptr::eq(skill.contract(), contract))
    }

    /// Whether a tool is on offer that has this name at its server, or would have it in a clash.
    pub(super) fn is_alias(&self, name: &str) -> bool {
        self.offered.read().iter().any(|(address, skill)| {
            let (server, tool) = read_address(address);
            let prefix = names::prefix(&self.servers, server);
            name == tool || name == foreign::prefixed_name(skill.contract(), &prefix)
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

    /// The tools that are withheld for a fault or a change. One without a pin is left out on purpose.
    pub(super) fn faulty(&self) -> Vec<String> {
        let state = self.state.lock();
        let decisions = state.decisions.iter().flatten();
        let faulty = decisions.filter(|it| it.skill.as_ref().is_err_and(|why| why != NOT_PINNED));
        faulty.map(|it| read_address(&it.address).1.to_owned()).collect()
    }

    /// Whether a tool has had this name, or a pinned contract has.
    pub(super) fn has_known(&self, name: &str) -> bool {
        let state = self.state.lock();
        state.names.was_given(name) || state.pins.as_ref().is_some_and(|pins| pins.has_name(name))
    }

    /// Without pins, whether a name clashes depends on which servers are up at the start.
    pub(super) fn other_name(&self, name: &str) -> Option<String> {
        self.state.lock().names.other(name)
    }

    fn is_listed(&self) -> bool {
        self.state.lock().decisions.is_some()
    }

    fn reserve(&self, taken: &[&str]) {
        let mut state = self.state.lock();
        state.names.reserve(taken);
        state.taken.extend(taken.iter().map(|&name| name.to_owned()));
    }

    /// The tools of these servers, and the locks on their lists. A pinned tool keeps its own name
    /// here, since its file decides.
    fn named_tools(&self, servers: Range<usize>) -> (Vec<Tool>, Vec<MutexGuard<'_, Definitions>>) {
        let lists = Vec::from_iter(self.lists[servers.clone()].iter().map(Mutex::lock));
        let mut tools = Vec::new();
        for (index, list) in servers.zip(&lists) {
            tools.extend(list.iter().map(|tool| Tool::new(index, &self.servers[index], tool)));
        }
        let mut state = self.state.lock();
        if state.pins.is_none() {
            state.names.give(&mut tools, &self.servers);
        }
        (tools, lists)
    }

    /// Decides anew on the tools of these servers.
    fn publish(&self, servers: Range<usize>) {
        let (tools, _lists) = self.named_tools(servers.clone());
        let pins = self.state.lock().pins.clone();
        let decided = Vec::from_iter(tools.into_iter().map(|it| self.decide(it, pins.as_deref())));
        let mut state = self.state.lock();
        let decisions = state.decisions.get_or_insert_default();
        let start_of =
            |server| decisions.partition_point(|it| read_address(&it.address).0 < server);
        let replaced = start_of(servers.start)..start_of(servers.end);
        decisions.splice(replaced, decided);
        self.commit(&mut state);
    }

    fn decide(&self, tool: Tool, pins: Option<&Stored>) -> Decision {
        let address = format!("{}:{}", tool.server, tool.name());
        let contract = tool.contract.and_then(|live| match pins {
            Some(pins) => self.pinned(&live, tool.server, pins).cloned(),
            None if self.keeps_hints => Ok(live),
            None => Ok(foreign::without_promises(live)),
        });
        let known = self.offered.read().get(&address).cloned();
        let skill = contract.and_then(|contract| match known {
            Some(known) if *known.contract() == contract => Ok(known),
            _ => RemoteSkill::new(contract, &address),
        });
        Decision { address, skill }
    }

    /// The pinned contract that a tool of this server is held to, or why it is withheld.
    fn pinned<'a>(
        &self,
        live: &Contract,
        server: usize,
        pins: &'a Stored,
    ) -> Result<&'a Contract, String> {
        let prefixed = foreign::prefixed_name(live, &names::prefix(&self.servers, server));
        let pin = pins.find(live, &[&prefixed, &live.name]).ok_or(NOT_PINNED)?;
        // A file with another server's tag is not this one's, however alike the tools are.
        let is_anothers = match live.tags.is_empty() {
            true => self.servers.iter().filter_map(Server::tag).any(|tag| pin.tags.contains(&tag)),
            false => !pin.tags.is_empty() && !foreign::has_own_tag(pin, live),
        };
        match foreign::drift(pin, live).join(", ") {
            _ if is_anothers => Err("its pinned contract has another server's name in `tags`; \
                                     if you have renamed this server, run `import --force`"
                .to_owned()),
            drift if drift.is_empty() => Ok(pin),
            drift => Err(format!(
                "it differs from its pinned contract in {drift}; see `check`, then `import --force`"
            )),
        }
    }

    /// Offers each skill whose name is still free, and logs what is newly withheld.
    fn commit(&self, state: &mut State) {
        let (mut offered, mut ids, mut warnings) = (HashMap::new(), HashSet::new(), HashSet::new());
        for Decision { address, skill } in state.decisions.iter().flatten() {
            let why = match skill {
                Ok(skill) => {
                    let contract = skill.contract();
                    let is_free =
                        !state.taken.contains(&contract.name) && !offered.contains_key(address);
                    if is_free && ids.insert(contract.id()) {
                        offered.insert(address.clone(), skill.clone());
                        continue;
                    }
                    &format!("another skill has the name `{}`", contract.name)
                }
                Err(why) => why,
            };
            let (server, name) = read_address(address);
            warnings.insert(format!("{name:?} of `{}` is withheld: {why}", self.servers[server]));
        }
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
}
