//! The tools of several servers as contracts, and the name that each gets.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use skills_core::Contract;

use super::Server;
use super::connection::UNREADABLE;
use crate::foreign;

pub(crate) struct Tool {
    /// The index of its server.
    pub(crate) server: usize,
    pub(crate) definition: Arc<Value>,
    /// As the server describes it, or why it can have no contract.
    pub(crate) contract: Result<Contract, String>,
}

impl Tool {
    pub(super) fn new(index: usize, server: &Server, definition: &Arc<Value>) -> Self {
        let mut contract = match definition[UNREADABLE].as_str() {
            Some(why) => Err(format!("its definition cannot be read: {why}")),
            None => foreign::contract(definition),
        };
        contract.iter_mut().for_each(|contract| contract.tags.extend(server.tag()));
        Self { server: index, definition: Arc::clone(definition), contract }
    }

    /// What its server calls it.
    pub(crate) fn name(&self) -> &str {
        self.definition["name"].as_str().unwrap_or_default()
    }
}

/// Who has had each name, in lower case as some file systems see it. Nothing is forgotten, so that
/// a name never passes from one server to another.
#[derive(Default)]
pub(super) struct Names {
    owners: HashMap<String, Owner>,
    /// Each name that a tool has been given, as it is spelt, and the one that it would have had with or
    /// without a clash.
    given: HashMap<String, String>,
    /// Clients and overrides rely on the first names, so after those only a newcomer gets a prefix.
    are_in_use: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Server(usize),
    /// The program itself, or more than one server.
    Others,
}

impl Names {
    pub(super) fn reserve(&mut self, taken: &[&str]) {
        self.owners.extend(taken.iter().map(|name| (name.to_lowercase(), Owner::Others)));
    }

    pub(super) fn was_given(&self, name: &str) -> bool {
        self.given.contains_key(name)
    }

    pub(super) fn other(&self, name: &str) -> Option<String> {
        self.given.get(name).cloned()
    }

    /// Gives its server's name as a prefix to each tool whose name is not that server's alone.
    pub(super) fn give(&mut self, tools: &mut [Tool], servers: &[Server]) {
        for tool in &*tools {
            let (Ok(contract), own) = (&tool.contract, Owner::Server(tool.server)) else {
                continue;
            };
            let owner = self.owners.entry(contract.name.to_lowercase()).or_insert(own);
            if *owner != own && !self.are_in_use {
                *owner = Owner::Others;
            }
        }
        self.are_in_use = true;
        let mut ids = HashSet::new();
        for Tool { server, contract: result, .. } in tools {
            let (Ok(contract), own) = (&mut *result, Owner::Server(*server)) else { continue };
            let mut other = foreign::prefixed_name(contract, &prefix(servers, *server));
            if self.owners[&contract.name.to_lowercase()] != own {
                let prefixed = std::mem::replace(&mut other, contract.name.clone());
                foreign::rename(contract, prefixed);
            }
            let is_free = *self.owners.entry(contract.name.to_lowercase()).or_insert(own) == own;
            if is_free && ids.insert(contract.id().to_lowercase()) {
                self.given.insert(contract.name.clone(), other);
            } else {
                *result = Err(format!("another tool has the name `{}`", contract.name));
            }
        }
    }
}

pub(super) fn prefix(servers: &[Server], index: usize) -> String {
    servers[index].tag().unwrap_or_else(|| format!("server{}", index + 1))
}
