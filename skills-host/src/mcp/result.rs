//! A reply as the result of a tool.

use rmcp::model::{CallToolResult, ContentBlock, ProtocolVersion, ResourceContents, ResultType};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use skills_core::__host::analysis::{Place, parse_checked};
use skills_core::{CallError, CallId, Reply, Version};

use super::call::Request;
use super::catalog::Offer;

/// Unlike rmcp's `CallToolResult`, it holds the output as the text that the executor gave.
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
}

#[derive(Default, Serialize)]
struct Meta {
    #[serde(rename = "skills/version", skip_serializing_if = "Option::is_none")]
    version: Option<Version>,
    #[serde(rename = "skills/call_id", skip_serializing_if = "Option::is_none")]
    call_id: Option<CallId>,
    #[serde(rename = "skills/answered_by", skip_serializing_if = "Option::is_none")]
    answered_by: Option<String>,
    #[serde(rename = "skills/error", skip_serializing_if = "Option::is_none")]
    error: Option<Value>,
}

impl ToolResult {
    pub(super) fn of(reply: Reply, offer: &Offer, request: &Request<'_>) -> Self {
        let (call_id, answered_by) = (reply.call_id(), reply.answered_by().map(String::from));
        let mut result = match reply.into_result() {
            Ok(json) => {
                let content = content(&json, call_id, offer, request);
                let is_wrapped = offer.is_wrapped(request.outputs());
                Self::success(
                    content,
                    if is_wrapped { format!(r#"{{"result":{json}}}"#) } else { json },
                )
            }
            Err(error) => Self::failure(&error),
        };
        result.meta.version = Some(offer.contract.version.clone());
        (result.meta.call_id, result.meta.answered_by) = (Some(call_id), answered_by);
        result
    }

    pub(super) fn success(content: Vec<ContentBlock>, json: String) -> Self {
        // A skill's own raw JSON may have line breaks, which would end a message on stdio.
        let has_breaks = memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some();
        let json = if has_breaks { json.replace(['\n', '\r'], " ") } else { json };
        Self {
            content,
            structured_content: Some(RawValue::from_string(json).expect(IS_JSON)),
            ..Self::default()
        }
    }

    /// Nothing goes in `structuredContent`, which clients hold to the output schema even here.
    pub(super) fn failure(error: &CallError) -> Self {
        Self {
            content: vec![ContentBlock::text(error.to_string())],
            is_error: true,
            meta: Meta { error: Some(json!(error)), ..Meta::default() },
            ..Self::default()
        }
    }
}

impl From<ToolResult> for CallToolResult {
    fn from(ours: ToolResult) -> Self {
        let mut result = Self::success(ours.content);
        result.structured_content =
            ours.structured_content.map(|json| parse_checked(json.get()).expect(IS_JSON));
        result.is_error = Some(ours.is_error);
        result.meta = serde_json::from_value(json!(ours.meta)).ok();
        result
    }
}

const IS_JSON: &str = "the executor has parsed it";

/// The output as text, and then its files.
fn content(json: &str, call_id: CallId, offer: &Offer, request: &Request<'_>) -> Vec<ContentBlock> {
    if !offer.gives_blobs && !json.starts_with('"') {
        return vec![ContentBlock::text(json)];
    }
    let has_audio = request.revision.as_str() >= ProtocolVersion::V_2025_03_26.as_str();
    let mut files = Files { call_id, has_audio, blocks: Vec::new() };
    let mut output = parse_checked(json).expect(IS_JSON);
    files.take_from(&mut output, &Place::root(&offer.contract.output_schema));
    let text = match output {
        Value::String(text) => text,
        _ if files.blocks.is_empty() => json.to_owned(),
        shortened => shortened.to_string(),
    };
    files.blocks.insert(0, ContentBlock::text(text));
    files.blocks
}

/// The blobs of an output, as content. In the text, Base64 would only fill a model's context.
struct Files {
    call_id: CallId,
    has_audio: bool,
    blocks: Vec<ContentBlock>,
}

impl Files {
    fn take_from(&mut self, value: &mut Value, place: &Place<'_>) {
        match value {
            Value::String(base64) if place.is_blob() => {
                if let Ok(bytes) = base64_simd::STANDARD.decode_to_vec(&*base64) {
                    let (mime, size) = (skills_core::__host::media_type(&bytes), bytes.len());
                    let note =
                        format!("[attachment {}: {mime}, {size} bytes]", self.blocks.len() + 1);
                    self.add(std::mem::replace(base64, note), bytes, mime);
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.take_from(item, &place.child(&index.to_string()));
                }
            }
            Value::Object(members) => {
                members
                    .iter_mut()
                    .for_each(|(key, member)| self.take_from(member, &place.child(key)));
            }
            _ => {}
        }
    }

    fn add(&mut self, base64: String, bytes: Vec<u8>, mime: &str) {
        let uri = format!("urn:skills:{}:{}", self.call_id, self.blocks.len() + 1);
        let resource =
            |contents: ResourceContents| ContentBlock::resource(contents.with_mime_type(mime));
        let is_text = mime.starts_with("text/") || mime == "application/json";
        self.blocks.push(match String::from_utf8(bytes) {
            _ if mime.starts_with("image/") => ContentBlock::image(base64, mime),
            _ if mime.starts_with("audio/") && self.has_audio => ContentBlock::audio(base64, mime),
            Ok(text) if is_text => resource(ResourceContents::text(text, uri)),
            _ => resource(ResourceContents::blob(base64, uri)),
        });
    }
}
