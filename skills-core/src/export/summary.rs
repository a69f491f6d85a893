use skills_contract::routing::Accepts;

use crate::Contract;

/// What a contract says besides its schemas and codes, as labels and values, for people to read.
pub fn summary(contract: &Contract) -> Vec<(&'static str, String)> {
    let rows = [
        ("Deprecated", contract.deprecated.clone().unwrap_or_default()),
        ("Owner", contract.owner.clone().unwrap_or_default()),
        (
            "Goal",
            described(contract.goal.as_ref(), |goal| {
                format!(
                    "{} ({} {} for each successful call)",
                    goal.description, goal.value, goal.unit
                )
            }),
        ),
        ("Note", contract.note.clone().unwrap_or_default()),
        ("Effects", contract.effects().collect::<Vec<_>>().join(", ")),
        ("Timeout", format!("{} ms", contract.timeout_ms)),
        ("Tags", contract.tags.join(", ")),
        ("Scopes", contract.scopes.join(", ")),
        ("Rate limit", described(contract.rate_limit, |limit| limit.to_string())),
        ("Concurrency", described(contract.max_concurrency, |limit| format!("at most {limit}"))),
        (
            "Retry",
            described(contract.retry_policy.as_ref(), |retry| {
                format!(
                    "up to {} attempts, from {} ms apart, on {}",
                    retry.max_attempts,
                    retry.backoff_ms,
                    retry.on.join(", ")
                )
            }),
        ),
        (
            "Fallback",
            described(contract.fallback.as_ref(), |fallback| {
                format!("{}, on {}", fallback.skill, fallback.codes().join(", "))
            }),
        ),
        (
            "Breaker",
            described(contract.breaker, |breaker| {
                format!(
                    "opens for {} ms after {} faults in a row",
                    breaker.cooldown_ms, breaker.failures
                )
            }),
        ),
        (
            "Isolation",
            described(contract.isolate, |limits| {
                let memory = described(limits.memory, |limit| format!(", memory {limit}"));
                format!(
                    "a worker process{memory}{}",
                    described(limits.cpu, |limit| format!(", CPU {limit}"))
                )
            }),
        ),
        ("Accepts", described(contract.accepts.as_ref(), conditions)),
        (
            "Priority",
            described((contract.priority != 0).then_some(contract.priority), |n| n.to_string()),
        ),
    ];
    rows.into_iter().filter(|(_, value)| !value.is_empty()).collect()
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

fn described<T>(value: Option<T>, describe: impl FnOnce(T) -> String) -> String {
    value.map(describe).unwrap_or_default()
}
