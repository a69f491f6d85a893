//! Reads the text of an overrides file, and gives each mistake its line.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Error, Spanned};
use skills_contract::{did_you_mean_or_list, rules};
use skills_core::extend::log::log;
use skills_core::extend::remote::may_come;
use skills_core::policy::{Override, Overrides};
use skills_core::{Executor, Registry};

use crate::selection::{advice_on_name, is_named};
use crate::{files, stderr};

const KEYS: [&str; 5] = ["timeout", "rate_limit", "max_concurrency", "sample", "enabled"];

/// The overrides, or the mistakes, one on each line. Without the `executor`, the registry is not
/// complete, so a name that is like none of its own gets only a warning.
pub(super) fn read(
    text: &str,
    registry: &Registry,
    executor: Option<&Executor>,
) -> Result<Overrides, String> {
    let (mut overrides, mut mistakes) = (Overrides::default(), Vec::new());
    let mut note = |at: &Spanned<String>, mistake: String| {
        mistakes.push(format!("line {}: {mistake}", at.referenced.line()));
    };
    let skills: Option<Entries<Option<Entries<Value>>>> = files::parse_yaml(text, explain)?;
    for (name, keys) in skills.into_iter().flat_map(|skills| skills.0) {
        let skill = &name.value;
        match unknown(skill, registry) {
            Some(_) if executor.is_some_and(|executor| may_come(executor, skill)) => {
                log!(warn, skill, "the overrides name a tool that is not on offer for now");
            }
            Some(advice) if advice.is_empty() && executor.is_none() => {
                stderr::warn(format!("the overrides name `{skill}`, which is no linked skill"));
            }
            Some(advice) => note(&name, format!("there is no skill `{skill}`{advice}")),
            None => {}
        }
        for (key, value) in keys.into_iter().flat_map(|keys| keys.0) {
            if let Err(mistake) = set_term(overrides.skill(skill), &key.value, &value) {
                note(&key, mistake);
            }
        }
    }
    if mistakes.is_empty() { Ok(overrides) } else { Err(mistakes.join("\n")) }
}

/// Advice on a name that no skill has, which may be empty.
fn unknown(name: &str, registry: &Registry) -> Option<String> {
    if registry.iter().any(|contract| is_named(contract, name)) {
        return None;
    }
    Some(match KEYS.contains(&name) {
        true => format!(": indent `{name}` under the name of its skill"),
        false => advice_on_name(name, registry.iter()),
    })
}

pub(crate) fn set_term(changes: &mut Override, key: &str, value: &Value) -> Result<(), String> {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    let not = |what: &str| format!("{text:?} is not {what}");
    let mut changed = *changes;
    let read = match key {
        "timeout" => rules::duration(&text).map(|it| changed.timeout = Some(it)),
        "rate_limit" => text.parse().map(|it| changed.rate_limit = Some(it)),
        "max_concurrency" => (text.parse().map(|it| changed.max_concurrency = Some(it)))
            .map_err(|_| not("a whole number, such as 2")),
        "sample" => (text.parse().map(|it| changed.sample = Some(it)))
            .map_err(|_| not("a share from 0 to 1, such as 0.05")),
        "enabled" => (text.parse().map(|it| changed.enabled = Some(it)))
            .map_err(|_| not("`true` or `false`")),
        _ => return Err(format!("unknown key `{key}`{}", did_you_mean_or_list(key, &KEYS))),
    };
    read.and_then(|()| changed.check()).map_err(|mistake| format!("`{key}`: {mistake}"))?;
    *changes = changed;
    Ok(())
}

fn explain(error: &Error) -> String {
    match error {
        Error::DuplicateMappingKey { key: Some(key), .. } => {
            format!("`{key}` is given twice: keep one")
        }
        _ => "expected YAML such as `my_skill: {timeout: 2min}`".to_owned(),
    }
}

/// A mapping whose keys know their lines. `Spanned` cannot be the key of a standard map.
struct Entries<T>(Vec<(Spanned<String>, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntriesVisitor(PhantomData))
    }
}

struct EntriesVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for EntriesVisitor<T> {
    type Value = Entries<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("keys with values")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Entries)
    }
}
