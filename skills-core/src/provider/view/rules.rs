//! Which constraints each dialect takes in a schema.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::provider::Dialect;

const FORMATS: [&str; 9] =
    ["date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "time", "uuid"];

/// Unicode classes, word boundaries, flags, named groups and long repeats.
static UNPORTABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\[pPbB]|\(\?[^:]|\{(?:[0-9]*,)?[0-9]{3}").expect("the pattern is valid")
});

#[derive(Clone, Copy)]
pub(in crate::provider) struct Rules {
    pub(in crate::provider) dialect: Dialect,
    pub(in crate::provider) is_strict: bool,
}

impl Rules {
    /// OpenAI's strict mode has no optional fields: `null` stands in for leaving one out.
    pub(super) fn requires_every_field(self) -> bool {
        self.is_strict && self.dialect.is_openai()
    }

    pub(super) fn takes(self, keyword: &str, value: &Value) -> bool {
        let text = value.as_str().unwrap_or_default();
        let is_gemini = self.dialect == Dialect::Gemini;
        match keyword {
            "type" | "description" | "anyOf" | "items" => true,
            "properties" | "required" | "additionalProperties" => true,
            "enum" => {
                let is_plain = |choice: &Value| choice.is_string() || choice.is_number();
                !is_gemini || value.as_array().is_some_and(|all| all.iter().all(is_plain))
            }
            "format" => {
                FORMATS.contains(&text)
                    || text == "uri" && !is_gemini && !self.requires_every_field()
            }
            _ if is_gemini => matches!(keyword, "minimum" | "maximum" | "minItems" | "maxItems"),
            "pattern" => !UNPORTABLE.is_match(text),
            "default" => !self.requires_every_field(),
            "minItems" if value.as_u64().is_some_and(|least| least <= 1) => true,
            "minItems" | "maxItems" | "minimum" | "maximum" | "exclusiveMinimum"
            | "exclusiveMaximum" | "multipleOf" => !self.is_strict || self.dialect.is_openai(),
            "minLength" | "maxLength" | "minProperties" | "maxProperties" | "uniqueItems" => {
                !self.is_strict
            }
            _ => false,
        }
    }
}
