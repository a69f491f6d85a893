//! Reads a tool's result as a skill's output or error.

use std::borrow::Cow;

use rmcp::model::ErrorCode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use skills_core::extend::WireError;
use skills_core::extend::remote::RemoteResponse;
use skills_core::{CallError, Contract, Failed, codes};
use skills_schema::attachments::restore_attachments;

use super::connection::Answer;
use crate::foreign;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult<'a> {
    #[serde(borrow)]
    result_type: Option<Cow<'a, str>>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    structured_content: Option<&'a RawValue>,
    is_error: Option<bool>,
    #[serde(borrow, rename = "_meta")]
    meta: Option<&'a RawValue>,
}

/// A `Content`, with what a tool gives beside it although it has no output schema.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Content<'a> {
    content: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    structured_content: Option<&'a RawValue>,
    #[serde(rename = "_meta", skip_serializing_if = "Map::is_empty")]
    meta: Map<String, Value>,
}

pub(crate) fn read(answer: Answer, contract: &Contract) -> RemoteResponse {
    let text = match answer {
        Answer::Result(text) => text,
        Answer::NotSent(cause) => return RemoteResponse::NotSent(cause),
        Answer::TooLarge => return RemoteResponse::Forbidden(Answer::TOO_LARGE.to_owned()),
        Answer::Lost(cause) => return RemoteResponse::Lost(cause),
        // Servers also give this code after a tool has run, so it must not read as a refusal.
        Answer::Error(it) if it.code == ErrorCode::INVALID_PARAMS => {
            return RemoteResponse::Error(error(Failed::CODE, it.message));
        }
        Answer::Error(it) => return RemoteResponse::Error(error(codes::UNKNOWN_ERROR, it.message)),
    };
    let result = match serde_json::from_str::<ToolResult<'_>>(&text) {
        Ok(result) if result.result_type.as_ref().is_none_or(|it| it == "complete") => result,
        Ok(_) => {
            let message = "the tool asks for input or has become a task, which is not passed on";
            return RemoteResponse::Error(error(codes::UNKNOWN_ERROR, message));
        }
        Err(mistake) => {
            let message = format!("the server's answer is no tool result: {mistake}");
            return RemoteResponse::Error(error(codes::OUTPUT_SCHEMA_VIOLATION, message));
        }
    };
    let outcome = match result.is_error {
        Some(true) => match result.coded_error(contract) {
            // A gateway of ours says so when the server behind it may have run the call.
            Some(it)
                if it.code() == codes::UNAVAILABLE && !CallError::from(it.clone()).retryable() =>
            {
                return RemoteResponse::Lost(result.text());
            }
            Some(coded) => Err(Box::new(coded)),
            None => Err(error(Failed::CODE, result.text())),
        },
        _ => Ok(result.output(contract).into_bytes()),
    };
    RemoteResponse::FromMcp(outcome, text)
}

fn error(code: &'static str, message: impl Into<String>) -> Box<WireError> {
    Box::new((&CallError::new(code, message)).into())
}

impl ToolResult<'_> {
    fn output(&self, contract: &Contract) -> String {
        if contract.gives_content() {
            let content =
                self.content.unwrap_or_else(|| serde_json::from_str("[]").expect("it is JSON"));
            let (structured_content, mut meta) = (self.structured_content, self.meta());
            meta.retain(|key, _| foreign::is_tools_own_meta(key));
            let content = Content { content, structured_content, meta };
            return serde_json::to_string(&content).expect("it has only string keys");
        }
        let output = self.structured_content.map_or("null", RawValue::get);
        let restored = restore_attachments(output, &contract.output_schema, || self.blocks());
        restored.unwrap_or_else(|| output.to_owned())
    }

    /// The error of a server of ours, if the contract knows its code.
    fn coded_error(&self, contract: &Contract) -> Option<WireError> {
        let error = WireError::deserialize(self.meta().get("skills/error")?).ok()?;
        let code = error.code();
        (codes::RESERVED.contains(&code) || contract.error_code(code).is_some()).then_some(error)
    }

    fn text(&self) -> String {
        let blocks = self.blocks();
        let texts = Vec::from_iter(blocks.iter().filter_map(|block| block["text"].as_str()));
        if texts.is_empty() { "the tool has failed".to_owned() } else { texts.join("\n") }
    }

    fn blocks(&self) -> Vec<Value> {
        self.content.and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default()
    }

    fn meta(&self) -> Map<String, Value> {
        self.meta.and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default()
    }
}
