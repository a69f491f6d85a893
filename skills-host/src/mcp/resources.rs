//! Reads resources, gets prompts and completes their arguments. Each is a skill behind the scenes.

use std::sync::Arc;

use base64_simd::STANDARD;
use bytes::Bytes;
use rmcp::ErrorData;
use rmcp::model::{
    ArgumentInfo, CompleteResult, CompletionInfo, GetPromptResult, JsonObject, PromptMessage,
    ReadResourceResult, ResourceContents, Role,
};
use serde_json::{Value, json};
use skills_contract::schema::Place;
use skills_core::{CallError, codes};
use skills_schema::sniff::Head;
use skills_schema::text_arguments;

use super::ask::{Interim, NoReply};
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
    ) -> Result<ReadResourceResult, Interim> {
        let json = self.output(offer, variables).await?.map_err(|error| {
            let data = Some(json!({"uri": uri, "skills/error": error}));
            match is_clients_mistake(&error, offer) {
                true => ErrorData::resource_not_found(error.to_string(), data),
                false => ErrorData::internal_error(error.to_string(), data),
            }
        });
        let json = json.map_err(Err)?;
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
        Ok(ReadResourceResult::new(vec![contents.with_mime_type(media_type)]))
    }

    pub(super) async fn get_prompt(
        &self,
        offer: &Offer,
        arguments: JsonObject,
    ) -> Result<GetPromptResult, Interim> {
        // The protocol has only strings, but some clients send a number as a number.
        let as_text = |(name, value)| match value {
            Value::Null => None,
            Value::String(text) => Some((name, text)),
            other => Some((name, other.to_string())),
        };
        let arguments = arguments.into_iter().filter_map(as_text).collect();
        let json = self.output(offer, arguments).await?.map_err(|error| {
            let data = Some(json!({"skills/error": error}));
            match is_clients_mistake(&error, offer) {
                true => ErrorData::invalid_params(error.to_string(), data),
                false => ErrorData::internal_error(error.to_string(), data),
            }
        });
        let json = json.map_err(Err)?;
        let mut messages: Vec<PromptMessage> = match serde_json::from_str::<String>(&json) {
            Ok(text) => vec![PromptMessage::new_text(Role::User, text)],
            Err(_) => serde_json::from_str(&json)
                .map_err(|_| Err(ErrorData::internal_error("the prompt gave no messages", None)))?,
        };
        for message in &mut messages {
            for_revision(&mut message.content, &self.info.revision);
        }
        Ok(GetPromptResult::new(messages))
    }

    /// Calls the skill with arguments that are text.
    async fn output(
        &self,
        offer: &Offer,
        arguments: Vec<(String, String)>,
    ) -> Result<Result<String, CallError>, Interim> {
        let input = text_arguments::to_json(&offer.contract.input_schema, arguments);
        let admitted = self.admit(input.len()).await;
        match self.call(offer, input.as_bytes(), &admitted).await {
            Ok((reply, Ok(unread))) => {
                self.hold_until_sent(unread);
                Ok(reply.into_result())
            }
            Ok((_, Err(refusal))) | Err(NoReply::Refused(refusal)) => Ok(Err(refusal)),
            Err(NoReply::Interim(interim)) => Err(interim),
        }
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

/// Whether another request could have been answered: the error is no fault, and no temporary refusal.
fn is_clients_mistake(error: &CallError, offer: &Offer) -> bool {
    match offer.contract.error_code(error.code()) {
        Some(declared) => !declared.fault && !declared.retryable,
        None => [codes::INVALID_INPUT, codes::FORBIDDEN].contains(&error.code()),
    }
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
