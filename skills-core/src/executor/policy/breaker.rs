use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::codes;
use crate::executor::failure::Failure;

/// Opens after so many faults in a row, and closes when a probe has succeeded.
pub(super) struct Breaker {
    skill: String,
    failures: u32,
    cooldown: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    faults: u32,
    open_until: Option<Instant>,
    is_probing: bool,
    /// How often it has opened. A call from before the last time has no say.
    trips: u64,
}

/// Leave for one attempt. A probe that is dropped makes way for another.
pub(super) struct Pass<'a> {
    breaker: &'a Breaker,
    trips: u64,
    is_probe: bool,
}

impl Breaker {
    pub(super) fn new(skill: String, policy: skills_contract::policy::Breaker) -> Self {
        Self {
            skill,
            failures: policy.failures,
            cooldown: Duration::from_millis(policy.cooldown_ms),
            state: Mutex::default(),
        }
    }

    pub(super) fn admit(&self) -> Result<Pass<'_>, Failure> {
        let mut state = self.lock();
        let is_probe = match state.open_until {
            Some(until) if state.is_probing || Instant::now() < until => {
                return Err(refusal(until));
            }
            open_until => open_until.is_some(),
        };
        state.is_probing |= is_probe;
        Ok(Pass { breaker: self, trips: state.trips, is_probe })
    }

    pub(super) fn is_open(&self) -> bool {
        self.lock().open_until.is_some()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pass<'_> {
    /// The breaker may have opened while the call stood in the queue.
    pub(super) fn check_again(&self) -> Result<(), Failure> {
        self.breaker
            .lock()
            .open_until
            .filter(|_| !self.is_probe)
            .map_or(Ok(()), |until| Err(refusal(until)))
    }

    pub(super) fn settle(self, result: &Result<String, Failure>) {
        let mut state = self.breaker.lock();
        match result {
            _ if state.trips != self.trips => {}
            Err(failure) if failure.is_neutral() || failure.error.0.is_excused => {}
            Err(failure) if failure.is_fault() => {
                state.faults = state.faults.saturating_add(1);
                if state.faults >= self.breaker.failures {
                    state.open_until = Some(Instant::now() + self.breaker.cooldown);
                    state.trips += 1;
                    tracing::warn!(
                        skill = self.breaker.skill.as_str(),
                        faults = state.faults,
                        "the circuit breaker is open"
                    );
                }
            }
            _ => {
                state.faults = 0;
                if state.open_until.take().is_some() {
                    tracing::info!(
                        skill = self.breaker.skill.as_str(),
                        "the circuit breaker has closed"
                    );
                }
            }
        }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        if self.is_probe {
            self.breaker.lock().is_probing = false;
        }
    }
}

fn refusal(open_until: Instant) -> Failure {
    let wait = open_until.checked_duration_since(Instant::now()).filter(|wait| !wait.is_zero());
    Failure::not_now(
        codes::CIRCUIT_OPEN,
        "the skill has failed repeatedly and is being rested".to_owned(),
        wait,
    )
}
