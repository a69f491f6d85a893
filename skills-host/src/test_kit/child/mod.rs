//! The child process in which the skills under test run.
//!
//! This file and `process` run in the parent. `serve` and `injector` run in the child.

mod conditions;
mod injector;
mod process;
mod serve;
mod wire;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub(super) use conditions::Conditions;
pub(crate) use serve::serve;
pub(super) use wire::{CallRequest, ErrorReply, Fault, Observation, Profile};

use self::process::ChildProcess;
use self::wire::StartRequest;
use super::Settings;
use super::result::{Checked, Violation};

/// The arguments that make the program act as the child process.
pub(crate) const ARGUMENTS: [&str; 2] = ["test", "--subject"];

/// One skill in a process that is started when it is needed, and again after it is lost.
pub(super) struct TestProcess {
    start: StartRequest,
    settings: Arc<Settings>,
    conditions: Conditions,
    longest_call: Duration,
    process: Option<ChildProcess>,
    /// A skill that may write, and that the `read_only` skill under test has called.
    pub(super) writer: Option<String>,
}

/// Runs the set-up in a child process, and gives the profile of every skill or of the named one.
pub(super) fn profiles(name: Option<&str>, settings: &Settings) -> Result<Vec<Profile>, String> {
    let start = StartRequest::new(name.map(str::to_owned), &settings.allowed);
    Ok(ChildProcess::start(&start, settings, &Conditions::Usual)?.1.profiles)
}

impl TestProcess {
    pub(super) fn new(profile: &Profile, settings: &Arc<Settings>, conditions: Conditions) -> Self {
        let start = StartRequest::new(Some(profile.contract.id()), &settings.allowed);
        let (settings, longest_call) = (Arc::clone(settings), profile.longest_call);
        Self { start, settings, conditions, longest_call, process: None, writer: None }
    }

    /// Starts the process, unless it runs.
    pub(super) fn start(&mut self) -> Result<&mut ChildProcess, String> {
        match &mut self.process {
            Some(process) => Ok(process),
            none => {
                let (process, ready) =
                    ChildProcess::start(&self.start, &self.settings, &self.conditions)?;
                self.conditions.confirm(&ready)?;
                Ok(none.insert(process))
            }
        }
    }

    pub(super) fn ask(&mut self, request: &CallRequest) -> Checked<Observation> {
        let calls = if let Fault::Burst(others) = &request.fault { others.len() + 1 } else { 1 };
        let longest = self.longest_call.saturating_mul(calls as u32);
        let process = self.start().map_err(|cause| Violation::new(Violation::NO_START, cause))?;
        let mut seen = process.ask(request, longest).inspect_err(|_| self.reset())?;
        self.writer = self.writer.take().or(seen.writer.take());
        Ok(seen)
    }

    /// Calls the skill without a fault.
    pub(super) fn call(&mut self, json: &str) -> Checked<Observation> {
        self.ask(&CallRequest { input: json.to_owned(), fault: Fault::None })
    }

    /// Ends the process. The next ones keep their journal in this folder, or else in memory.
    pub(super) fn keep_journal_in(&mut self, folder: Option<&Path>) {
        self.reset();
        self.start.journal = folder.map(Path::to_owned);
    }

    /// Ends the process, and with it whatever a failure has left behind.
    pub(super) fn reset(&mut self) {
        self.process = None;
    }
}
