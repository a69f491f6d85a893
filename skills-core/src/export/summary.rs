use serde_json::Value;
use skills_contract::policy::Breaker;
use skills_contract::routing::Accepts;
use skills_schema::wording::shorten;

use crate::{Contract, Goal, Resource};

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
    let resource = contract.resource.as_ref().map(|Resource { uri, mime, .. }| match mime {
        Some(mime) => format!("{uri} ({mime})"),
        None => uri.clone(),
    });
    // A `data:` URI would bury the rest.
    let icons: Vec<_> = contract.icons.iter().map(|icon| shorten(&icon.src, 80)).collect();
    let meta = (!contract.meta.is_empty()).then(|| {
        let mut meta = Value::from(contract.meta.clone());
        meta.sort_all_objects();
        shorten(&meta.to_string(), 400)
    });
    let rows = [
        ("Title", contract.title.clone()),
        ("Offered as", (!contract.is_tool()).then(|| format!("a {}", contract.kind()))),
        ("URI", resource),
        ("Deprecated", contract.deprecated.clone()),
        ("Owner", contract.owner.clone()),
        ("Goal", goal),
        ("Note", contract.note.clone()),
        ("Effects", Some(contract.effects().collect::<Vec<_>>().join(", "))),
        ("Confirm", contract.confirm.clone()),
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
        ("Icons", Some(icons.join(", "))),
        ("Meta", meta),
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
