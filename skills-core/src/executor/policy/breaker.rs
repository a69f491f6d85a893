use std::time::Duration;

use ahash::AHashMap;
use parking_lot::Mutex;
use skills_contract::policy;
use tokio::time::Instant;

use crate::executor::Failure;
use crate::health::HealthImpact;
use crate::log::log;
use crate::{Caller, Contract, codes};

/// Opens after a number of faults in a row, and closes when a probe has succeeded.
///
/// One caller's inputs may be the cause of its faults, so those open it for that caller alone. It
/// opens for everybody once as many different callers have had a fault in a row.
#[derive(Default)]
pub(super) struct Breaker {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The faults of each caller since the last success.
    faults: AHashMap<Key, u32>,
    open: AHashMap<Scope, Open>,
    /// How often it has opened.
    trips: u64,
    /// Counts lost attempts, so that those which one worker's death caused count as one fault.
    losses: u64,
}

/// A caller's [key](Caller::key).
type Key = Option<u64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Scope {
    Everybody,
    Caller(Key),
}

struct Open {
    until: Instant,
    is_probing: bool,
    /// Which opening of the breaker this was. An attempt that began before it cannot close it.
    trip: u64,
    /// The transport's count of arrivals before the attempt that opened it.
    arrivals: u64,
}

/// Lets one attempt through. If it is a probe and is dropped, another call may probe.
pub(super) struct Permit<'a> {
    breaker: &'a Breaker,
    contract: &'a Contract,
    caller: &'a Caller,
    trips: u64,
    losses: u64,
    arrivals: u64,
    /// The open scopes for which this attempt is the probe.
    probed: Vec<Scope>,
}

impl Breaker {
    /// Admits an attempt. If workers have arrived since the breaker opened, it is probed at once.
    pub(super) fn admit<'a>(
        &'a self,
        contract: &'a Contract,
        caller: &'a Caller,
        arrivals: u64,
    ) -> Result<Permit<'a>, Failure> {
        let mut state = self.state.lock();
        let mut probed = Vec::new();
        for (scope, open) in state.open_for(caller) {
            if open.is_probing || Instant::now() < open.until && arrivals == open.arrivals {
                return Err(refusal(open.until));
            }
            probed.push(scope);
        }
        state.set_probing(&probed, true);
        let State { trips, losses, .. } = *state;
        Ok(Permit { breaker: self, contract, caller, trips, losses, arrivals, probed })
    }

    pub(super) fn is_open(&self, caller: &Caller) -> bool {
        self.state.lock().open_for(caller).next().is_some()
    }
}

impl State {
    fn open_for(&self, caller: &Caller) -> impl Iterator<Item = (Scope, &Open)> {
        let scopes = [Scope::Everybody, Scope::Caller(caller.key())];
        scopes.into_iter().filter_map(|scope| Some((scope, self.open.get(&scope)?)))
    }

    fn set_probing(&mut self, scopes: &[Scope], is_probing: bool) {
        for &scope in scopes {
            self.open.entry(scope).and_modify(|open| open.is_probing = is_probing);
        }
    }
}

impl Permit<'_> {
    /// The breaker may have opened while the call stood in the queue.
    pub(super) fn check_again(&self) -> Result<(), Failure> {
        let state = self.breaker.state.lock();
        let mut open = state.open_for(self.caller);
        open.find(|(_, open)| open.trip > self.trips)
            .map_or(Ok(()), |(_, it)| Err(refusal(it.until)))
    }

    /// Counts the attempt as health does. It `is_lost` if a remote worker never answered.
    pub(super) fn record(self, impact: HealthImpact, is_lost: bool) {
        let mut state = self.breaker.state.lock();
        match impact {
            _ if state.open_for(self.caller).any(|(_, open)| open.trip > self.trips) => {}
            HealthImpact::Fault | HealthImpact::Timeout
                if !is_lost || state.losses == self.losses =>
            {
                state.losses += u64::from(is_lost);
                self.count_fault(&mut state, self.contract.breaker.unwrap_or_default());
            }
            HealthImpact::Output | HealthImpact::DeclaredError => {
                state.faults.clear();
                state.open.retain(|scope, _| !self.probed.contains(scope));
                if !self.probed.is_empty() {
                    let (skill, caller) = (self.contract.name.as_str(), self.caller.id());
                    log!(info, skill, caller, "the circuit breaker has closed");
                }
            }
            _ => {}
        }
    }

    fn count_fault(&self, state: &mut State, policy: policy::Breaker) {
        let own = state.faults.entry(self.caller.key()).or_default();
        *own = own.saturating_add(1);
        let (faults, callers) = (*own, state.faults.len());
        let (own, is_probe) = (Scope::Caller(self.caller.key()), !self.probed.is_empty());
        // A caller who is known to fail must not keep the others out by failing as their probe.
        let counts_for_all = !self.probed.contains(&own)
            && (is_probe || callers >= (policy.failures as usize).max(2));
        let mut opened = Vec::from_iter(counts_for_all.then_some(Scope::Everybody));
        opened.extend((is_probe || faults >= policy.failures).then_some(own));
        if opened.is_empty() {
            return;
        }
        let (now, cooldown) = (Instant::now(), Duration::from_millis(policy.cooldown_ms));
        // A caller who never comes back for its probe must not be kept for ever.
        state.open.retain(|_, open| open.is_probing || now < open.until + 10 * cooldown);
        state.trips += 1;
        let (until, trip, arrivals) = (now + cooldown, state.trips, self.arrivals);
        let open = |&scope| (scope, Open { until, is_probing: false, trip, arrivals });
        state.open.extend(opened.iter().map(open));
        let caller = (!opened.contains(&Scope::Everybody)).then(|| self.caller.id());
        let (skill, version) = (self.contract.name.as_str(), &self.contract.version);
        log!(warn, skill, %version, caller, faults, "the circuit breaker is open");
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        if !self.probed.is_empty() {
            self.breaker.state.lock().set_probing(&self.probed, false);
        }
    }
}

fn refusal(open_until: Instant) -> Failure {
    let wait = open_until.checked_duration_since(Instant::now()).filter(|wait| !wait.is_zero());
    let message = "the skill has failed repeatedly, so its circuit breaker is open";
    Failure::not_now(codes::CIRCUIT_OPEN, message, wait)
}
