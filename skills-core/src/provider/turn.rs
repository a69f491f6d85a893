//! Runs the tool calls of one response.

use std::fmt;

use futures_util::{FutureExt, StreamExt, stream};
use serde_json::Value;
use tokio::time::Instant;

use super::response::{self, Request, Response};
use super::{ResponseError, Toolset};
use crate::call::{self, BoxFuture, Cancel, Terms};
use crate::executor::{Target, dispatch};
use crate::schema::{shorten, wording};
use crate::{Call, CallError, Executor, Reply, codes};

/// How many calls of one response run together.
const MOST_AT_ONCE: usize = 16;

/// What a model said, and the answers to its tool calls.
#[non_exhaustive]
pub struct Turn {
    /// The model's own messages, to be added to the conversation before the results.
    pub said: Vec<Value>,
    /// The messages of tool results to send next. There are none if the model called no tool.
    pub results: Vec<Value>,
    /// What the model wrote for the user, without its reasoning.
    pub text: String,
    /// The provider stopped the model, as at a token limit or by a filter, so `text` may not be whole.
    pub is_cut_off: bool,
    /// The name that each call asked for, with its reply, in the model's order.
    pub calls: Vec<(String, Reply)>,
}

impl fmt::Debug for Turn {
    // Not `said`, whose arguments may hold a secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn")
            .field("text", &self.text)
            .field("calls", &self.calls)
            .finish_non_exhaustive()
    }
}

impl Executor {
    /// Runs the tool calls in the body of a provider's response, leniently and up to 16 at a
    /// time. Awaiting it gives a [`Turn`], in which each call has a result, even one that
    /// failed, or a [`ResponseError`] if nothing was run.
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

impl<'a, B: AsRef<[u8]> + Send + 'a> call::Request<'a> for ToolCalls<'a, B> {
    type Response = Result<Turn, ResponseError>;

    fn send(self, terms: Terms<'a>, cancel: Cancel<'a>) -> BoxFuture<'a, Self::Response> {
        Box::pin(async move {
            let dialect = self.offered.dialect;
            let Response { said, text, requests, is_cut_off } =
                response::read(dialect, self.body.as_ref())?;
            let replies = run_together(self.offered, &requests, &terms, cancel).await;
            let results = dialect.results(&requests, &replies);
            let calls = requests.into_iter().map(|request| request.name).zip(replies).collect();
            Ok(Turn { said, results, text, is_cut_off, calls })
        })
    }
}

async fn run_together(
    offered: &Toolset,
    requests: &[Request<'_>],
    terms: &Terms<'_>,
    cancel: Cancel<'_>,
) -> Vec<Reply> {
    let deadline = terms.deadline(Instant::now());
    let terms = Terms { timeout: None, deadline, is_lenient: true, ..terms.clone() };
    let cancel = cancel.map(FutureExt::shared);
    let run = async |index: usize| {
        let Request { name, arguments, is_function, is_cut_off, .. } = &requests[index];
        let refuse = |code, message: String| (index, CallError::new(code, message).into());
        let tool = match offered.get(name) {
            None => return refuse(codes::SKILL_NOT_FOUND, not_offered(name, offered)),
            Some(_) if !is_function => {
                let message =
                    format!("`{name}` is a function, and was called as another kind of tool");
                return refuse(codes::SKILL_NOT_FOUND, message);
            }
            // What did arrive may be valid, and yet not what was meant.
            Some(_) if *is_cut_off => {
                let message = "the response was cut off before the arguments ended, so the tool \
                               was not run; call it again, with less if they were long";
                return refuse(codes::INVALID_INPUT, message.to_owned());
            }
            Some(tool) => tool,
        };
        let input = tool.input(arguments, terms.origin.executor.limits());
        let cancel = cancel.clone().map(FutureExt::boxed);
        (index, dispatch(Target::Named(&tool.skill), Ok(&input), &terms, cancel).await)
    };
    // Unordered, so that a slow call does not hold back those that wait.
    let running = stream::iter(0..requests.len()).map(|index| run(index).boxed());
    let mut replies: Vec<_> = running.buffer_unordered(MOST_AT_ONCE).collect().await;
    replies.sort_unstable_by_key(|(index, _)| *index);
    replies.into_iter().map(|(_, reply)| reply).collect()
}

/// It names only what was offered, and never tells whether the program has such a skill.
fn not_offered(name: &str, offered: &Toolset) -> String {
    let names = || offered.tools().iter().map(|tool| tool.name.as_str());
    let advice = match skills_contract::nearest(name, names()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => {
            let names: Vec<_> = names().map(|name| format!("`{name}`")).collect();
            format!("use {}", wording::either(&names))
        }
    };
    format!("there is no tool `{}`; {advice}", shorten(name, 100).escape_debug())
}
