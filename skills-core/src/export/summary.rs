use skills_contract::policy::Breaker;
use skills_contract::routing::Accepts;

use crate::{Contract, Goal};

/// What a contract says besides its schemas and codes, as labels and values, for people to read.
pub fn summary(contract: &Contract) -> Vec<(&'static str, String)> {
    let goal = contract.goal.as_ref().map(|Goal { description, value, unit, .. }| {
        format!("{description} ({value} {unit} for each successful call)")
    });
    let retry = contract.retry_policy.as_ref().map(|retry| {
        let (attempts, backoff, on) = (retry.max_attempts, retry.backoff_ms, retry.on.join(", "));
        format!("up to {attempts} attempts, from {backoff} ms apart, on {on}")
    });
    let fallback = (contract.fallback.as_ref())
        .map(|fallback| format!("{}, on {}", fallback.skill, fallback.codes().join(", ")));
    let breaker = contract.breaker.map(|Breaker { cooldown_ms, failures, .. }| {
        format!("opens for {cooldown_ms} ms after {failures} faults in a row")
    });
    let isolation = contract.isolate.map(|limits| {
        let memory = limits.memory.map(|limit| format!(", memory {limit}")).unwrap_or_default();
        let cpu = limits.cpu.map(|limit| format!(", CPU {limit}")).unwrap_or_default();
        format!("a worker process{memory}{cpu}")
    });
    let rows = [
        ("Deprecated", contract.deprecated.clone()),
        ("Owner", contract.owner.clone()),
        ("Goal", goal),
        ("Note", contract.note.clone()),
        ("Effects", Some(contract.effects().collect::<Vec<_>>().join(", "))),
        ("Timeout", Some(format!("{} ms", contract.timeout_ms))),
        ("Tags", Some(contract.tags.join(", "))),
        ("Scopes", Some(contract.scopes.join(", "))),
        ("Rate limit", contract.rate_limit.map(|limit| limit.to_string())),
        ("Concurrency", contract.max_concurrency.map(|limit| format!("at most {limit}"))),
        ("Retry", retry),
        ("Fallback", fallback),
        ("Breaker", breaker),
        ("Isolation", isolation),
        ("Accepts", contract.accepts.as_ref().map(conditions)),
        ("Priority", (contract.priority != 0).then(|| contract.priority.to_string())),
    ];
    let stated = rows.into_iter().filter_map(|(label, value)| Some((label, value?)));
    stated.filter(|(_, value)| !value.is_empty()).collect()
}

fn conditions(accepts: &Accepts) -> String {
    let signatures: Vec<_> = accepts.magic.iter().map(ToString::to_string).collect();
    let conditions = [
        ("type", accepts.mime.join(" or ")),
        ("beginning with", signatures.join(" or ")),
        ("matching", accepts.pattern.clone().unwrap_or_default()),
        ("tagged", accepts.tags.join(" or ")),
        ("into the field", accepts.field.clone().unwrap_or_default()),
    ];
    let stated = conditions.iter().filter(|(_, value)| !value.is_empty());
    stated.map(|(label, value)| format!("{label} {value}")).collect::<Vec<_>>().join(", ")
}
