//! The list of tokens that `serve` reads. No message repeats a value, which may be a token.

use std::collections::HashSet;

use serde::Deserialize;
use serde_saphyr::{Error, Spanned};
use skills_contract::did_you_mean;
use skills_core::{Caller, Registry};

use crate::mcp::Grant;
use crate::{files, stderr};

const SHORTEST: usize = 16;
const KEYS: [&str; 7] = ["id", "token", "scopes", "skills", "read_only", "rate", "operator"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: String,
    token: String,
    #[serde(default)]
    scopes: Vec<String>,
    /// `skills:` with nothing after it must not mean all of them.
    #[serde(default, deserialize_with = "present")]
    skills: Option<Vec<String>>,
    #[serde(default)]
    read_only: bool,
    #[serde(default, deserialize_with = "present")]
    rate: Option<String>,
    #[serde(default)]
    operator: bool,
}

fn present<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
    value: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

type Tokens = Vec<(String, Grant)>;

/// As [`add`], for a list that must not be empty.
pub(crate) fn read(text: &str, registry: &Registry, tokens: &mut Tokens) -> Result<(), String> {
    let known = tokens.len();
    add(text, registry, tokens)?;
    if tokens.len() == known { Err("it lists no token".to_owned()) } else { Ok(()) }
}

/// Adds the tokens of a list to those that are known.
pub(crate) fn add(text: &str, registry: &Registry, tokens: &mut Tokens) -> Result<(), String> {
    let entries: Vec<Spanned<Entry>> = files::parse_yaml(text, explain)?;
    let mut taken: HashSet<_> = tokens.iter().map(|(token, _)| token.clone()).collect();
    for Spanned { value: entry, referenced, .. } in entries {
        let at_line = |mistake| format!("line {}: {mistake}", referenced.line());
        if !taken.insert(entry.token.clone()) {
            return Err(at_line("this token was given before: give each entry its own".to_owned()));
        }
        tokens.push((entry.token.clone(), entry.grant(registry).map_err(at_line)?));
    }
    Ok(())
}

/// Checks a token's length and characters. RFC 6750's set also rules out an unexpanded `${VARIABLE}`.
pub(crate) fn check(token: &str) -> Result<(), String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~+/=".contains(&byte);
    if token.len() >= SHORTEST && token.bytes().all(is_allowed) {
        return Ok(());
    }
    Err(format!(
        "a token needs {SHORTEST} or more letters, digits or `-._~+/=`, and is taken as it stands; \
         `openssl rand -hex 24` makes one"
    ))
}

impl Entry {
    fn grant(self, registry: &Registry) -> Result<Grant, String> {
        check(&self.token)?;
        self.scopes.iter().try_for_each(|scope| skills_contract::rules::scope(scope))?;
        // Only a warning, since a skill may check a scope in its code that no contract names.
        let named = || registry.iter().flat_map(|contract| &contract.scopes).map(String::as_str);
        for scope in self.scopes.iter().filter(|scope| named().all(|named| named != *scope)) {
            let advice = did_you_mean(scope, named());
            stderr::warn(format!("no contract names the scope `{scope}`{advice}"));
        }
        let caller = Caller::new(self.id).with_scopes(self.scopes);
        let mut grant = Grant::new(caller.clone());
        if let Some(skills) = self.skills {
            for skill in &skills {
                let allowed = registry.get(skill).and_then(|contract| caller.may_call(contract));
                allowed.map_err(|error| format!("`{skill}`: {}", error.message()))?;
            }
            grant = grant.only(skills);
        }
        if let Some(rate) = self.rate {
            grant = grant.rate(rate.parse().map_err(|it| format!("in this entry's `rate`, {it}"))?);
        }
        grant = if self.read_only { grant.read_only() } else { grant };
        Ok(if self.operator { grant.operator() } else { grant })
    }
}

fn explain(error: &Error) -> String {
    match error {
        Error::SerdeMissingField { field, .. } => format!("the entry has no `{field}`"),
        Error::SerdeUnknownField { field, .. } => {
            format!("an entry has only {}{}", KEYS.join(", "), did_you_mean(field, KEYS))
        }
        Error::DuplicateMappingKey { .. } => {
            "a key is given twice: start each entry with `- `".to_owned()
        }
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => {
            "the list passes the limit of a million keys and values, or of 50,000 aliases"
                .to_owned()
        }
        _ => "expected a YAML list of entries such as `- {id: agent, token: …, rate: 60/min}`, \
              in which each key has a value, and `scopes` and `skills` are lists such as `[a, b]`"
            .to_owned(),
    }
}
