//! Which constraints clients, model servers and each provider take in a schema.

use serde_json::Value;
use skills_contract::schema::walk::nested_values;

use super::pattern;

/// Whose rules a view follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    /// OpenAI, and the servers that imitate it.
    OpenAi,
    /// Anthropic.
    Anthropic,
    /// Google's Gemini.
    Gemini,
}

const FORMATS: [&str; 9] =
    ["date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "time", "uuid"];

/// JavaScript rounds a larger integer, and passes on the rounded one.
const LARGEST_EXACT: u64 = 1 << 53;

/// llama-server writes out each repeat of a length, and gives up its grammar at 2,000.
const LONGEST_COUNTED: u64 = 1_000;

/// Whether a bound is just the limit of a number type of 32 bits or more.
pub(super) fn restates_a_type(keyword: &str, limit: &Value) -> bool {
    const F32: f64 = 3.402_823_5e38;
    let ends: &[f64] = match keyword {
        "minimum" => &[i32::MIN as f64, i64::MIN as f64, -F32],
        "maximum" => &[i32::MAX as f64, u32::MAX as f64, i64::MAX as f64, u64::MAX as f64, F32],
        _ => &[],
    };
    limit.as_f64().is_some_and(|limit| ends.contains(&limit))
}

/// Whether clients in any language read a keyword, which holds no schema, as it is meant.
pub(super) fn suits_every_client(keyword: &str, value: &Value) -> bool {
    let is_rounded = |value: &Value| match value.as_number().and_then(|number| number.as_i128()) {
        Some(integer) => integer.unsigned_abs() > LARGEST_EXACT.into(),
        None => value.as_f64().is_some_and(|float| float.abs() > LARGEST_EXACT as f64),
    };
    match (keyword, value.as_str()) {
        ("pattern", Some(text)) => pattern::respell(text).is_some_and(|plain| plain == text),
        _ => !restates_a_type(keyword, value) && !nested_values(value).any(is_rounded),
    }
}

/// Whether the keyword also suits a model server that turns the schema into a grammar.
pub(super) fn suits_every_server(keyword: &str, value: &Value) -> bool {
    suits_every_client(keyword, value)
        && match keyword {
            "pattern" => value.as_str().is_some_and(pattern::suits_a_grammar),
            "minLength" | "maxLength" | "minItems" | "maxItems" => {
                value.as_u64().is_some_and(|count| count <= LONGEST_COUNTED)
            }
            // llama-server takes this key for a reference wherever it stands, even in a default.
            _ => !nested_values(value).any(|part| part.get("$ref").is_some()),
        }
}

#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub(super) provider: Provider,
    pub(super) is_strict: bool,
}

impl Rules {
    /// OpenAI's strict mode has no optional fields: `null` stands in for leaving one out.
    pub(super) fn requires_every_field(self) -> bool {
        self.is_strict && self.provider == Provider::OpenAi
    }

    /// Anthropic's strict mode takes only scalars in an `enum`.
    pub(super) fn takes_choices(self, choices: &[Value]) -> bool {
        self.provider != Provider::Anthropic
            || !choices.iter().any(|choice| choice.is_array() || choice.is_object())
    }

    pub(super) fn takes(self, keyword: &str, value: &Value) -> bool {
        let text = value.as_str().unwrap_or_default();
        let is_gemini = self.provider == Provider::Gemini;
        match keyword {
            "type" | "description" | "anyOf" | "items" => true,
            "properties" | "required" | "additionalProperties" => true,
            _ if !suits_every_server(keyword, value) => false,
            "enum" => {
                let is_plain = |choice: &Value| choice.is_string() || choice.is_number();
                !is_gemini || value.as_array().is_some_and(|all| all.iter().all(is_plain))
            }
            "format" => {
                FORMATS.contains(&text)
                    || text == "uri" && !is_gemini && !self.requires_every_field()
            }
            _ if is_gemini => matches!(keyword, "minimum" | "maximum" | "minItems" | "maxItems"),
            "pattern" => true,
            "default" => !self.requires_every_field(),
            "minItems" if value.as_u64().is_some_and(|least| least <= 1) => true,
            "minItems" | "maxItems" | "minimum" | "maximum" | "exclusiveMinimum"
            | "exclusiveMaximum" | "multipleOf" => {
                !self.is_strict || self.provider == Provider::OpenAi
            }
            "minLength" | "maxLength" | "minProperties" | "maxProperties" | "uniqueItems" => {
                !self.is_strict
            }
            _ => false,
        }
    }
}
