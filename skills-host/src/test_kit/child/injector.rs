//! Inside the child process: sees every call, blocks the skills that may not run, and injects faults.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use skills_core::extend::{Injection, InjectionPoint};
use skills_core::{Builder, CallId, Contract, Outcome, Registry, codes};
use skills_schema::wording::shorten;

use super::wire::CallsAfterFault;
use super::{Fault, Observation};
use crate::test_kit::Allowed;

#[derive(Clone, Default)]
pub(super) struct Injector(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The skill under test, and its steps and undo steps, each as `name@major`.
    skill: String,
    steps: Vec<String>,
    undos: HashSet<String>,
    is_read_only: bool,
    /// The skills that may run although they are not `read_only`, each with its steps, undo steps and fallbacks.
    allowed: HashMap<String, Vec<String>>,
    /// Says which foreign tools may run.
    chosen: Allowed,
    progress: Progress,
}

/// The state of the request that is being carried out.
#[derive(Default)]
struct Progress {
    fault: Fault,
    /// The id of the requested call, as opposed to those that it makes.
    call: Option<CallId>,
    /// The allowed skills that have been called, with their steps, undo steps and fallbacks.
    admitted: HashSet<String>,
    next_step: usize,
    /// The attempt in which a step was made to fail is over.
    is_retried: bool,
    seen: Observation,
}

impl Injector {
    pub(super) fn attach(&self, builder: Builder) -> Builder {
        let (interceptor, observer) = (self.clone(), self.clone());
        builder
            .inject_faults(move |sighting| interceptor.0.lock().intercept(&sighting))
            .observe(move |outcome| observer.0.lock().note(outcome))
    }

    pub(super) fn prepare(&self, registry: &Registry, skill: &str, allowed: &Allowed) {
        let stages = registry.pipeline_steps(skill);
        // A pipeline must not begin if a foreign step or undo step would be blocked half way.
        let can_finish = |it: &Contract| allowed.barred_tools(registry, &it.id()).is_empty();
        let named = registry.iter().filter(|it| allowed.has(it) && can_finish(it));
        let reachable = |id: &str| registry.reachable(id).into_iter().map(Contract::id).collect();
        *self.0.lock() = State {
            skill: skill.to_owned(),
            steps: stages.iter().map(|stage| stage.contract.id()).collect(),
            undos: stages.iter().flat_map(|stage| &stage.undos).map(|undo| undo.id()).collect(),
            is_read_only: registry.get(skill).is_ok_and(|contract| contract.read_only),
            allowed: named.map(|contract| (contract.id(), reachable(&contract.id()))).collect(),
            chosen: allowed.clone(),
            progress: Progress::default(),
        };
    }

    pub(super) fn begin(&self, fault: Fault) {
        let state = &mut *self.0.lock();
        state.progress = Progress { fault, ..Progress::default() };
        if let Fault::Recover { .. } = state.progress.fault {
            state
                .progress
                .admitted
                .extend(state.allowed.get(&state.skill).into_iter().flatten().cloned());
        }
    }

    pub(super) fn end(&self) -> Observation {
        mem::take(&mut self.0.lock().progress).seen
    }
}

impl State {
    fn intercept(&mut self, sighting: &InjectionPoint<'_>) -> Injection {
        let is_undo = self.is_undo(sighting);
        let (progress, contract, id) =
            (&mut self.progress, sighting.contract, sighting.contract.id());
        progress.admitted.extend(self.allowed.get(&id).into_iter().flatten().cloned());
        if self.is_read_only && !contract.read_only {
            progress.seen.writer.get_or_insert_with(|| id.clone());
        }
        let may_run = match sighting.is_foreign {
            true => self.chosen.has_foreign(contract),
            false => contract.read_only || progress.admitted.contains(&id),
        };
        if !may_run {
            (progress.seen.barred, progress.seen.is_barred_foreign) =
                (Some(id), sighting.is_foreign);
            return Injection::Error(codes::FORBIDDEN.to_owned());
        }
        if id == self.skill {
            progress.call.get_or_insert(sighting.call_id);
        }
        let earlier_attempts = progress.seen.attempts;
        progress.seen.attempts += usize::from(sighting.is_attempt);
        match progress.fault {
            Fault::Delay { by, .. } if sighting.is_attempt && sighting.parent.is_some() => {
                Injection::Delay(by)
            }
            Fault::StandIn { attempt, choice }
                if sighting.is_attempt && attempt == earlier_attempts =>
            {
                let declared = contract.error_codes.iter().map(|error| error.code.as_str());
                let outages = [codes::TIMEOUT, codes::UNKNOWN_ERROR, codes::UNAVAILABLE];
                let all: Vec<_> = declared.chain(outages).collect();
                Injection::Error(all[choice % all.len()].to_owned())
            }
            Fault::AtStep { .. } => self.follow_pipeline(sighting, id).unwrap_or(Injection::None),
            Fault::Recover { is_made_up } if !sighting.is_attempt && is_undo => {
                progress.seen.aftermath.get_or_insert_default().undos.push(id);
                if is_made_up { Injection::Output("null".to_owned()) } else { Injection::None }
            }
            _ => Injection::None,
        }
    }

    fn is_undo(&self, sighting: &InjectionPoint<'_>) -> bool {
        sighting.parent.is_none() && self.undos.contains(&sighting.contract.id())
    }

    fn follow_pipeline(&mut self, sighting: &InjectionPoint<'_>, id: String) -> Option<Injection> {
        let (is_undo, progress) = (self.is_undo(sighting), &mut self.progress);
        let Fault::AtStep { index, code, outputs } = &progress.fault else { return None };
        if sighting.is_attempt {
            if progress.call == Some(sighting.call_id) {
                (progress.next_step, progress.is_retried) = (0, progress.seen.aftermath.is_some());
            }
            return None;
        }
        let is_step = sighting.parent.is_some() && sighting.parent == progress.call;
        // A step's fallback has the same parent, and does not count.
        let step =
            Some(progress.next_step).filter(|&at| is_step && self.steps.get(at) == Some(&id));
        progress.next_step += usize::from(step.is_some());
        match progress.seen.aftermath.as_mut().filter(|_| !progress.is_retried) {
            Some(aftermath) if is_step => aftermath.steps.push(id),
            Some(aftermath) if is_undo => aftermath.undos.push(id),
            _ => {}
        }
        match step {
            Some(step) if step == *index => {
                progress.seen.aftermath.get_or_insert_with(CallsAfterFault::default);
                Some(Injection::Error(code.clone().unwrap_or_else(|| kill_process())))
            }
            Some(step) => outputs.get(step).cloned().map(Injection::Output),
            None => (is_undo && !outputs.is_empty()).then(|| Injection::Output("null".to_owned())),
        }
    }

    fn note(&mut self, outcome: &Outcome<'_>) {
        const MOST_CAUSES: usize = 4;
        let seen = &mut self.progress.seen;
        let is_own = outcome.contract.is_some_and(|contract| contract.id() == self.skill);
        if let (true, false, Err(error)) = (is_own, outcome.is_final, outcome.result) {
            seen.absorbed.push(error.into());
        }
        // Cuts off the backtrace, which starts at frame 0.
        let cause = outcome.cause.and_then(|cause| cause.split("\n   0: ").next());
        if let Some(cause) = cause.map(|cause| shorten(cause, 600))
            && seen.causes.len() < MOST_CAUSES
            && !seen.causes.contains(&cause)
        {
            seen.causes.push(cause);
        }
    }
}

/// Ends this process with no clean-up. Unlike an abort, SIGKILL leaves no core dump.
fn kill_process() -> ! {
    #[cfg(unix)]
    let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    std::process::abort()
}
