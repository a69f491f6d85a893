//! The choice for one file, with its reasons.

use super::arbiter::{self, Arbiter};
use super::{File, router};
use crate::health::Pulse;
use crate::{Builder, CallError, Caller, Contract, Executor, Registry, codes};

/// Which skills a file goes to, and why. Skills that state no `accepts` are not in it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Route<'a> {
    /// The skills that accept the file, in the order in which they are tried.
    pub candidates: Vec<Candidate<'a>>,
    /// The others.
    pub dropped: Vec<Dropped<'a>>,
    /// The type of the file, or `empty`.
    file: &'static str,
}

/// A skill that accepts the file, and that the caller may call.
#[derive(Debug)]
pub struct Candidate<'a> {
    contract: &'a Contract,
    pulse: Pulse,
    why_kept: String,
    why_behind: Option<&'static str>,
}

/// A skill that the file does not go to.
#[derive(Debug)]
#[non_exhaustive]
pub struct Dropped<'a> {
    /// The skill's contract.
    pub contract: &'a Contract,
    /// Such as `accepts text/csv only`.
    pub reason: String,
}

impl<'a> Candidate<'a> {
    /// The skill's contract, which has its priority.
    pub fn contract(&self) -> &'a Contract {
        self.contract
    }

    /// Its light, recent success rate and load.
    pub fn pulse(&self) -> Pulse {
        self.pulse
    }

    /// The conditions that the file meets, such as `accepts text/csv`.
    pub fn why_kept(&self) -> &str {
        &self.why_kept
    }

    /// Why it stands after the candidate before it, such as `its priority is lower`.
    pub fn why_behind(&self) -> Option<&str> {
        self.why_behind
    }
}

impl Executor {
    /// Where [`route`](Self::route) would send `file` for `caller` now. It calls nothing.
    pub fn plan_route(&self, file: &File<'_>, caller: &Caller) -> Route<'_> {
        let pulse = |index| match self.provided() {
            Some(Pulses(known)) => known(self.registry().contract(index)),
            None => self.monitor(index).pulse(),
        };
        Route::new(self.registry(), pulse, self.provided(), file, caller)
    }
}

/// The health of each skill, as something other than the executor knows it.
struct Pulses(Box<dyn Fn(&Contract) -> Pulse + Send + Sync>);

impl Builder {
    /// Has [routing](crate::routing) rank skills by this health, such as a stored one, in place of
    /// the live one. It is for a program that ends before it has measured anything.
    pub fn route_by_health(
        self,
        pulse: impl Fn(&Contract) -> Pulse + Send + Sync + 'static,
    ) -> Self {
        self.provide(Pulses(Box::new(pulse)))
    }
}

impl Registry {
    /// As [`Executor::plan_route`] without an executor, and so in the standard order.
    pub fn plan_route(
        &self,
        pulse: impl Fn(&Contract) -> Pulse,
        file: &File<'_>,
        caller: &Caller,
    ) -> Route<'_> {
        Route::new(self, |index| pulse(self.contract(index)), None, file, caller)
    }
}

impl<'a> Route<'a> {
    fn new(
        registry: &'a Registry,
        pulse: impl Fn(usize) -> Pulse,
        arbiter: Option<&Arbiter>,
        file: &File<'_>,
        caller: &Caller,
    ) -> Self {
        let (mut candidates, mut dropped) = (Vec::new(), Vec::new());
        for (index, contract) in registry.iter().enumerate() {
            let Some(accepts) = &contract.accepts else { continue };
            let allowed = caller.may_call(contract).map_err(|error| error.message().to_owned());
            let is_held_back = registry.awaits_promotion(contract);
            let allowed =
                allowed.and(if is_held_back { Err("awaits its promotion".into()) } else { Ok(()) });
            match allowed.and_then(|()| router::judge(contract, accepts, file)) {
                Ok(why_kept) => {
                    let pulse = pulse(index);
                    candidates.push(Candidate { contract, pulse, why_kept, why_behind: None });
                }
                Err(reason) => dropped.push(Dropped { contract, reason }),
            }
        }

        arbiter::rank(&mut candidates);
        if let Some(Arbiter(rank)) = arbiter {
            let mut removed: Vec<_> = candidates.iter().map(Candidate::contract).collect();
            rank(&mut candidates, file, caller);
            removed.retain(|&it| !candidates.iter().any(|kept| std::ptr::eq(kept.contract, it)));
            let reason = || "the program's arbiter left it out".to_owned();
            dropped.extend(removed.iter().map(|contract| Dropped { contract, reason: reason() }));
        }
        for index in 1..candidates.len() {
            candidates[index].why_behind =
                Some(arbiter::why_behind(&candidates[index - 1], &candidates[index]));
        }

        let file = if file.head.is_blank() { "empty" } else { file.media_type() };
        Self { candidates, dropped, file }
    }

    /// The skill that is tried first.
    ///
    /// # Errors
    ///
    /// `SKILL_NOT_FOUND`, which says what the file is. It names no skill, since the
    /// caller may not be meant to know of them.
    pub fn chosen(&self) -> Result<&'a Contract, CallError> {
        self.candidates.first().map(Candidate::contract).ok_or_else(|| {
            let message = format!("no skill accepts this file, which is {}", self.file);
            CallError::new(codes::SKILL_NOT_FOUND, message)
        })
    }
}
