use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::executor::failure::Failure;
use crate::log::log;
use crate::{Contract, codes};

/// Opens after so many faults in a row, and closes when a probe has succeeded.
#[derive(Default)]
pub(super) struct Breaker {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    faults: u32,
    open_until: Option<Instant>,
    is_probing: bool,
    /// How often it has opened. A call from before the last time has no say.
    trips: u64,
    /// Lost attempts that have counted. Those that one worker's death took together count once.
    losses: u64,
    /// The transport's count of arrivals before the attempt that opened it.
    arrivals: u64,
}

/// Leave for one attempt. A probe that is dropped makes way for another.
pub(super) struct Pass<'a> {
    breaker: &'a Breaker,
    contract: &'a Contract,
    trips: u64,
    losses: u64,
    arrivals: u64,
    is_probe: bool,
}

impl Breaker {
    /// Workers that have arrived since it opened are worth a probe at once.
    pub(super) fn admit<'a>(
        &'a self,
        contract: &'a Contract,
        arrivals: u64,
    ) -> Result<Pass<'a>, Failure> {
        let mut state = self.state.lock();
        let is_resting = |until| Instant::now() < until && arrivals == state.arrivals;
        let is_probe = match state.open_until {
            Some(until) if state.is_probing || is_resting(until) => return Err(refusal(until)),
            open_until => open_until.is_some(),
        };
        state.is_probing |= is_probe;
        let State { trips, losses, .. } = *state;
        Ok(Pass { breaker: self, contract, trips, losses, arrivals, is_probe })
    }

    pub(super) fn is_open(&self) -> bool {
        self.state.lock().open_until.is_some()
    }
}

impl Pass<'_> {
    /// The breaker may have opened while the call stood in the queue.
    pub(super) fn check_again(&self) -> Result<(), Failure> {
        self.breaker
            .state
            .lock()
            .open_until
            .filter(|_| !self.is_probe)
            .map_or(Ok(()), |until| Err(refusal(until)))
    }

    pub(super) fn settle(self, result: &Result<String, Failure>) {
        let mut state = self.breaker.state.lock();
        match result {
            _ if state.trips != self.trips => {}
            Err(failure) if failure.is_neutral() || failure.error.0.is_excused => {}
            Err(failure) if failure.error.0.is_lost && state.losses != self.losses => {}
            Err(failure) if failure.is_fault() => {
                let policy = self.contract.breaker.unwrap_or_default();
                state.losses += u64::from(failure.error.0.is_lost);
                state.faults = state.faults.saturating_add(1);
                if state.faults >= policy.failures {
                    state.open_until =
                        Some(Instant::now() + Duration::from_millis(policy.cooldown_ms));
                    state.arrivals = self.arrivals;
                    state.trips += 1;
                    log!(
                        warn,
                        skill = self.contract.name.as_str(),
                        faults = state.faults,
                        "the circuit breaker is open"
                    );
                }
            }
            _ => {
                state.faults = 0;
                if state.open_until.take().is_some() {
                    log!(
                        info,
                        skill = self.contract.name.as_str(),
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
            self.breaker.state.lock().is_probing = false;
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
