//! Repairs a model's own messages, which a provider refuses if they are empty or malformed.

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
        if arguments.is_object() || empty.is_string() && arguments.as_str().is_some_and(is_object) {
            continue;
        }
        *arguments = match encoded_object(arguments) {
            Some(object) if empty.is_string() => object.to_string().into(),
            object => object.unwrap_or(empty),
        };
    }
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
