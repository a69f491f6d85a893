//! The faults, and what it takes to survive each.

use std::thread;
use std::time::Duration;

use fastrand::Rng;
use skills_core::codes;

use super::baseline::Baselines;
use crate::test_kit::Session;
use crate::test_kit::child::{CallRequest, Conditions, Fault, Observation, TestProcess};
use crate::test_kit::result::{Checked, TestResult, Violation};

/// How many calls a burst has.
const BURST: usize = 8;
const LONGEST_DELAY: Duration = Duration::from_millis(20);
/// How many calls the skill has to recover in, since what was abandoned may still be running.
const RECOVERY_CALLS: u32 = 3;

pub(super) enum Event {
    Burst,
    Cancellation,
    Delay,
    KilledWorkers,
    StandIn,
    /// The call is made in a separate process, under the conditions that have this name.
    UnderConditions(&'static str, Box<TestProcess>),
}

impl Event {
    /// The events that apply to the skill. Those that the system does not offer are noted.
    pub(super) fn available(
        session: &Session,
        rng: &mut Rng,
        result: &mut TestResult,
    ) -> Vec<Self> {
        let mut events = vec![Self::Burst, Self::Cancellation, Self::Delay, Self::StandIn];
        events.extend(session.profile.has_workers.then_some(Self::KilledWorkers));
        if session.contract().isolate.is_none() {
            return events;
        }
        let days = rng.i32(400..6_000) * if rng.bool() { 1 } else { -1 };
        for (name, conditions) in [
            ("a read-only working folder", Conditions::read_only_folder()),
            ("a shifted clock", Conditions::shifted_clock(days)),
        ] {
            let started = conditions.and_then(|conditions| {
                let mut process = TestProcess::new(&session.profile, &session.settings, conditions);
                process.start()?;
                Ok(Box::new(process))
            });
            match started {
                Ok(process) => events.push(Self::UnderConditions(name, process)),
                Err(reason) => result.note(format!("{name} was left out: {reason}")),
            }
        }
        events
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Burst => "a burst",
            Self::Cancellation => "a cancellation",
            Self::Delay => "a delay",
            Self::KilledWorkers => "killed workers",
            Self::StandIn => "a failing stand-in",
            Self::UnderConditions(name, _) => name,
        }
    }

    /// Injects the event. The error says how the skill failed to survive it.
    pub(super) fn inject(
        &mut self,
        session: &mut Session,
        baselines: &mut Baselines,
        rng: &mut Rng,
    ) -> Result<TestResult, String> {
        let calls = if matches!(self, Self::Burst) { BURST } else { 1 };
        let chosen: Vec<_> = (0..calls).map(|_| rng.usize(..baselines.all.len())).collect();
        let request = self.request(baselines, &chosen, rng);
        let process = match self {
            Self::UnderConditions(_, process) => process,
            _ => &mut session.process,
        };
        let survived = process.ask(&request).and_then(|seen| {
            if seen.barred.is_none() {
                check_disturbed_calls(&request.fault, &seen, baselines, &chosen)?;
                check_recovery(&request.fault, process, baselines, chosen[0])?;
            }
            Ok(seen)
        });
        match survived.inspect_err(|_| process.reset()) {
            Ok(seen) => Ok(session.left_out_if_blocked(&seen).unwrap_or_else(TestResult::pass)),
            Err(violation)
                if violation.kind == Violation::NONDETERMINISTIC
                    && !baselines.recheck(&mut session.process) =>
            {
                Ok(TestResult::pass())
            }
            Err(violation) => {
                Err(format!("with {}: {}", baselines.all[chosen[0]].input.label, violation.text))
            }
        }
    }

    fn request(&self, baselines: &Baselines, chosen: &[usize], rng: &mut Rng) -> CallRequest {
        let input = |&index: &usize| baselines.all[index].input.json.clone();
        let first = &baselines.all[chosen[0]];
        let meanwhile = first.took.mul_f64(rng.f64());
        let fault = match self {
            Self::Burst => Fault::Burst(chosen[1..].iter().map(input).collect()),
            Self::Cancellation => Fault::Cancel(meanwhile),
            Self::KilledWorkers => Fault::KillWorkers(meanwhile),
            Self::Delay => {
                let by = LONGEST_DELAY.mul_f64(rng.f64());
                Fault::Delay { by, deadline: rng.bool().then_some(by / 2) }
            }
            // One of the skills that it calls, if there are any, and otherwise itself.
            Self::StandIn => Fault::StandIn {
                attempt: rng.choice(1..first.attempts).unwrap_or(0),
                choice: rng.usize(..),
            },
            Self::UnderConditions(..) => Fault::None,
        };
        CallRequest { input: input(&chosen[0]), fault }
    }
}

/// Checks the calls that the fault hit. An error that the fault explains is fine, but a panic never is.
fn check_disturbed_calls(
    fault: &Fault,
    seen: &Observation,
    baselines: &Baselines,
    chosen: &[usize],
) -> Checked<()> {
    if let Some(panic) = seen.causes.iter().find(|cause| cause.starts_with("panicked")) {
        return Err(Violation::new(codes::UNKNOWN_ERROR, panic));
    }
    // A skill that calls others may find them busy or late, and may report that with any code.
    let is_alone = seen.attempts <= chosen.len() && seen.absorbed.is_empty();
    let is_explained = |code: &str| match (fault, code) {
        (_, codes::OUTPUT_SCHEMA_VIOLATION) | (Fault::None, _) => false,
        (Fault::Burst(_), code) => {
            !is_alone || [codes::TIMEOUT, codes::RATE_LIMIT_EXCEEDED].contains(&code)
        }
        _ => true,
    };
    for (call, (reply, &index)) in seen.replies.iter().zip(chosen).enumerate() {
        match reply {
            Err(error) if error.is_violation() && !is_explained(&error.code) => {
                return Err(seen.violation(error));
            }
            Ok(_) if is_alone && matches!(fault, Fault::Burst(_)) => {
                baselines.change(index, &seen.answer(call)).map_or(Ok(()), Err)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Checks that the skill then answers as it did before.
fn check_recovery(
    fault: &Fault,
    process: &mut TestProcess,
    baselines: &Baselines,
    index: usize,
) -> Checked<()> {
    // Changed conditions persist, and may rightly change the answer, so there is no recovery to check.
    if matches!(fault, Fault::None) {
        return Ok(());
    }
    let baseline = &baselines.all[index];
    for attempt in 1.. {
        let seen = process.call(&baseline.input.json)?;
        let changed = || baselines.change(index, &seen.answer(0));
        let Some(mut violation) = seen.first_violation().or_else(changed) else { break };
        if attempt == RECOVERY_CALLS || violation.is_slow() {
            violation.text = format!("afterwards, {}", violation.text);
            return Err(violation);
        }
        thread::sleep((baseline.took + LONGEST_DELAY) * attempt);
    }
    Ok(())
}
