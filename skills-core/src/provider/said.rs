//! Makes a model's own messages fit to be sent back. A provider refuses a request in which they
//! are empty, or in which a call has no id or has arguments that are no JSON object.

use serde_json::{Map, Value, json};

use super::Dialect;
use super::response::Request;
use crate::Reply;

/// Writes the id of each request into its call, and `{}` for arguments that are no object.
pub(super) fn mend_calls(
    dialect: Dialect,
    said: &mut [Value],
    requests: &[Request<'_>],
    replies: &[Reply],
) {
    for (request, reply) in requests.iter().zip(replies) {
        let place = request.place;
        let (call, id_key) = match dialect {
            Dialect::OpenAiChat => (&mut said[0]["tool_calls"][place], "id"),
            Dialect::OpenAiResponses => (&mut said[place], "call_id"),
            Dialect::Anthropic => (&mut said[0]["content"][place], "id"),
            Dialect::Gemini => (&mut said[0]["parts"][place]["functionCall"], "id"),
        };
        if let Some(id) = &request.id {
            call[id_key] = json!(id);
        }
        let (arguments, empty) = match dialect {
            Dialect::OpenAiChat if call.get("function").is_none() => continue,
            Dialect::OpenAiChat => (&mut call["function"]["arguments"], json!("{}")),
            Dialect::OpenAiResponses => (&mut call["arguments"], json!("{}")),
            Dialect::Anthropic => (&mut call["input"], json!({})),
            Dialect::Gemini => (&mut call["args"], json!({})),
        };
        let is_object = |text: &str| {
            // The executor has already parsed the arguments of a call that succeeded.
            reply.is_ok() && text.starts_with('{')
                || serde_json::from_str::<Map<_, _>>(text).is_ok()
        };
        if !arguments.is_object()
            && !(empty.is_string() && arguments.as_str().is_some_and(is_object))
        {
            *arguments = empty;
        }
    }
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
        // Reasoning is refused without the item that followed it, so the two go together.
        Dialect::OpenAiResponses => said.iter().all(|item| {
            item["type"] == "reasoning" || item["type"] == "message" && is_empty(&item["content"])
        }),
        Dialect::Anthropic | Dialect::Gemini => {
            let key = if dialect == Dialect::Gemini { "parts" } else { "content" };
            first[key].as_array_mut().is_none_or(|parts| {
                parts.retain(|part| {
                    !is_blank(&part["text"]) || part.get("thoughtSignature").is_some()
                });
                parts.is_empty()
            })
        }
    };
    if says_nothing {
        said.clear();
    }
}
