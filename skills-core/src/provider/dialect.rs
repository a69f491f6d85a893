use std::fmt;

use serde_json::{Value, json};

use super::Tool;
use super::response::Request;
use crate::Reply;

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
    pub(super) fn is_openai(self) -> bool {
        matches!(self, Self::OpenAiChat | Self::OpenAiResponses)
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
        if *is_strict || self.is_openai() {
            definition["strict"] = json!(is_strict);
        }
        match self {
            Self::OpenAiChat => definition = json!({"type": "function", "function": definition}),
            Self::OpenAiResponses => definition["type"] = json!("function"),
            Self::Anthropic | Self::Gemini => {}
        }
        definition
    }

    /// The messages that answer the calls of one response.
    pub(super) fn results(self, requests: &[Request<'_>], replies: &[Reply]) -> Vec<Value> {
        let each = requests.iter().zip(replies).map(|(request, reply)| self.result(request, reply));
        let results: Vec<_> = each.collect();
        match self {
            Self::Anthropic if !results.is_empty() => {
                vec![message("user", "content", results.into())]
            }
            Self::Gemini if !results.is_empty() => vec![message("user", "parts", results.into())],
            _ => results,
        }
    }

    fn result(self, Request { id, name, .. }: &Request<'_>, reply: &Reply) -> Value {
        let error = || json!({"error": reply.error()});
        let text = || reply.json().map_or_else(|| error().to_string(), str::to_owned);
        match self {
            Self::OpenAiChat => json!({"role": "tool", "tool_call_id": id, "content": text()}),
            Self::OpenAiResponses => {
                json!({"type": "function_call_output", "call_id": id, "output": text()})
            }
            Self::Anthropic => json!({
                "type": "tool_result",
                "tool_use_id": id,
                "content": text(),
                "is_error": !reply.is_ok(),
            }),
            Self::Gemini => {
                let response = reply.data().map_or_else(error, |data| json!({"output": data}));
                let mut result = json!({"name": name, "response": response});
                if let Some(id) = id {
                    result["id"] = json!(id);
                }
                json!({"functionResponse": result})
            }
        }
    }
}

/// Unlike `json!`, it does not copy the content.
pub(super) fn message(role: &str, key: &str, content: Value) -> Value {
    Value::from_iter([("role", role.into()), (key, content)])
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
