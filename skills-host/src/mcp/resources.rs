//! Reads resources, gets prompts and completes their arguments. Each is a skill behind the scenes.

use std::sync::Arc;

use base64_simd::STANDARD;
use bytes::Bytes;
use rmcp::ErrorData;
use rmcp::model::{
    ArgumentInfo, CompleteResult, CompletionInfo, ErrorCode, GetPromptResponse, GetPromptResult,
    JsonObject, PromptMessage, ReadResourceResponse, ReadResourceResult, ResourceContents, Role,
};
use serde_json::{Value, json};
use skills_contract::schema::Place;
use skills_core::{CallError, codes};
use skills_schema::sniff::Head;
use skills_schema::text_arguments;

use super::ask::NoReply;
use super::call::{AdmittedCall, Request};
use super::catalog::Offer;
use super::handler::from_http;
use super::result::for_revision;
use crate::mcp_tools::resource_mime;

const MOST_COMPLETIONS: usize = 100;

impl Request<'_> {
    pub(super) async fn read_resource(
        &self,
        offer: &Offer,
        uri: &str,
        variables: Vec<(String, String)>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let json = match self.output(offer, variables).await {
            Ok(json) => json,
            Err(NoReply::Refused(error)) => {
                let data = json!({"uri": uri, "skills/error": error});
                return Err(protocol_error(&error, offer, ErrorCode::RESOURCE_NOT_FOUND, data));
            }
            Err(NoReply::Interim(interim)) => return interim.into_response(),
        };
        let schema = Place::root(&offer.contract.output_schema);
        let text = (schema.types() == ["string"]).then(|| serde_json::from_str(&json).ok());
        let contents = match text.flatten() {
            Some::<String>(base64) if schema.is_blob() => ResourceContents::blob(base64, uri),
            text => ResourceContents::text(text.unwrap_or(json), uri),
        };
        let media_type = match (resource_mime(&offer.contract), &contents) {
            (None, ResourceContents::BlobResourceContents { blob, .. }) => {
                Head::of(&STANDARD.decode_to_vec(blob).unwrap_or_default()).media_type
            }
            (known, _) => known.unwrap_or_default(),
        };
        Ok(ReadResourceResult::new(vec![contents.with_mime_type(media_type)]).into())
    }

    pub(super) async fn get_prompt(
        &self,
        offer: &Offer,
        arguments: JsonObject,
    ) -> Result<GetPromptResponse, ErrorData> {
        // The protocol has only strings, but some clients send a number as a number.
        let as_text = |(name, value)| match value {
            Value::Null => None,
            Value::String(text) => Some((name, text)),
            other => Some((name, other.to_string())),
        };
        let arguments = arguments.into_iter().filter_map(as_text).collect();
        let json = match self.output(offer, arguments).await {
            Ok(json) => json,
            Err(NoReply::Refused(error)) => {
                let data = json!({"skills/error": error});
                return Err(protocol_error(&error, offer, ErrorCode::INVALID_PARAMS, data));
            }
            Err(NoReply::Interim(interim)) => return interim.into_response(),
        };
        let mut messages: Vec<PromptMessage> = match serde_json::from_str::<String>(&json) {
            Ok(text) => vec![PromptMessage::new_text(Role::User, text)],
            Err(_) => serde_json::from_str(&json)
                .map_err(|_| ErrorData::internal_error("the prompt gave no messages", None))?,
        };
        for message in &mut messages {
            for_revision(&mut message.content, &self.info.revision);
        }
        Ok(GetPromptResult::new(messages).into())
    }

    /// Calls the skill with arguments that are text.
    async fn output(
        &self,
        offer: &Offer,
        arguments: Vec<(String, String)>,
    ) -> Result<String, NoReply> {
        let input = text_arguments::to_json(&offer.contract.input_schema, arguments);
        let admitted = self.admit(input.len()).await;
        let (reply, unread) = self.call(offer, input.as_bytes(), &admitted).await?;
        self.hold_until_sent(unread.map_err(NoReply::Refused)?);
        reply.into_result().map_err(NoReply::Refused)
    }

    /// Our transports add to the request what they add to a call of a tool: on stdio its permit,
    /// and over HTTP its place in a session.
    async fn admit(&self, bytes: usize) -> Arc<AdmittedCall> {
        if let Some(admitted) = self.rmcp.and_then(|context| context.extensions.get()) {
            return Arc::clone(admitted);
        }
        let permit = self.server.admit(self.grant, bytes, true, self.info).await;
        let detached = self.rmcp.and_then(from_http).cloned();
        Arc::new(AdmittedCall { arguments: Bytes::new(), permit, pacing: None, detached })
    }
}

/// The error has the code `if_mistake` if another request could have been answered: it is no fault,
/// and no temporary refusal.
fn protocol_error(
    error: &CallError,
    offer: &Offer,
    if_mistake: ErrorCode,
    data: Value,
) -> ErrorData {
    let is_mistake = match offer.contract.error_code(error.code()) {
        Some(declared) => !declared.fault && !declared.retryable,
        None => [codes::INVALID_INPUT, codes::FORBIDDEN].contains(&error.code()),
    };
    let code = if is_mistake { if_mistake } else { ErrorCode::INTERNAL_ERROR };
    ErrorData::new(code, error.to_string(), Some(data))
}

/// The values of an enum that begin with what the user has typed.
pub(super) fn complete(offer: &Offer, typed: &ArgumentInfo) -> CompleteResult {
    let mut values = text_arguments::choices(&offer.contract.input_schema, &typed.name);
    let start = typed.value.to_lowercase();
    values.retain(|value| value.to_lowercase().starts_with(&start));
    let total = values.len();
    values.truncate(MOST_COMPLETIONS);
    let found =
        CompletionInfo::with_pagination(values, Some(total as u32), total > MOST_COMPLETIONS);
    CompleteResult::new(found.expect("there are no more than the protocol allows"))
}
