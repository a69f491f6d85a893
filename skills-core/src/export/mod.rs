//! Contracts as text. The same contract always gives the same bytes.
//!
//! ```
//! use skills_core::Contract;
//! use skills_core::export::Format;
//!
//! let contract = Contract::new("clock_read_time", "Tells the time.");
//! assert_eq!(Format::Yaml.file_name(&contract), "clock_read_time.v1.skill.yaml");
//! assert!(Format::Yaml.render(&contract).contains("\ntimeout_ms: 30000\n"));
//! ```

mod markdown;

use skills_contract::routing::Accepts;

pub use self::markdown::{Example, page_with_examples};
use crate::Contract;
pub use crate::schema::{Field, Place, outline};

/// A way to write a contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A contract file in YAML.
    Yaml,
    /// A contract file in JSON.
    Json,
    /// A page for people to read.
    Markdown,
}

impl Format {
    /// The name of the contract's file, such as `text_repeat.v1.skill.yaml`.
    pub fn file_name(self, contract: &Contract) -> String {
        let extension = match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Markdown => "md",
        };
        format!("{}.v{}.skill.{extension}", contract.name, contract.version.major)
    }

    /// The text of the contract's file.
    pub fn render(self, contract: &Contract) -> String {
        match self {
            Self::Yaml => serde_saphyr::to_string(contract).expect("YAML holds any JSON"),
            Self::Json => pretty_json(contract),
            Self::Markdown => markdown::page(contract),
        }
    }

    /// Several contracts in one text: YAML documents, a JSON array or one page.
    pub fn render_all(self, contracts: &[&Contract]) -> String {
        let each = || contracts.iter().map(|contract| self.render(contract)).collect::<Vec<_>>();
        match self {
            Self::Yaml => each().join("---\n"),
            Self::Json => pretty_json(&contracts),
            Self::Markdown => each().join("\n"),
        }
    }
}

/// A contract's terms besides its schemas and codes, as labels and values, for people to read.
pub fn terms(contract: &Contract) -> Vec<(&'static str, String)> {
    let terms = [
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
    terms.into_iter().filter(|(_, value)| !value.is_empty()).collect()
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

fn described<T>(term: Option<T>, describe: impl FnOnce(T) -> String) -> String {
    term.map(describe).unwrap_or_default()
}

fn pretty_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("a contract has only string keys") + "\n"
}
