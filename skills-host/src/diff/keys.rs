//! Decides, for each top-level key of a contract, whether its change breaks callers.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use skills_contract::media;
use skills_contract::routing::Accepts;
use skills_contract::schema::Side;
use skills_core::policy::RateLimit;
use skills_core::{Contract, ErrorCode};

use super::{Finding, schemas};
use crate::contracts;

/// Compares the contracts as JSON, key by key, so that a key without a rule is not overlooked.
pub(super) fn findings(old: &Contract, new: &Contract, budget: usize) -> Vec<Finding> {
    if old == new {
        return Vec::new();
    }
    let [before, after] = [old, new].map(as_compared);
    let keys =
        [&before, &after].into_iter().filter_map(Value::as_object).flat_map(|all| all.keys());
    (BTreeSet::from_iter(keys).into_iter())
        .filter(|&key| before[key] != after[key])
        .flat_map(|key| of_key(key, [(old, &before[key]), (new, &after[key])], budget))
        .collect()
}

/// The contract as JSON, under the name that its callers use. An imported tool's may differ from
/// the skill's.
fn as_compared(contract: &Contract) -> Value {
    let mut file = contracts::to_json(contract);
    let keywords = file["input_schema"].as_object_mut();
    if let Some(name) = keywords.and_then(|keywords| keywords.remove(contracts::TOOL_NAME)) {
        file["name"] = name;
    }
    file
}

/// The findings for one key, given the old and the new contract and the key's value in each.
fn of_key(key: &str, sides: [(&Contract, &Value); 2], budget: usize) -> Vec<Finding> {
    let [(old, before), (new, after)] = sides;
    let change = || in_words(before, after);
    let text = |value: &'_ Value| value.as_str().unwrap_or_default().to_owned();
    let with_text = |finding: Finding| finding.with_text(&text(before), &text(after));
    let breaks = |how: &str| Finding::breaking(key, format!("{how}: it {}", change()));
    let finding = match key {
        "input_schema" => return schemas::findings(Side::Input, before, after, budget),
        // An MCP result keeps its content when the tool begins to describe structured data too.
        "output_schema" if old.is_foreign() && old.gives_content() && !new.gives_content() => {
            Finding::addition("output", "now has a schema")
        }
        "output_schema" if old.gives_content() != new.gives_content() => {
            let (was, is) =
                if new.gives_content() { ("data", "content") } else { ("content", "data") };
            Finding::breaking("output", format!("was {was}, and is now {is}"))
        }
        "output_schema" => return schemas::findings(Side::Output, before, after, budget),
        "error_codes" => return error_codes(old, new),
        "scopes" => return scopes(old, new),
        "version" if new.version < old.version => breaks("is lower"),
        "version" if new.version.major != old.version.major => Finding::breaking(
            key,
            format!("is a new major, which callers of `{}` do not reach", old.id()),
        ),
        "version" => return Vec::new(),
        "meta" => return meta(old, new),
        "icons" => Finding::patch(key, "the pictures changed"),
        _ if unordered(before) == unordered(after) => return Vec::new(),

        "name" => Finding::breaking(key, change()),
        "read_only" | "idempotent" if *after == true => Finding::addition(key, "is now promised"),
        "idempotent" if new.read_only => Finding::patch(key, "now follows from `read_only`"),
        "read_only" | "idempotent" => Finding::breaking(key, "is no longer promised"),
        "destructive" if new.destructive => {
            Finding::breaking(key, "the skill may now delete or overwrite")
        }
        "non_destructive" if new.non_destructive => Finding::addition(key, "is now promised"),
        "non_destructive" if new.read_only => Finding::patch(key, "now follows from `read_only`"),
        "non_destructive" => Finding::breaking(key, "is no longer promised"),
        "open_world" if new.open_world => {
            Finding::breaking(key, "the skill may now reach outside its own domain")
        }
        "open_world" => Finding::addition(key, "the skill now stays within its own domain"),
        "confirm" if old.confirm.is_none() => breaks("callers who cannot ask a person are refused"),
        "confirm" if new.confirm.is_none() => breaks("nobody is asked before the skill runs"),
        "prompt" | "resource" => return offering(key, old, new),
        "timeout_ms" if new.timeout_ms < old.timeout_ms => breaks("is shorter"),
        "rate_limit" if is_tighter(new.rate_limit, old.rate_limit) => breaks("is tighter"),
        "accepts" if old.accepts.is_some() && new.accepts.is_none() => {
            Finding::breaking(key, "files are no longer routed to the skill")
        }
        "accepts"
            if new.accepts.iter().zip(&old.accepts).any(|(new, old)| !takes_all(new, old)) =>
        {
            Finding::unproven(key, format!("may fit fewer files: it {}", change()))
        }
        "confirm" | "note" => Finding::patch(key, "the text changed"),
        "description" => with_text(Finding::patch(key, "the text changed")),
        "deprecated" | "title" => with_text(Finding::patch(key, change())),
        "accepts" | "breaker" | "destructive" | "fallback" | "goal" | "isolate"
        | "max_concurrency" | "owner" | "priority" | "rate_limit" | "retry_policy" | "tags"
        | "timeout_ms" => Finding::patch(key, change()),
        _ => Finding::unproven(key, change()),
    };
    vec![finding]
}

fn in_words(before: &Value, after: &Value) -> String {
    match (before, after) {
        (Value::Null, _) => format!("is now {after}"),
        (_, Value::Null) => format!("was {before}, and is no longer set"),
        _ => format!("was {before}, and is now {after}"),
    }
}

/// Sorts and deduplicates every list, since outside the schemas a contract's lists are sets.
fn unordered(value: &Value) -> Value {
    match value {
        Value::Array(items) => json!(BTreeSet::from_iter(items.iter().map(Value::to_string))),
        Value::Object(members) => {
            members.iter().map(|(key, member)| (key, unordered(member))).collect()
        }
        _ => value.clone(),
    }
}

/// Whether `new` refuses some burst of calls that `old` allowed. So `1/s` is tighter than `60/min`.
fn is_tighter(new: Option<RateLimit>, old: Option<RateLimit>) -> bool {
    let (Some(new), Some(old)) = (new, old) else {
        return new.is_some();
    };
    let bursts = new.window().as_millis().div_ceil(old.window().as_millis());
    u128::from(new.calls()) < bursts * u128::from(old.calls())
}

/// Whether each file that fits `old` is sure to fit `new`.
fn takes_all(new: &Accepts, old: &Accepts) -> bool {
    /// Whether `new` matches all that `old` does. An empty list matches everything.
    fn includes<T>(new: &[T], old: &[T], covers: impl Fn(&T, &T) -> bool) -> bool {
        let is_covered = |old| new.iter().any(|new| covers(new, old));
        new.is_empty() || !old.is_empty() && old.iter().all(is_covered)
    }
    // In routing, only a wildcard such as `image/*` matches other types than itself.
    includes(&new.mime, &old.mime, |new, old| {
        new == old || new.ends_with('*') && media::covers(new, old)
    }) && includes(&new.magic, &old.magic, |new, old| old.bytes().starts_with(new.bytes()))
        && includes(new.pattern.as_slice(), old.pattern.as_slice(), String::eq)
        && includes(&new.tags, &old.tags, String::eq)
}

/// Clients find a skill in the list of its kind, and a resource by its URI.
fn offering(key: &str, old: &Contract, new: &Contract) -> Vec<Finding> {
    let (Some(before), Some(after)) = (&old.resource, &new.resource) else {
        let change = format!("the skill was a {}, and is now a {}", old.kind(), new.kind());
        return vec![Finding::breaking(key, change)];
    };
    let uri = (before.uri != after.uri).then(|| {
        Finding::breaking("resource.uri", in_words(&json!(before.uri), &json!(after.uri)))
    });
    let mime = (before.mime != after.mime).then(|| {
        let change = in_words(&json!(before.mime), &json!(after.mime));
        match before.mime {
            Some(_) => Finding::breaking("resource.mime", change),
            None => Finding::addition("resource.mime", change),
        }
    });
    uri.into_iter().chain(mime).collect()
}

/// Only clients know what a key of `meta` means, but one that reads it fails once it is gone.
fn meta(old: &Contract, new: &Contract) -> Vec<Finding> {
    let of_key = |key: &String| {
        let path = format!("meta.{key}");
        match (old.meta.get(key), new.meta.get(key)) {
            (None, _) => Some(Finding::addition(&path, "is new")),
            (_, None) => Some(Finding::unproven(&path, "was removed, and clients may read it")),
            (Some(old), Some(new)) => {
                (old != new).then(|| Finding::patch(&path, in_words(old, new)))
            }
        }
    };
    BTreeSet::from_iter(old.meta.keys().chain(new.meta.keys()))
        .into_iter()
        .filter_map(of_key)
        .collect()
}

fn scopes(old: &Contract, new: &Contract) -> Vec<Finding> {
    let (old, new) = (BTreeSet::from_iter(&old.scopes), BTreeSet::from_iter(&new.scopes));
    let added = (new.difference(&old))
        .map(|scope| Finding::breaking("scopes", format!("callers now need `{scope}`")));
    let removed = (old.difference(&new))
        .map(|scope| Finding::patch("scopes", format!("callers no longer need `{scope}`")));
    added.chain(removed).collect()
}

fn error_codes(old: &Contract, new: &Contract) -> Vec<Finding> {
    let has_new = new.error_codes.iter().any(|error| old.error_code(&error.code).is_none());
    let of_code = |code: &String| {
        let path = format!("error_codes.{code}");
        let flags = |error: &ErrorCode| json!({"retryable": error.retryable, "fault": error.fault});
        match (old.error_code(code), new.error_code(code)) {
            (None, _) => Some(Finding::addition(&path, "is new")),
            (_, None) if has_new => Some(Finding::unproven(
                &path,
                "was removed as another was added: a rename breaks callers that match on it",
            )),
            (_, None) => Some(Finding::patch(&path, "was removed")),
            (Some(old), Some(new)) if flags(old) != flags(new) => {
                let finding = Finding::patch(&path, in_words(&flags(old), &flags(new)));
                Some(finding.with_text(&old.description, &new.description))
            }
            (Some(old), Some(new)) => (old != new).then(|| {
                let finding = Finding::patch(&path, "its description changed");
                finding.with_text(&old.description, &new.description)
            }),
        }
    };
    let codes = old.error_codes.iter().chain(&new.error_codes).map(|error| &error.code);
    BTreeSet::from_iter(codes).into_iter().filter_map(of_code).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::Compatibility;

    #[test]
    fn a_key_without_a_rule_is_unproven() {
        let contract = Contract::new("a", "A.");
        let found = of_key("region", [(&contract, &Value::Null), (&contract, &json!("eu"))], 0);
        assert_eq!(found[0].verdict, Compatibility::Unproven);
    }

    /// The keys are taken from serde's error for an unknown one, which lists them all.
    #[test]
    fn every_key_of_a_contract_has_a_rule() {
        let refusal = serde_json::from_value::<Contract>(json!({"?": 0})).unwrap_err().to_string();
        let keys: Vec<_> = refusal.split('`').skip(3).step_by(2).collect();
        assert!(keys.contains(&"timeout_ms"), "{refusal}");
        let contract = Contract::new("a", "A.");
        let (before, after) = (json!({}), json!({"description": "B."}));
        for key in keys.into_iter().filter(|&key| key != "contract_format") {
            let found = of_key(key, [(&contract, &before), (&contract, &after)], 0);
            assert!(found.iter().all(|it| it.verdict != Compatibility::Unproven), "{key}");
        }
    }
}
