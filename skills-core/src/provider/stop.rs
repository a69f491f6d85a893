//! Why a model stopped writing.

use serde_json::Value;

/// Why a model stopped writing, as its provider tells it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// It ended its answer, or waits for the results of its calls.
    Finished,
    /// The provider paused a long turn. Send the conversation again, and the model goes on.
    Paused,
    /// It reached a limit, such as on tokens. A call that it was still writing is not run.
    CutOff,
    /// The model refused, or the provider filtered or rejected what it wrote. No call is run.
    #[non_exhaustive]
    Refused {
        /// The provider's own word, such as `refusal`, `content_filter` or `SAFETY`.
        reason: String,
        /// What else the provider says, such as Anthropic's `stop_details`, or `null`.
        details: Value,
    },
}

impl Stop {
    fn refused(reason: &str, details: &Value) -> Self {
        Self::Refused { reason: reason.to_owned(), details: details.clone() }
    }

    /// Servers that imitate Chat have many words for a normal end, so an unknown one is that.
    pub(super) fn of_chat(choice: &Value) -> Self {
        let refusal = &choice["message"]["refusal"];
        let reason = choice["finish_reason"].as_str().unwrap_or_default();
        // Some add the cause, as in "content_filter: PROHIBITED_CONTENT".
        let refusing =
            ["filter", "refusal", "safety", "sensitive", "malformed", "guardrail", "error"];
        match &*reason.to_ascii_lowercase() {
            word if refusing.iter().any(|part| word.contains(part)) => {
                Self::refused(reason, &choice["content_filter_results"])
            }
            _ if refusal.as_str().is_some_and(|text| !text.is_empty()) => {
                Self::refused("refusal", refusal)
            }
            "length" | "model_length" | "max_tokens" | "abort" | "insufficient_system_resource" => {
                Self::CutOff
            }
            _ => Self::Finished,
        }
    }

    pub(super) fn of_responses(response: &Value) -> Self {
        let items = response["output"].as_array().into_iter().flatten();
        let mut parts = items.filter_map(|item| item["content"].as_array()).flatten();
        let details = &response["incomplete_details"];
        match parts.find(|part| part["type"] == "refusal") {
            _ if details["reason"] == "content_filter" => Self::refused("content_filter", details),
            Some(part) => Self::refused("refusal", &part["refusal"]),
            None if response["status"] == "incomplete" => Self::CutOff,
            None => Self::Finished,
        }
    }

    /// A reason that is not known here counts as a refusal, since its calls may not be meant to run.
    pub(super) fn of_anthropic(response: &Value) -> Self {
        match response["stop_reason"].as_str() {
            None | Some("end_turn" | "tool_use" | "stop_sequence") => Self::Finished,
            Some("pause_turn" | "compaction") => Self::Paused,
            Some("max_tokens" | "model_context_window_exceeded") => Self::CutOff,
            Some(reason) => Self::refused(reason, &response["stop_details"]),
        }
    }

    /// Any unknown reason counts as a refusal, since Gemini has some twenty and adds more.
    pub(super) fn of_gemini(response: &Value) -> Self {
        let candidate = &response["candidates"][0];
        match candidate["finishReason"].as_str() {
            None | Some("STOP") => Self::Finished,
            Some("MAX_TOKENS" | "CONTINUATION") => Self::CutOff,
            Some(reason) => {
                let details = candidate.get("finishMessage");
                Self::refused(reason, details.unwrap_or(&candidate["safetyRatings"]))
            }
        }
    }
}
