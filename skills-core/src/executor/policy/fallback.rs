use skills_schema::compare::covers;
use tokio::time::Instant;

use super::Overrides;
use crate::__private::weaker_effects;
use crate::call::Terms;
use crate::executor::LateEnd;
use crate::executor::dispatch::{Flight, dispatch};
use crate::executor::failure::Failure;
use crate::executor::payload::Input;
use crate::log::log;
use crate::registry::Target;
use crate::{Contract, Registry, codes};

/// The entry that the skill falls back to, or why it cannot.
pub(super) fn resolve(
    registry: &Registry,
    index: usize,
    overrides: &Overrides,
) -> Result<Option<usize>, String> {
    let contract = registry.contract(index);
    let Some(fallback) = contract.fallback.as_ref().filter(|_| !overrides.without_fallback) else {
        return Ok(None);
    };
    let found = registry.find(Target::Named(&fallback.skill)).map_err(|error| {
        format!(
            "its fallback is missing, and `without_fallback` was not asked for: {}",
            error.message()
        )
    })?;

    let mut chain = vec![index];
    while let Some(link) = chain.last().and_then(|&last| registry.fallback_of(last)) {
        let is_circle = chain.contains(&link);
        chain.push(link);
        if is_circle {
            let ids: Vec<_> = chain.iter().map(|&link| registry.contract(link).id()).collect();
            return Err(format!("its fallbacks lead in a circle: {}", ids.join(" → ")));
        }
    }

    let other = registry.contract(found);
    let effects =
        |contract: &Contract| [contract.read_only, contract.is_repeatable(), contract.destructive];
    let mistake = if !covers(&other.input_schema, &contract.input_schema) {
        Some("it must accept every input that this skill does")
    } else if !covers(&contract.output_schema, &other.output_schema) {
        Some("it must give only outputs that this skill may")
    } else {
        weaker_effects(effects(contract), effects(other))
    };
    mistake.map_or(Ok(Some(found)), |mistake| {
        Err(format!("`{}` cannot be its fallback: {mistake}", other.id()))
    })
}

/// A remote skill's fallback may come and go, so it is looked for again in each edition.
fn find(flight: &Flight<'_>) -> Option<usize> {
    let Flight { shared, index, contract, .. } = *flight;
    *shared.fallbacks[index].get_or_init(|| {
        resolve(&shared.registry, index, &shared.states[index].overrides).unwrap_or_else(|cause| {
            log!(warn, skill = contract.name.as_str(), %cause, "the skill goes without its fallback");
            None
        })
    })
}

/// Calls the fallback if the failure is one that leads to it. If that fails too, the first failure stands.
pub(super) async fn answer(
    flight: &Flight<'_>,
    input: Input<'_>,
    mut failure: Failure,
) -> Result<String, Failure> {
    let Flight { shared, contract, deadline, .. } = flight;
    // Nothing has run under a suspension, so `on` need not name it.
    let is_suspended = failure.error.code() == codes::SUSPENDED && failure.error.step().is_none();
    let leads_to_it = is_suspended
        || (contract.fallback.as_ref())
            .is_some_and(|fallback| fallback.codes().contains(&failure.error.code()));
    // A step may fail with a harmless code after an earlier one has done its work.
    let is_half_done =
        failure.error.step().is_some() && failure.error.0.may_have_run && !contract.is_repeatable();
    let is_late = deadline.is_some_and(|deadline| deadline <= Instant::now());
    let is_wanted = leads_to_it && !is_half_done && !is_late && flight.terms.relay.is_none();
    let Some(other) = is_wanted.then(|| find(flight)).flatten() else {
        return Err(failure);
    };

    match super::earlier_writes(flight).await {
        None => return Err(failure),
        // That a skill is idempotent does not stop another from doing its work a second time.
        Some(LateEnd::Succeeded(_)) => {
            failure.error.0.message += "; it succeeded after that, so its fallback was not called";
            return Err(failure);
        }
        Some(_) => {}
    }

    let other = shared.registry.contract(other);
    let terms = Terms { timeout: None, deadline: *deadline, ..flight.terms.clone() };
    // If the call is given up from here on, the fallback may have run.
    flight.note_run();
    let reply =
        dispatch(Target::Pinned(&other.name, other.version.major), input, &terms, None).await;
    let answered_by = reply.answered_by().map_or_else(|| other.id(), str::to_owned);
    match reply.into_result() {
        Ok(output) if terms.origin.executor.accepts_output(flight.index, output.as_bytes()) => {
            flight.report_absorbed(&mut failure);
            flight.note_answered_by(answered_by);
            return Ok(output);
        }
        Err(second) if !second.0.may_have_run => {}
        _ if contract.is_repeatable() => {}
        _ => failure.error.note_may_have_run("its fallback"),
    }
    Err(failure)
}
