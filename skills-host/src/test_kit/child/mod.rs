//! The process in which the skills under test run.
//!
//! This file and `process` are the kit's side. `serve` and `director` run in the subject.

mod conditions;
mod injector;
mod process;
mod serve;
mod wire;

use std::time::Duration;

pub(super) use conditions::Surroundings;
pub(crate) use serve::serve;
pub(super) use wire::{Fault, Observation, Order, Profile, Refusal};

use self::process::Process;
use self::wire::Opening;
use super::Allowed;
use super::result::Breach;

/// The arguments that make the program a subject.
pub(crate) const ARGUMENTS: [&str; 2] = ["test", "--subject"];

/// One skill in a process that is started when it is needed, and again after it is lost.
pub(super) struct Subject {
    opening: Opening,
    surroundings: Surroundings,
    longest_call: Duration,
    process: Option<Process>,
    /// The skill is `read_only`, and has called this one, which is not.
    pub(super) writer: Option<String>,
}

/// What the set-up makes of every skill, or of the one that is named.
pub(super) fn profiles(name: Option<&str>, allowed: &Allowed) -> Result<Vec<Profile>, String> {
    let opening = Opening::new(name.map(str::to_owned), allowed);
    Ok(Process::start(&opening, &Surroundings::Usual)?.1.profiles)
}

impl Subject {
    pub(super) fn new(profile: &Profile, allowed: &Allowed, surroundings: Surroundings) -> Self {
        let opening = Opening::new(Some(profile.contract.id()), allowed);
        Self {
            opening,
            surroundings,
            longest_call: profile.longest_call,
            process: None,
            writer: None,
        }
    }

    /// Starts the process, unless it runs.
    pub(super) fn start(&mut self) -> Result<&mut Process, String> {
        match &mut self.process {
            Some(process) => Ok(process),
            none => {
                let (process, ready) = Process::start(&self.opening, &self.surroundings)?;
                self.surroundings.confirm(&ready)?;
                Ok(none.insert(process))
            }
        }
    }

    pub(super) fn ask(&mut self, order: &Order) -> Result<Observation, Breach> {
        let calls = if let Fault::Burst(others) = &order.fault { others.len() + 1 } else { 1 };
        let longest = self.longest_call.saturating_mul(calls as u32);
        let process = self.start().map_err(|cause| Breach::new(Breach::NO_START, cause))?;
        let mut seen = process.ask(order, longest).inspect_err(|_| self.reset())?;
        self.writer = self.writer.take().or(seen.writer.take());
        Ok(seen)
    }

    /// Calls the skill without a fault.
    pub(super) fn call(&mut self, json: &str) -> Result<Observation, Breach> {
        self.ask(&Order { input: json.to_owned(), fault: Fault::None })
    }

    /// Ends the process, and with it whatever a failure has left behind.
    pub(super) fn reset(&mut self) {
        self.process = None;
    }
}
