//! A reply as the result of a tool.

use rmcp::model::{CallToolResult, ContentBlock, MetaObject, ProtocolVersion, ResourceContents};
use serde_json::{Value, json};
use skills_core::export::Place;
use skills_core::{CallError, CallId, Reply};

use super::call::Request;
use super::catalog::Offer;
use crate::mcp_tools::VERSION;

const CALL_ID: &str = "skills/call_id";
const ANSWERED_BY: &str = "skills/answered_by";
const ERROR: &str = "skills/error";

pub(super) fn of(reply: Reply, offer: &Offer, request: &Request<'_>) -> CallToolResult {
    let call_id = reply.call_id();
    let answered_by = reply.answered_by().map(Value::from);
    let mut result = match reply.into_result() {
        Ok(json) => success(json, call_id, offer, request),
        Err(error) => failure(&error),
    };
    let meta = &mut result.meta.get_or_insert_default().0;
    meta.insert(VERSION.to_owned(), offer.contract.version.to_string().into());
    meta.insert(CALL_ID.to_owned(), call_id.to_string().into());
    meta.extend(answered_by.map(|fallback| (ANSWERED_BY.to_owned(), fallback)));
    result
}

/// Nothing goes in `structuredContent`, which clients hold to the output schema even here.
pub(super) fn failure(error: &CallError) -> CallToolResult {
    let mut result = CallToolResult::error(vec![ContentBlock::text(error.to_string())]);
    result.meta = Some(MetaObject([(ERROR.to_owned(), json!(error))].into_iter().collect()));
    result
}

fn success(json: String, call_id: CallId, offer: &Offer, request: &Request<'_>) -> CallToolResult {
    let output: Value =
        skills_core::analysis::parse_checked(&json).expect("the executor has parsed it");
    let mut files = Files {
        call_id,
        has_audio: request.revision.as_str() >= ProtocolVersion::V_2025_03_26.as_str(),
        blocks: Vec::new(),
    };
    let without_files = offer.gives_blobs.then(|| {
        let mut output = output.clone();
        files.take_from(&mut output, &Place::root(&offer.contract.output_schema));
        output
    });
    let text = match (without_files.as_ref().unwrap_or(&output), files.blocks.is_empty()) {
        (Value::String(text), _) => text.clone(),
        (_, true) => json,
        (shortened, false) => shortened.to_string(),
    };
    files.blocks.insert(0, ContentBlock::text(text));
    let mut result = CallToolResult::success(files.blocks);
    result.structured_content = Some(match offer.is_wrapped(request.outputs()) {
        true => Value::Object([("result".to_owned(), output)].into_iter().collect()),
        false => output,
    });
    result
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
                    let (mime, size) = (skills_core::routing::media_type(&bytes), bytes.len());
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
