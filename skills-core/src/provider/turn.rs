//! What a model said in one response, with the answers to its tool calls.

use std::fmt;

use serde_json::Value;

use super::response::{self, Response};
use super::{ResponseError, Said, Stop, Toolset, mend, results, run};
use crate::define::call::{BoxFuture, Cancel, Request};
use crate::executor::{CallOptions, Dispatch};
use crate::{Call, CallError, Executor, Reply, codes};

/// What a model said, and the answers to its tool calls.
#[non_exhaustive]
pub struct Turn {
    /// The model's own messages, to be added to the conversation before the results. There are
    /// none if it said nothing, or if the response has tool calls and was refused.
    pub said: Said,
    /// The messages of tool results to send next. There are none if `said` has no tool call.
    pub results: Vec<Value>,
    /// What the model wrote for the user, without its reasoning and its commentary.
    pub text: String,
    /// What it remarked on its way to the answer. Only OpenAI's Responses tells that apart.
    pub commentary: String,
    /// Why it stopped.
    pub stop: Stop,
    /// It was cut off or refused, so `text` may not be whole.
    pub is_cut_off: bool,
    /// The name that each call asked for, with its reply, in the model's order.
    pub calls: Vec<(String, Reply)>,
}

impl Turn {
    /// Whether the model must be asked again: it waits for results, or was paused.
    pub fn goes_on(&self) -> bool {
        !self.results.is_empty() || self.stop == Stop::Paused
    }
}

impl fmt::Debug for Turn {
    // Not `said`, whose arguments may hold a secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn")
            .field("text", &self.text)
            .field("stop", &self.stop)
            .field("calls", &self.calls)
            .finish_non_exhaustive()
    }
}

impl Executor {
    /// Runs the tool calls in the body of a provider's response, leniently. Awaiting it gives a
    /// [`Turn`], in which each call has a reply, or a [`ResponseError`] if the body holds no turn.
    ///
    /// A call of a skill that is not `read_only` runs alone, after the calls before it and before
    /// those after it. The calls between two such writes run together, up to 16 at a time.
    ///
    /// A timeout is for all of the calls together. See the [module](crate::provider) for an example.
    pub fn call_tools<'a, B: AsRef<[u8]>>(
        &'a self,
        offered: &'a Toolset,
        response: B,
    ) -> Call<'a, ToolCalls<'a, B>> {
        Call::new(self.into(), ToolCalls { offered, body: response })
    }
}

/// The calls in a provider's response, which give a [`Turn`].
pub struct ToolCalls<'a, B> {
    offered: &'a Toolset,
    body: B,
}

opaque_debug!(ToolCalls<'a, B>);

impl<'a, B: AsRef<[u8]> + Send + 'a> Request<'a> for ToolCalls<'a, B> {
    type Response = Result<Turn, ResponseError>;
}

impl<'a, B: AsRef<[u8]> + Send + 'a> Dispatch<'a> for ToolCalls<'a, B> {
    fn send(self, options: CallOptions<'a>, cancel: Cancel<'a>) -> BoxFuture<'a, Self::Response> {
        Box::pin(async move {
            let dialect = self.offered.dialect;
            let Response { mut said, text, commentary, mut requests, stop } =
                response::read(dialect, self.body.as_ref())?;
            let (replies, results);
            let mut arguments = Vec::new();
            if let (Stop::Refused { reason, .. }, [_, ..]) = (&stop, &requests[..]) {
                // The calls are not sent back, since their results would make the model try again.
                said.clear();
                let message = format!("the response was refused ({reason}), so no tool was run");
                let not_run = |_| CallError::new(codes::FORBIDDEN, message.clone()).into();
                (replies, results) = (requests.iter().map(not_run).collect(), Vec::new());
            } else {
                replies = run::in_order(self.offered, &requests, &options, cancel).await;
                results = results::write(self.offered, &requests, &replies);
                arguments = mend::calls(dialect, &mut said, &mut requests, &replies);
                mend::drop_empty(dialect, &mut said);
            }
            let said = Said::new(dialect, said, arguments);
            let calls = requests.into_iter().map(|request| request.name).zip(replies).collect();
            let is_cut_off = matches!(stop, Stop::CutOff | Stop::Refused { .. });
            Ok(Turn { said, results, text, commentary, stop, is_cut_off, calls })
        })
    }
}
