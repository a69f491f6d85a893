use skills_schema::compare::covers;

use crate::define::fallback::weaker_effects;
use crate::executor::Snapshot;
use crate::executor::policy::adjustments::Adjustments;
use crate::log::log;
use crate::registry::Target;
use crate::{CallError, Contract, Registry, codes};

/// The entry that the skill falls back to, or why it cannot.
pub(super) fn resolve(
    registry: &Registry,
    index: usize,
    adjustments: &Adjustments,
) -> Result<Option<usize>, String> {
    let contract = registry.contract(index);
    let Some(fallback) = contract.fallback.as_ref().filter(|_| !adjustments.without_fallback)
    else {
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
    let effects = |it: &Contract| {
        [it.read_only, it.is_repeatable(), it.destructive, it.is_non_destructive(), it.open_world]
    };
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

/// A skill's fallback may come and go, so it is looked for again in each snapshot.
pub(super) fn find(snapshot: &Snapshot, index: usize) -> Option<&Contract> {
    let Snapshot { registry, states, fallbacks, .. } = snapshot;
    let found = fallbacks[index].get_or_init(|| {
        resolve(registry, index, &states[index].adjustments).unwrap_or_else(|cause| {
            let skill = registry.contract(index).name.as_str();
            log!(warn, skill, %cause, "the skill goes without its fallback");
            None
        })
    });
    found.map(|other| registry.contract(other))
}

/// Whether this error leads to the contract's fallback.
pub(super) fn follows(contract: &Contract, error: &CallError) -> bool {
    let Some(fallback) = &contract.fallback else { return false };
    // Nothing has run under a suspension, so `on` need not name it.
    let is_suspended = error.code() == codes::SUSPENDED && error.step().is_none();
    // A step may fail with a harmless code after an earlier one has done its work.
    let is_half_done = error.step().is_some() && error.0.may_have_run && !contract.is_repeatable();
    (is_suspended || fallback.codes().contains(&error.code())) && !is_half_done
}
