//! Writes the results of a response's tool calls in its dialect.

use std::cell::Cell;

use serde_json::{Value, json};
use skills_contract::json::from_checked;
use skills_schema::attachments::Attachment;
use skills_schema::results::{OutputForm, whole_text};

use super::dialect::{message, with};
use super::response::Request;
use super::{Dialect, Tool, Toolset};
use crate::{CallError, Reply};

const PDF: &str = "application/pdf";
/// The Base64 of one turn's files. Gemini refuses a larger request.
const MOST_ATTACHED: usize = 20_000_000;

/// The messages that answer the calls of one response.
pub(super) fn write(tools: &Toolset, requests: &[Request<'_>], replies: &[Reply]) -> Vec<Value> {
    let (mut results, mut following) = (Vec::new(), Vec::new());
    let room = Cell::new(MOST_ATTACHED);
    for (request, reply) in requests.iter().zip(replies) {
        let form = tools.get(&request.name).map_or(&OutputForm::Plain, Tool::output_form);
        let shown = present(tools, form, reply, &room);
        let is_ok = shown.is_ok();
        let (mut text, files) = shown.unwrap_or_else(|error| (error, Vec::new()));
        let is_replay = reply.is_ok() && reply.replay_of().is_some();
        if is_replay && tools.dialect != Dialect::Gemini {
            text += &format!("\n({})", Reply::REPLAY_NOTE);
        }
        let Request { id, name, .. } = request;
        results.push(match tools.dialect {
            Dialect::OpenAiChat => {
                // A tool's message takes only text, so other files follow in one of the user's.
                let (texts, media) = files.into_iter().partition(|file| file.text.is_some());
                following.extend(labelled(request, media));
                let content = content(text, texts, "text", chat_part);
                with(json!({"role": "tool", "tool_call_id": id}), "content", content)
            }
            Dialect::OpenAiResponses => {
                let output = content(text, files, "input_text", responses_part);
                with(json!({"type": "function_call_output", "call_id": id}), "output", output)
            }
            Dialect::Anthropic => with(
                json!({"type": "tool_result", "tool_use_id": id, "is_error": !is_ok}),
                "content",
                content(text, files, "text", anthropic_part),
            ),
            Dialect::Gemini => {
                let data = match form {
                    OutputForm::Content if is_ok => text.into(),
                    _ => from_checked(&text).expect("a result is JSON"),
                };
                let mut response = if is_ok { with(json!({}), "output", data) } else { data };
                if is_replay {
                    response["note"] = Reply::REPLAY_NOTE.into();
                }
                // Not every model takes parts, and a text needs none.
                let (texts, files): (Vec<_>, Vec<_>) =
                    files.into_iter().partition(|file| file.text.is_some());
                for file in texts {
                    response["attachments"][file.number.to_string()] = file.text.into();
                }
                let mut result = with(json!({"name": name}), "response", response);
                if let Some(id) = id {
                    result["id"] = json!(id);
                }
                if !files.is_empty() {
                    result["parts"] = files.into_iter().map(gemini_part).collect();
                }
                with(json!({}), "functionResponse", result)
            }
        });
    }
    match tools.dialect {
        _ if results.is_empty() => {}
        Dialect::Anthropic => results = vec![message("user", "content", results.into())],
        Dialect::Gemini => results = vec![message("user", "parts", results.into())],
        _ if following.is_empty() => {}
        _ => results.push(message("user", "content", following.into())),
    }
    results
}

/// The text and the files of a result, or the text of its error.
fn present(
    tools: &Toolset,
    form: &OutputForm,
    reply: &Reply,
    room: &Cell<usize>,
) -> Result<(String, Vec<Attachment>), String> {
    let failure = |error: Option<&CallError>| json!({"error": error}).to_string();
    let output = reply.json().ok_or_else(|| failure(reply.error()))?;
    let left = room.clone();
    let (text, files) = form.present(output, |file| can_attach(tools, file, &left));
    tools.check_result(&whole_text(&text, &files)).map_err(|error| failure(Some(&error)))?;
    room.set(left.get());
    Ok((text, files))
}

/// A file that the provider does not take would make it refuse the request.
fn can_attach(tools: &Toolset, file: &Attachment, room: &Cell<usize>) -> bool {
    let is_media = file.is_picture_for(tools.dialect.provider()) || file.media_type == PDF;
    let is_taken = file.text.is_some() || is_media && tools.sends_media();
    let left = room.get().checked_sub(file.base64.len()).filter(|_| is_taken);
    left.inspect(|&left| room.set(left)).is_some()
}

/// Plain text where there is no file, which every server takes.
fn content(
    text: String,
    files: Vec<Attachment>,
    kind: &str,
    part: fn(Attachment) -> Value,
) -> Value {
    if files.is_empty() {
        return text.into();
    }
    let text_part = |text: String| with(json!({"type": kind}), "text", text.into());
    let parts = files.into_iter().map(|file| match file.text {
        Some(text) => text_part(format!("Attachment {}:\n{text}", file.number)),
        None => part(file),
    });
    std::iter::once(text_part(text)).chain(parts).collect()
}

fn labelled(request: &Request<'_>, files: Vec<Attachment>) -> impl Iterator<Item = Value> {
    files.into_iter().flat_map(|file| {
        let (number, call) = (file.number, request.id.as_deref().unwrap_or_default());
        let label = format!("Attachment {number} of the result of the tool call {call}:");
        [json!({"type": "text", "text": label}), chat_part(file)]
    })
}

fn chat_part(file: Attachment) -> Value {
    match file.media_type {
        PDF => json!({"type": "file", "file": {"filename": name(&file), "file_data": url(&file)}}),
        _ => json!({"type": "image_url", "image_url": {"url": url(&file)}}),
    }
}

fn responses_part(file: Attachment) -> Value {
    match file.media_type {
        PDF => json!({"type": "input_file", "filename": name(&file), "file_data": url(&file)}),
        _ => json!({"type": "input_image", "image_url": url(&file)}),
    }
}

fn anthropic_part(Attachment { media_type, base64, .. }: Attachment) -> Value {
    let source = with(json!({"type": "base64", "media_type": media_type}), "data", base64.into());
    with(json!({"type": if media_type == PDF { "document" } else { "image" }}), "source", source)
}

fn gemini_part(file: Attachment) -> Value {
    let data = with(json!({"mimeType": file.media_type}), "data", file.base64.into());
    with(json!({}), "inlineData", data)
}

fn name(pdf: &Attachment) -> String {
    format!("attachment-{}.pdf", pdf.number)
}

fn url(file: &Attachment) -> String {
    format!("data:{};base64,{}", file.media_type, file.base64)
}
