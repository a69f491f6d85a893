//! The faults, and what it takes to survive each.

use std::thread;
use std::time::Duration;

use fastrand::Rng;
use skills_core::codes;

use super::baseline::Baselines;
use crate::test_kit::Session;
use crate::test_kit::child::{Fault, Observation, Order, Refusal, Subject, Surroundings};
use crate::test_kit::result::{Breach, Verdict};

/// How many calls a burst has.
const BURST: usize = 8;
const LONGEST_DELAY: Duration = Duration::from_millis(20);
/// How many calls the skill has to recover in, since what was abandoned may still be running.
const CHANCES: u32 = 3;

pub(super) enum Event {
    Burst,
    Cancellation,
    Delay,
    KilledWorkers,
    StandIn,
    /// The call is made in a subject of its own, whose surroundings have this name.
    Elsewhere(&'static str, Box<Subject>),
}

impl Event {
    /// The events that apply to the skill. Those that the system does not offer are noted.
    pub(super) fn available(session: &Session, rng: &mut Rng, verdict: &mut Verdict) -> Vec<Self> {
        let mut events = vec![Self::Burst, Self::Cancellation, Self::Delay, Self::StandIn];
        events.extend(session.profile.has_workers.then_some(Self::KilledWorkers));
        if session.contract().isolate.is_none() {
            return events;
        }
        let days = rng.i32(400..6_000) * if rng.bool() { 1 } else { -1 };
        for (name, surroundings) in [
            ("a read-only working folder", Surroundings::read_only_folder()),
            ("a shifted clock", Surroundings::shifted_clock(days)),
        ] {
            let started = surroundings.and_then(|surroundings| {
                let mut subject =
                    Subject::new(&session.profile, &session.settings.allowed, surroundings);
                subject.start()?;
                Ok(Box::new(subject))
            });
            match started {
                Ok(subject) => events.push(Self::Elsewhere(name, subject)),
                Err(reason) => verdict.note(format!("{name} was left out: {reason}")),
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
            Self::Elsewhere(name, _) => name,
        }
    }

    /// The verdict on an event that was not lost, or how it was.
    pub(super) fn happen(
        &mut self,
        session: &mut Session,
        baselines: &mut Baselines,
        rng: &mut Rng,
    ) -> Result<Verdict, String> {
        let calls = if matches!(self, Self::Burst) { BURST } else { 1 };
        let chosen: Vec<_> = (0..calls).map(|_| rng.usize(..baselines.all.len())).collect();
        let order = self.order(baselines, &chosen, rng);
        let subject = match self {
            Self::Elsewhere(_, subject) => subject,
            _ => &mut session.subject,
        };
        let survived = subject.ask(&order).and_then(|seen| {
            if seen.barred.is_none() {
                withstood(&order.fault, &seen, baselines, &chosen)?;
                recovered(&order.fault, subject, baselines, chosen[0])?;
            }
            Ok(seen)
        });
        match survived.inspect_err(|_| subject.reset()) {
            Ok(seen) => Ok(session.barred(&seen).unwrap_or_else(Verdict::pass)),
            Err(breach)
                if breach.kind == Breach::UNSTEADY
                    && !baselines.still_hold(&mut session.subject) =>
            {
                Ok(Verdict::pass())
            }
            Err(breach) => {
                Err(format!("with {}: {}", baselines.all[chosen[0]].input.label, breach.text))
            }
        }
    }

    fn order(&self, baselines: &Baselines, chosen: &[usize], rng: &mut Rng) -> Order {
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
            Self::Elsewhere(..) => Fault::None,
        };
        Order { input: input(&chosen[0]), fault }
    }
}

/// Checks the disturbed calls themselves. Any code may do where the fault explains it, but no panic.
fn withstood(
    fault: &Fault,
    seen: &Observation,
    baselines: &Baselines,
    chosen: &[usize],
) -> Result<(), Breach> {
    if let Some(panic) = seen.causes.iter().find(|cause| cause.starts_with("panicked")) {
        return Err(Breach::new(codes::UNKNOWN_ERROR, panic));
    }
    // What a skill calls may be busy, or late, and it may pass that on as it likes.
    let is_alone = seen.attempts <= chosen.len() && seen.absorbed.is_empty();
    let is_explained = |error: &Refusal| match (fault, error.code.as_str()) {
        (_, codes::OUTPUT_SCHEMA_VIOLATION) | (Fault::None, _) => false,
        (Fault::Burst(_), code) => {
            !is_alone || [codes::TIMEOUT, codes::RATE_LIMIT_EXCEEDED].contains(&code)
        }
        _ => true,
    };
    for (call, (reply, &index)) in seen.replies.iter().zip(chosen).enumerate() {
        match reply {
            Err(error) if error.is_breach() && !is_explained(error) => {
                return Err(seen.breach(error));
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
fn recovered(
    fault: &Fault,
    subject: &mut Subject,
    baselines: &Baselines,
    index: usize,
) -> Result<(), Breach> {
    // Other surroundings last, and may rightly change the answer.
    if matches!(fault, Fault::None) {
        return Ok(());
    }
    let baseline = &baselines.all[index];
    for chance in 1.. {
        let seen = subject.call(&baseline.input.json)?;
        let broken = seen.error().filter(|error| error.is_breach()).map(|error| seen.breach(error));
        let Some(mut breach) = broken.or_else(|| baselines.change(index, &seen.answer(0))) else {
            break;
        };
        if chance == CHANCES || breach.is_slow() {
            breach.text = format!("afterwards, {}", breach.text);
            return Err(breach);
        }
        thread::sleep((baseline.took + LONGEST_DELAY) * chance);
    }
    Ok(())
}
