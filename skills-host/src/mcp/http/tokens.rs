//! The list of tokens that `serve` reads. No message repeats a value, which may be a token.

use serde::Deserialize;
use serde_saphyr::{Error, Spanned};
use skills_core::{Caller, Registry};

use crate::mcp::Grant;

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

pub(crate) type Tokens = Vec<(String, Grant)>;

/// Adds the tokens of a list to those that are known.
pub(crate) fn read(text: &str, registry: &Registry, tokens: &mut Tokens) -> Result<(), String> {
    let entries: Vec<Spanned<Entry>> = serde_saphyr::from_str(text).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line().max(1));
        format!("line {line}: {}", explain(error.original_error()))
    })?;
    if entries.is_empty() {
        return Err("it lists no token".to_owned());
    }
    for Spanned { value: entry, referenced, .. } in entries {
        let at_line = |mistake| format!("line {}: {mistake}", referenced.line());
        if tokens.iter().any(|(token, _)| *token == entry.token) {
            return Err(at_line("this token was given before: give each entry its own".to_owned()));
        }
        tokens.push((entry.token.clone(), entry.grant(registry).map_err(at_line)?));
    }
    Ok(())
}

pub(crate) fn check(token: &str) -> Result<(), String> {
    if token.len() >= SHORTEST && token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok(());
    }
    Err(format!(
        "a token needs {SHORTEST} or more ASCII characters and no spaces; `openssl rand -hex 24` makes one"
    ))
}

impl Entry {
    fn grant(self, registry: &Registry) -> Result<Grant, String> {
        check(&self.token)?;
        self.scopes.iter().try_for_each(|scope| skills_contract::rules::scope(scope))?;
        let mut grant = Grant::new(Caller::new(self.id).with_scopes(self.scopes));
        if let Some(skills) = self.skills {
            for skill in &skills {
                registry.get(skill).map_err(|error| error.message().to_owned())?;
            }
            grant = grant.only(skills);
        }
        if let Some(rate) = self.rate {
            grant = grant.rate(rate.parse()?);
        }
        grant = if self.read_only { grant.read_only() } else { grant };
        Ok(if self.operator { grant.operator() } else { grant })
    }
}

fn explain(error: &Error) -> String {
    match error {
        Error::SerdeMissingField { field, .. } => format!("the entry has no `{field}`"),
        Error::SerdeUnknownField { field, .. } => {
            format!(
                "an entry has only {}{}",
                KEYS.join(", "),
                skills_contract::did_you_mean(field, KEYS)
            )
        }
        Error::DuplicateMappingKey { .. } => {
            "a key is given twice: start each entry with `- `".to_owned()
        }
        _ => "expected a YAML list of entries such as \
              `- {id: agent, token: …, scopes: [a, b], skills: [c], read_only: true, rate: 60/min}`"
            .to_owned(),
    }
}
