//! Repairs a model's own messages, which a provider refuses if they are empty or malformed.

use std::mem;

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::Dialect;
use super::arguments::Arguments;
use super::response::Request;
use crate::Reply;

/// Moves the id and the arguments of each request into its call, with `{}` for arguments that are
/// no object. Those that can stay text are returned, and the call has their index.
pub(super) fn calls(
    dialect: Dialect,
    said: &mut [Value],
    requests: &mut [Request<'_>],
    replies: &[Reply],
) -> Vec<Box<RawValue>> {
    let (mut kept, wants_text) = (Vec::new(), dialect.has_text_arguments());
    for (request, reply) in requests.iter_mut().zip(replies) {
        let place = request.place;
        let (call, id_key) = match dialect {
            Dialect::OpenAiChat => (&mut said[0]["tool_calls"][place], "id"),
            Dialect::OpenAiResponses => (&mut said[place], "call_id"),
            Dialect::Anthropic => (&mut said[0]["content"][place], "id"),
            Dialect::Gemini => (&mut said[0]["parts"][place]["functionCall"], "id"),
        };
        if let Some(id) = request.id.take().filter(|id| call[id_key] != *id) {
            call[id_key] = id.into();
        }
        let arguments = match dialect {
            Dialect::OpenAiChat if !call.get("function").is_some_and(Value::is_object) => continue,
            Dialect::OpenAiChat => &mut call["function"]["arguments"],
            Dialect::OpenAiResponses => &mut call["arguments"],
            Dialect::Anthropic => &mut call["input"],
            Dialect::Gemini => &mut call["args"],
        };
        let sent = mem::replace(&mut request.arguments, Arguments::Text(String::new()));
        // The executor has already parsed the arguments of a call that succeeded.
        let is_object = reply.is_ok() && sent.as_str().starts_with('{');
        *arguments = match sent {
            Arguments::Json(raw) if is_object && !wants_text => {
                kept.push(raw.to_owned());
                json!(kept.len() - 1)
            }
            Arguments::Text(text)
                if wants_text
                    && (is_object || serde_json::from_str::<Map<_, _>>(&text).is_ok()) =>
            {
                text.into()
            }
            other => match other.into_value() {
                Some(object @ Value::Object(_)) => object,
                other => match other.as_ref().and_then(encoded_object) {
                    Some(object) if wants_text => object.to_string().into(),
                    object => object.unwrap_or_else(|| dialect.no_arguments()),
                },
            },
        };
    }
    kept
}

/// An object that was written as JSON text once or twice, which a lenient call takes.
fn encoded_object(arguments: &Value) -> Option<Value> {
    let decode = |text: &Value| serde_json::from_str::<Value>(text.as_str()?).ok();
    std::iter::successors(decode(arguments), decode).take(2).find(Value::is_object)
}

/// Removes empty texts and lists, and then the messages if nothing is left in them.
pub(super) fn drop_empty(dialect: Dialect, said: &mut Vec<Value>) {
    let is_blank = |text: &Value| text.as_str().is_some_and(|text| text.trim().is_empty());
    let is_empty = |content: &Value| match content {
        Value::Array(parts) => parts.iter().all(|part| is_blank(&part["text"])),
        _ => content.is_null() || is_blank(content),
    };
    let Some(first) = said.first_mut() else { return };
    let says_nothing = match dialect {
        Dialect::OpenAiChat => {
            if let Some(message) = first.as_object_mut() {
                message.retain(|key, calls| key != "tool_calls" || !is_empty(calls));
            }
            ["content", "tool_calls", "refusal", "audio"].iter().all(|key| is_empty(&first[key]))
        }
        Dialect::OpenAiResponses => {
            // Reasoning is refused without the item that followed it, so the two go together.
            let mut is_followed = false;
            said.reverse();
            said.retain(|item| {
                if item["type"] != "reasoning" {
                    is_followed = item["type"] != "message" || !is_empty(&item["content"]);
                }
                is_followed
            });
            return said.reverse();
        }
        Dialect::Anthropic | Dialect::Gemini => {
            let key = if dialect == Dialect::Gemini { "parts" } else { "content" };
            first[key].as_array_mut().is_none_or(|parts| {
                parts.retain(|part| {
                    !is_blank(&part["text"]) || part.get("thoughtSignature").is_some()
                });
                // Anthropic refuses a message that ends with thinking.
                let is_thinking = |part: &mut Value| {
                    part["type"] == "thinking" || part["type"] == "redacted_thinking"
                };
                while parts.pop_if(is_thinking).is_some() {}
                parts.is_empty()
            })
        }
    };
    if says_nothing {
        said.clear();
    }
}
