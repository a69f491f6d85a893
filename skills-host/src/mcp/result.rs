//! A reply as the result of a tool.

use std::mem;

use rmcp::model::{
    CallToolResult, ContentBlock, EmbeddedResource, JsonObject, ProtocolVersion, ResourceContents,
    ResultType, Role, TextContent,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use skills_contract::json::from_checked;
use skills_core::{CallError, CallId, Reply, Version, codes};
use skills_schema::attachments::{Attachment, take_attachments};
use skills_schema::view::ResultForm;
use skills_schema::wording::over_result_limit;

use super::ask::{Interim, NoReply};
use super::call::{CountedReply, Request};
use super::catalog::Offer;
use crate::admission::capacity::Permit;
use crate::foreign;

/// A tool's result. Unlike rmcp's `CallToolResult`, it holds the output as the executor's text,
/// unparsed.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolResult {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) result_type: Option<ResultType>,
    content: Vec<ContentBlock>,
    #[serde(skip_serializing_if = "Option::is_none")]
    structured_content: Option<Box<RawValue>>,
    pub(super) is_error: bool,
    #[serde(rename = "_meta")]
    meta: Meta,
    /// Counts a large output until the transport has it.
    #[serde(skip)]
    pub(super) unread: Option<Permit>,
    /// What is sent in place of this result, which is then empty.
    #[serde(skip)]
    pub(super) interim: Option<Box<Interim>>,
}

#[derive(Default, Serialize)]
struct Meta {
    #[serde(rename = "skills/version", skip_serializing_if = "Option::is_none")]
    version: Option<Version>,
    #[serde(rename = "skills/call_id", skip_serializing_if = "Option::is_none")]
    call_id: Option<CallId>,
    #[serde(rename = "skills/answered_by", skip_serializing_if = "Option::is_none")]
    answered_by: Option<String>,
    #[serde(rename = "skills/replay_of", skip_serializing_if = "Option::is_none")]
    replay_of: Option<CallId>,
    #[serde(rename = "skills/error", skip_serializing_if = "Option::is_none")]
    error: Option<Value>,
    /// What a skill has set in its `Content`.
    #[serde(flatten)]
    own: JsonObject,
}

/// The JSON of a `Content`, or of another server's result.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Blocks<'a> {
    #[serde(borrow)]
    content: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    structured_content: Option<&'a RawValue>,
    #[serde(rename = "_meta")]
    meta: Option<JsonObject>,
}

impl ToolResult {
    /// The result for a reply. If `unread` is an error, that replaces the output.
    pub(super) fn of((reply, unread): CountedReply, offer: &Offer, request: &Request<'_>) -> Self {
        let (call_id, answered_by) = (reply.call_id(), reply.answered_by().map(String::from));
        let replay_of = reply.replay_of();
        let version = reply.version().unwrap_or(&offer.contract.version).clone();
        let forwarded = Self::forwarded(&reply, offer, request);
        let mut result = match (reply.into_result(), unread) {
            (Err(_), Ok(unread)) if forwarded.is_some() => {
                forwarded.unwrap_or_default().within_limit(unread, request)
            }
            (Ok(json), Ok(unread)) => {
                let result = forwarded.unwrap_or_else(|| match offer.contract.gives_content() {
                    true => Self::content(&json, request),
                    false => Self::output(json, call_id, offer, request),
                });
                result.within_limit(unread, request)
            }
            (Err(error), _) | (_, Err(error)) => Self::failure(&error).within_limit(None, request),
        };
        if replay_of.is_some() && !result.is_error {
            result.add_note(Reply::REPLAY_NOTE);
        }
        result.meta.replay_of = replay_of;
        result.meta.version = Some(version);
        (result.meta.call_id, result.meta.answered_by) = (Some(call_id), answered_by);
        result
    }

    pub(super) fn add_note(&mut self, note: &str) {
        self.content.push(ContentBlock::text(format!("({note})")));
    }

    /// The output as text, then its files, and the same as structured content.
    fn output(json: String, call_id: CallId, offer: &Offer, request: &Request<'_>) -> Self {
        let schema = &offer.contract.output_schema;
        let taken = offer.gives_blobs.then(|| take_attachments(&json, schema, |_| true));
        let (with_notes, files) = taken.unzip();
        let shown = with_notes.as_deref().unwrap_or(&json);
        let text = match shown.starts_with('"') {
            true => serde_json::from_str(shown).expect(IS_JSON),
            false => shown.to_owned(),
        };
        let mut content = vec![ContentBlock::text(text)];
        content.extend(files.into_iter().flatten().map(|file| block(file, call_id, request)));

        let Some(view) = offer.output_view() else { return Self { content, ..Self::default() } };
        let json = with_notes.filter(|_| offer.form == ResultForm::Compact).unwrap_or(json);
        Self::success(content, wrapped(json, view, request))
    }

    /// The result of another server's tool as that server gave it.
    fn forwarded(reply: &Reply, offer: &Offer, request: &Request<'_>) -> Option<Self> {
        let Blocks { content, structured_content, meta } =
            serde_json::from_str(reply.mcp_result()?).ok()?;
        let given = structured_content.map(RawValue::get);
        let structured = match (reply.json(), offer.output_view()) {
            (Some(exact), Some(view)) => {
                let json = given.filter(|_| offer.form == ResultForm::Compact).unwrap_or(exact);
                Some(wrapped(json.to_owned(), view, request))
            }
            _ => given.filter(|json| json.starts_with('{')).map(str::to_owned),
        };
        let mut result = Self::of_blocks(content, meta, request);
        result.structured_content = structured.map(one_line);
        (result.is_error, result.meta.error) = (!reply.is_ok(), reply.error().map(|it| json!(it)));
        Some(result)
    }

    /// The blocks of a `Content`, whose JSON is that of a result.
    fn content(json: &str, request: &Request<'_>) -> Self {
        let Ok(Blocks { content, meta, .. }) = serde_json::from_str(json) else {
            let message = "the skill ran, but its output is not content";
            return Self::failure(&CallError::new(codes::OUTPUT_SCHEMA_VIOLATION, message));
        };
        Self::of_blocks(content, meta, request)
    }

    fn of_blocks(
        blocks: Option<Vec<&RawValue>>,
        meta: Option<JsonObject>,
        request: &Request<'_>,
    ) -> Self {
        // A client would refuse the whole result for one block of a kind that it does not know.
        let read = |block: &RawValue| {
            let unknown = |_| ContentBlock::text("[a block that cannot be shown]");
            serde_json::from_str(block.get()).unwrap_or_else(unknown)
        };
        let mut content = Vec::from_iter(blocks.into_iter().flatten().map(read));
        content.iter_mut().for_each(|block| for_revision(block, &request.info.revision));
        let mut own = meta.unwrap_or_default();
        own.retain(|key, _| foreign::is_tools_own_meta(key));
        Self { content, meta: Meta { own, ..Meta::default() }, ..Self::default() }
    }

    fn within_limit(mut self, unread: Option<Permit>, request: &Request<'_>) -> Self {
        let limit = request.server.0.result_limit;
        if self.is_error {
            if cut_failure(&mut self.content, limit) {
                self.structured_content = None;
            }
            return Self { unread, ..self };
        }
        Self::past_limit(&self.content, limit).unwrap_or(Self { unread, ..self })
    }

    /// The error that replaces a result whose text is longer than `limit`, with its beginning.
    pub(super) fn past_limit(content: &[ContentBlock], limit: Option<usize>) -> Option<Self> {
        let limit = limit?;
        let message = over_result_limit(&all_text_for_model(content), limit)?;
        let failure =
            |message: &str| Self::failure(&CallError::new(codes::RESOURCE_EXHAUSTION, message));
        // `_meta` would otherwise repeat the first part, which follows the message's first line.
        Some(Self {
            meta: failure(message.lines().next().unwrap_or_default()).meta,
            ..failure(&message)
        })
    }

    pub(super) fn success(content: Vec<ContentBlock>, json: String) -> Self {
        Self { content, structured_content: Some(one_line(json)), ..Self::default() }
    }

    /// An error has no `structuredContent`, since clients would validate that against the output schema.
    pub(super) fn failure(error: &CallError) -> Self {
        Self {
            content: vec![ContentBlock::text(error.to_string())],
            is_error: true,
            meta: Meta { error: Some(json!(error)), ..Meta::default() },
            ..Self::default()
        }
    }
}

impl From<NoReply> for ToolResult {
    fn from(no_reply: NoReply) -> Self {
        match no_reply {
            NoReply::Refused(refusal) => Self::failure(&refusal),
            NoReply::Interim(interim) => Self { interim: Some(interim), ..Self::default() },
        }
    }
}

impl From<ToolResult> for CallToolResult {
    fn from(ours: ToolResult) -> Self {
        let mut result = Self::success(ours.content);
        result.structured_content =
            ours.structured_content.map(|json| from_checked::<Value>(json.get()).expect(IS_JSON));
        result.is_error = Some(ours.is_error);
        result.meta = serde_json::from_value(json!(ours.meta)).ok();
        result
    }
}

const IS_JSON: &str = "the executor has parsed it";

/// A skill's own raw JSON may have line breaks, which would end a message on stdio.
fn one_line(json: String) -> Box<RawValue> {
    let has_breaks = memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some();
    let json = if has_breaks { json.replace(['\n', '\r'], " ") } else { json };
    RawValue::from_string(json).expect(IS_JSON)
}

fn wrapped(json: String, view: &Value, request: &Request<'_>) -> String {
    if request.outputs().wraps(view) { format!(r#"{{"result":{json}}}"#) } else { json }
}

fn block(file: Attachment, call_id: CallId, request: &Request<'_>) -> ContentBlock {
    let has_audio = has_audio(&request.info.revision);
    let (uri, mime) = (format!("urn:skills:{call_id}:{}", file.number), file.media_type);
    let resource = |file: ResourceContents| ContentBlock::resource(file.with_mime_type(mime));
    match file.text {
        Some(text) => resource(ResourceContents::text(text, uri)),
        None if file.is_picture() => ContentBlock::image(file.base64, mime),
        None if has_audio && mime.starts_with("audio/") => ContentBlock::audio(file.base64, mime),
        None => resource(ResourceContents::blob(file.base64, uri)),
    }
}

fn text_for_model(block: &ContentBlock) -> Option<&str> {
    let (text, annotations) = match block {
        ContentBlock::Text(block) => (&block.text, &block.annotations),
        ContentBlock::Resource(EmbeddedResource {
            resource: ResourceContents::TextResourceContents { text, .. },
            annotations,
            ..
        }) => (text, annotations),
        _ => return None,
    };
    let audience = annotations.as_ref().and_then(|annotations| annotations.audience.as_ref());
    audience.is_none_or(|roles| roles.contains(&Role::Assistant)).then_some(text)
}

/// Cuts a failure's text for the model to `limit`, and tells whether it was longer. The middle
/// goes, since the end may warn that the call has run.
pub(super) fn cut_failure(content: &mut Vec<ContentBlock>, limit: Option<usize>) -> bool {
    let Some(limit) = limit else { return false };
    let text = all_text_for_model(content);
    if text.len() <= limit {
        return false;
    }
    let size = text.len();
    let first = &text[..text.floor_char_boundary(limit.div_ceil(2))];
    let last = &text[text.ceil_char_boundary(size - limit / 2)..];
    let cut = format!("{first}… (cut from {size} bytes to the limit of {limit}) …{last}");
    content.retain(|block| text_for_model(block).is_none());
    content.insert(0, ContentBlock::text(cut));
    true
}

fn all_text_for_model(content: &[ContentBlock]) -> String {
    Vec::from_iter(content.iter().filter_map(text_for_model)).join("\n")
}

fn has_audio(revision: &ProtocolVersion) -> bool {
    revision.as_str() >= ProtocolVersion::V_2025_03_26.as_str()
}

/// Replaces a kind of block that the client's revision lacks, and for which it would refuse all.
pub(super) fn for_revision(block: &mut ContentBlock, revision: &ProtocolVersion) {
    let has_links = revision.as_str() >= ProtocolVersion::V_2025_06_18.as_str();
    match block {
        ContentBlock::Audio(audio) if !has_audio(revision) => {
            let file = ResourceContents::blob(mem::take(&mut audio.data), "urn:skills:audio");
            let mut resource = EmbeddedResource::new(file.with_mime_type(&audio.mime_type));
            resource.annotations = audio.annotations.take();
            *block = ContentBlock::Resource(resource);
        }
        ContentBlock::ResourceLink(link) if !has_links => {
            let mut text = TextContent::new(format!("{}: {}", link.name, link.uri));
            text.annotations = link.annotations.take();
            *block = ContentBlock::Text(text);
        }
        _ => {}
    }
}
