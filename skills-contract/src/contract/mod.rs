mod offering;
mod policies;
mod routing;

use std::ops::Not;
use std::time::Duration;

use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use self::offering::Resource;
use crate::policy::{self, Breaker, Fallback, Isolation, RetryPolicy};
use crate::routing::Accepts;
use crate::schema::{Origin, Side, normalize};
use crate::{Goal, Icon, RateLimit, rules};

/// All that a skill promises. It serialises as a contract file.
///
/// ```
/// # use skills_contract::Contract;
/// let mut contract = Contract::new("clock_read_time", "Tells the time.");
/// contract.read_only = true;
/// assert_eq!(contract.id(), "clock_read_time@1");
/// assert!(contract.is_repeatable());
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Contract {
    /// The version of the file format.
    #[serde(default = "first_format")]
    pub contract_format: u32,
    /// What callers call the skill by.
    pub name: String,
    /// The name and the major are the skill's identity.
    #[serde(default = "first_version")]
    pub version: Version,
    /// What people see in place of the name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// What the skill does, for people and models.
    pub description: String,
    /// The skill is offered as this resource, and not as a tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<Resource>,
    /// The skill is offered as a prompt, and not as a tool.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub prompt: bool,
    /// Pictures that a client may show beside the skill.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub icons: Vec<Icon>,
    /// Data for clients' programs, which is the `_meta` of the skill's definition in MCP.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub meta: Map<String, Value>,
    /// Why the skill should no longer be used, and what to use instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deprecated: Option<String>,
    /// The person or team responsible for the skill.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// What the skill is for, and what a successful call is worth.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub goal: Option<Goal>,
    /// How this version guards against regressions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Labels for discovery. They never grant access.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// What a caller must hold, all of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
    /// The skill changes nothing.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub read_only: bool,
    /// A second call with the same input changes nothing more.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub idempotent: bool,
    /// The skill may delete or overwrite.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub destructive: bool,
    /// The skill only adds: it neither deletes nor overwrites. In `#[skill]` this is
    /// `destructive = false`. A write that states neither promises nothing.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub non_destructive: bool,
    /// The skill may reach things outside its own domain, such as the web.
    #[serde(default = "yes", skip_serializing_if = "Clone::clone")]
    pub open_world: bool,
    /// What a person is asked before the skill runs. `{field}` stands for a value of the input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirm: Option<String>,
    /// The JSON Schema (2020-12) of the input, which is an object.
    pub input_schema: Value,
    /// The JSON Schema (2020-12) of the output.
    pub output_schema: Value,
    /// How long one attempt may take.
    #[serde(default = "default_timeout_ms")]
    pub timeout_ms: u64,
    /// The errors that the skill itself may answer with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub error_codes: Vec<ErrorCode>,
    /// When a failed attempt is retried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_policy: Option<RetryPolicy>,
    /// The skill that answers when this one has failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Fallback>,
    /// How many calls are admitted, counted over all callers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate_limit: Option<RateLimit>,
    /// How many attempts may run at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_concurrency: Option<u32>,
    /// When calls are refused for a while because the skill keeps failing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breaker: Option<Breaker>,
    /// The skill runs in a worker process, which can be killed.
    #[serde(
        default,
        deserialize_with = "policy::isolation",
        skip_serializing_if = "Option::is_none"
    )]
    pub isolate: Option<Isolation>,
    /// The files that may be routed to the skill.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepts: Option<Accepts>,
    /// Among the skills that accept a file, one with a higher priority is tried first.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub priority: i32,
}

/// An error that a skill declares.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ErrorCode {
    /// Such as `FIELD_MISSING`.
    pub code: String,
    /// When the skill returns this error.
    pub description: String,
    /// The same call may succeed later.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub retryable: bool,
    /// The error means an outage, so it counts against the skill's health.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub fault: bool,
}

const FORMAT: u32 = 1;

fn first_format() -> u32 {
    1
}

fn first_version() -> Version {
    Version::new(1, 0, 0)
}

fn default_timeout_ms() -> u64 {
    30_000
}

fn yes() -> bool {
    true
}

fn is_zero(number: &i32) -> bool {
    *number == 0
}

impl Contract {
    /// A contract with every default: no input fields, any output, no promises.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            contract_format: FORMAT,
            name: name.into(),
            version: first_version(),
            title: None,
            description: description.into(),
            resource: None,
            prompt: false,
            icons: Vec::new(),
            meta: Map::new(),
            deprecated: None,
            owner: None,
            goal: None,
            note: None,
            tags: Vec::new(),
            scopes: Vec::new(),
            read_only: false,
            idempotent: false,
            destructive: false,
            non_destructive: false,
            open_world: true,
            confirm: None,
            input_schema: json!({"type": "object"}),
            output_schema: json!({}),
            timeout_ms: default_timeout_ms(),
            error_codes: Vec::new(),
            retry_policy: None,
            fallback: None,
            rate_limit: None,
            max_concurrency: None,
            breaker: None,
            isolate: None,
            accepts: None,
            priority: 0,
        }
    }

    /// The skill's identity, `name@major`.
    pub fn id(&self) -> String {
        format!("{}@{}", self.name, self.version.major)
    }

    /// How long one attempt may take.
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms)
    }

    /// Whether running the skill twice does no more than running it once.
    pub fn is_repeatable(&self) -> bool {
        self.read_only || self.idempotent
    }

    /// Whether the skill promises to delete and overwrite nothing.
    pub fn is_non_destructive(&self) -> bool {
        self.read_only || self.non_destructive
    }

    /// Whether the contract was imported from another program's tool.
    pub fn is_foreign(&self) -> bool {
        crate::schema::is_foreign(&self.input_schema)
    }

    /// The names of the effects that the contract states.
    pub fn effects(&self) -> impl Iterator<Item = &'static str> {
        [
            ("read_only", self.read_only),
            ("idempotent", self.idempotent),
            ("destructive", self.destructive),
            ("non_destructive", self.non_destructive),
            ("closed_world", !self.open_world),
        ]
        .into_iter()
        .filter_map(|(name, stated)| stated.then_some(name))
    }

    /// The contract in the form that is published and enforced, in which its input is closed
    /// unless it [is foreign](Self::is_foreign).
    #[must_use]
    pub fn normalized(self) -> Self {
        self.normalized_as(Origin::Written)
    }

    #[doc(hidden)]
    #[must_use]
    pub fn normalized_as(mut self, origin: Origin) -> Self {
        normalize(&mut self.input_schema, Side::Input, origin);
        normalize(&mut self.output_schema, Side::Output, origin);
        self.restrict_variables();
        self
    }

    #[doc(hidden)]
    pub fn schema(&self, side: Side) -> &Value {
        match side {
            Side::Input => &self.input_schema,
            Side::Output => &self.output_schema,
        }
    }

    /// The declared error with this code.
    pub fn error_code(&self, code: &str) -> Option<&ErrorCode> {
        self.error_codes.iter().find(|error| error.code == code)
    }

    /// Each rule that the contract breaks outside its schemas, as a JSON
    /// Pointer to the value and a sentence.
    pub fn mistakes(&self) -> Vec<(String, String)> {
        let mut mistakes = Vec::new();
        let mut check = |pointer: &str, result: Result<(), String>| {
            mistakes.extend(result.err().map(|message| (pointer.to_owned(), message)));
        };

        let unknown_format = format!("this release reads contract format {FORMAT} only");
        check("/contract_format", rules::ensure(self.contract_format == FORMAT, &unknown_format));
        check("/name", rules::name(&self.name));
        check("/version", rules::version(&self.version.to_string()).map(drop));
        let advice = "a skill needs a description: say what it does";
        check("/description", rules::not_blank(&self.description, advice));
        check("/timeout_ms", rules::duration_range(self.timeout()));
        let advice = "`read_only` and `destructive` contradict each other: keep one";
        check("/destructive", rules::ensure(!(self.read_only && self.destructive), advice));
        let advice = "`destructive` and `non_destructive` contradict each other: keep one";
        let is_both = self.destructive && self.non_destructive;
        check("/non_destructive", rules::ensure(!is_both, advice));
        check("/owner", self.owner.as_deref().map_or(Ok(()), rules::owner));
        check("/note", self.note.as_deref().map_or(Ok(()), rules::note));
        if let Some(goal) = &self.goal {
            check("/goal/description", rules::goal(&goal.description));
            check("/goal/value", rules::worth(goal.value));
            check("/goal/unit", rules::unit(&goal.unit));
        }
        for (index, tag) in self.tags.iter().enumerate() {
            check(&format!("/tags/{index}"), rules::tag(tag));
        }
        for (index, scope) in self.scopes.iter().enumerate() {
            check(&format!("/scopes/{index}"), rules::scope(scope));
        }
        for (index, ErrorCode { code, description, .. }) in self.error_codes.iter().enumerate() {
            let pointer = format!("/error_codes/{index}/code");
            let repeated = self.error_codes[..index].iter().any(|earlier| earlier.code == *code);
            check(&pointer, rules::code(code));
            check(
                &pointer,
                rules::ensure(!repeated, &format!("{code} is declared twice: keep one")),
            );
            check(&pointer, rules::not_blank(description, &format!("{code} needs a description")));
        }
        check("/confirm", self.check_confirm());
        self.check_offering(&mut check);
        self.check_policies(&mut check);
        self.check_routing(&mut check);
        mistakes
    }
}

impl ErrorCode {
    /// An error that is neither retryable nor a fault.
    pub fn new(code: impl Into<String>, description: impl Into<String>) -> Self {
        Self { code: code.into(), description: description.into(), retryable: false, fault: false }
    }
}
