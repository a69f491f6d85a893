use std::fmt;

use serde_json::{Value, json};
use skills_schema::view::Provider;

use super::Tool;
use super::arguments::{EACH, Path};

/// A provider's API, which decides how tools, calls and results are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// OpenAI's Chat Completions, and the many servers that imitate it.
    OpenAiChat,
    /// OpenAI's Responses.
    OpenAiResponses,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
}

impl Dialect {
    pub(super) fn provider(self) -> Provider {
        match self {
            Self::OpenAiChat | Self::OpenAiResponses => Provider::OpenAi,
            Self::Anthropic => Provider::Anthropic,
            Self::Gemini => Provider::Gemini,
        }
    }

    /// How many tools a request may offer, where the provider states a limit.
    pub(super) fn most_tools(self) -> Option<usize> {
        match self {
            Self::OpenAiChat => Some(128),
            Self::Gemini => Some(512),
            Self::OpenAiResponses | Self::Anthropic => None,
        }
    }

    /// Where a response has the arguments of its calls.
    pub(super) fn arguments_in_body(self) -> Path {
        match self {
            Self::OpenAiChat => {
                &["choices", EACH, "message", "tool_calls", EACH, "function", "arguments"]
            }
            Self::OpenAiResponses => &["output", EACH, "arguments"],
            Self::Anthropic => &["content", EACH, "input"],
            Self::Gemini => &["candidates", EACH, "content", "parts", EACH, "functionCall", "args"],
        }
    }

    /// Where a message of the model has them.
    pub(super) fn arguments_in_message(self) -> Path {
        let steps_to_message = match self {
            Self::OpenAiChat | Self::Gemini => 3,
            Self::OpenAiResponses => 2,
            Self::Anthropic => 0,
        };
        &self.arguments_in_body()[steps_to_message..]
    }

    /// Whether arguments are a string that holds JSON, and not an object.
    pub(super) fn has_text_arguments(self) -> bool {
        self.provider() == Provider::OpenAi
    }

    pub(super) fn no_arguments(self) -> Value {
        if self.has_text_arguments() { json!("{}") } else { json!({}) }
    }

    pub(super) fn definition(self, tool: &Tool) -> Value {
        let Tool { name, description, parameters, is_strict, .. } = tool;
        let mut definition = json!({"name": name, "description": description});
        let schema_key = match self {
            Self::OpenAiChat | Self::OpenAiResponses => "parameters",
            Self::Anthropic => "input_schema",
            Self::Gemini => "parametersJsonSchema",
        };
        definition[schema_key] = parameters.clone();
        // Without the flag, Responses would try to make the schema strict by itself.
        if *is_strict || self == Self::OpenAiResponses {
            definition["strict"] = json!(is_strict);
        }
        match self {
            Self::OpenAiChat => definition = json!({"type": "function", "function": definition}),
            Self::OpenAiResponses => definition["type"] = json!("function"),
            Self::Anthropic | Self::Gemini => {}
        }
        definition
    }
}

/// Unlike `json!`, it does not copy the content.
pub(super) fn message(role: &str, key: &str, content: Value) -> Value {
    with(with(json!({}), "role", role.into()), key, content)
}

/// Adds a member without the copy that `json!` would make of it.
pub(super) fn with(mut object: Value, key: &str, member: Value) -> Value {
    object[key] = member;
    object
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OpenAiChat => "OpenAI Chat",
            Self::OpenAiResponses => "OpenAI Responses",
            Self::Anthropic => "Anthropic",
            Self::Gemini => "Gemini",
        })
    }
}
