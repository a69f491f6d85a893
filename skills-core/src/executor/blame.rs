//! Decides who is to blame for a failure, and so what it means for health and for the breaker.
//! The rest of the executor only says what happened, as a [`Cause`].

use crate::define::Blame;
use crate::executor::{Cause, Failure};
use crate::health::HealthImpact;
use crate::{CallError, Contract, codes};

/// Stores the blame in the error, where observers, pipelines and other executors read it.
///
/// A call `is_hurried` if its caller allowed less time than a success usually takes.
#[cold]
pub(super) fn assign(failure: &mut Failure, contract: &Contract, is_hurried: bool) -> HealthImpact {
    let (code, earlier) = (failure.error.code(), failure.error.0.blame);
    let is_fault = match failure.cause {
        Cause::Refusal => false,
        Cause::Declared => contract.error_code(code).is_some_and(|declared| declared.fault),
        Cause::Malfunction | Cause::Starvation => true,
        Cause::OtherCall => earlier != Blame::Nobody,
    };
    let is_excused = is_hurried || failure.has_excuse || earlier == Blame::Callers;
    let (blame, impact) = match (is_fault, is_excused) {
        // A reserved code that is no fault, such as `FORBIDDEN`, says nothing about the skill.
        (false, _) if is_hurried || codes::RESERVED.contains(&code) => {
            (Blame::Nobody, HealthImpact::Ignored)
        }
        (false, _) => (Blame::Nobody, HealthImpact::DeclaredError),
        _ if failure.cause == Cause::Starvation => (Blame::Callers, HealthImpact::Starved),
        (true, true) => (Blame::Callers, HealthImpact::Excused),
        (true, false) if code == codes::TIMEOUT => (Blame::Skill, HealthImpact::Timeout),
        (true, false) => (Blame::Skill, HealthImpact::Fault),
    };
    failure.error.0.blame = blame;
    impact
}

/// Whether a nested call failed because of the caller or the load, which excuses its parent.
pub(super) fn excuses_parent(error: &CallError) -> bool {
    error.0.blame == Blame::Callers
        || [codes::FORBIDDEN, codes::RATE_LIMIT_EXCEEDED].contains(&error.code())
}
