//! Runs the tool calls of one response.

use futures_util::future::OptionFuture;
use futures_util::{FutureExt, StreamExt, stream};
use skills_contract::did_you_mean;
use skills_schema::wording::{self, shorten};
use tokio::time::sleep_until;

use super::response::Request;
use super::{Tool, Toolset};
use crate::define::{Cancel, Role};
use crate::executor::late::{LateEnd, after_write_in_doubt};
use crate::executor::{CallOptions, dispatch};
use crate::registry::Target;
use crate::{CallError, CallId, Reply, codes};

/// How many reads of one response run together.
const MOST_AT_ONCE: usize = 16;

/// Runs each write alone, in the model's order, and the reads between two writes together.
pub(super) async fn in_order(
    offered: &Toolset,
    requests: &[Request<'_>],
    options: &CallOptions<'_>,
    cancel: Cancel<'_>,
) -> Vec<Reply> {
    let deadline = options.deadline(options.now());
    let cancel = cancel.map(FutureExt::shared);
    let tools: Vec<_> = requests.iter().map(|request| find(request, offered)).collect();
    let is_write = |index: usize| tools[index].as_ref().is_ok_and(|tool| !tool.is_read_only);
    let has_followers = (1..requests.len()).any(|index| is_write(index - 1));
    let late = has_followers.then(|| options.own_collector());
    let options = CallOptions {
        timeout: None,
        deadline,
        is_lenient: true,
        late_writes: late.clone().or_else(|| options.late_writes.clone()),
        role: has_followers.then(|| Role::OfTurn(CallId::next()).into()),
        ..options.clone()
    };
    let run = async |index: usize| {
        let tool = match &tools[index] {
            Ok(tool) => tool,
            Err((code, message)) => return Reply::from(CallError::new(*code, message.clone())),
        };
        let input = tool.input(requests[index].arguments.as_str(), options.executor.limits());
        let cancel = cancel.clone().map(FutureExt::boxed);
        dispatch(Target::Named(&tool.skill), Ok(&input), &options, cancel).await
    };
    let (mut replies, mut start, mut is_in_doubt) = (Vec::with_capacity(requests.len()), 0, false);
    while start < requests.len() {
        if let Some(late) = late.as_ref().filter(|late| !late.is_empty()) {
            // Once the turn is given up, the calls that are left fail by themselves.
            let given_up = OptionFuture::from(cancel.clone());
            let overdue = OptionFuture::from(deadline.map(|it| sleep_until(options.real(it))));
            tokio::select! {
                biased;
                Some(()) = given_up => {}
                Some(()) = overdue => {}
                end = late.wait() => is_in_doubt |= end == LateEnd::Unknown,
            }
        }
        let next_write = (start..requests.len()).find(|&index| is_write(index));
        let end = next_write.unwrap_or(requests.len()).max(start + 1);
        if is_in_doubt && is_write(start) {
            replies.push(after_write_in_doubt().into());
        } else if end == start + 1 {
            replies.push(run(start).await);
        } else {
            // Unordered, so that a slow read does not hold back those that wait.
            let numbered = |index| run(index).map(move |reply| (index, reply)).boxed();
            let running = stream::iter(start..end).map(numbered);
            let mut ended: Vec<_> = running.buffer_unordered(MOST_AT_ONCE).collect().await;
            ended.sort_unstable_by_key(|(index, _)| *index);
            replies.extend(ended.into_iter().map(|(_, reply)| reply));
        }
        start = end;
    }
    replies
}

/// The tool that is to run, or the code and the message of the refusal.
fn find<'t>(
    request: &Request<'_>,
    offered: &'t Toolset,
) -> Result<&'t Tool, (&'static str, String)> {
    let Request { name, other_kind, is_cut_off, .. } = request;
    let tool =
        offered.get(name).ok_or_else(|| (codes::SKILL_NOT_FOUND, not_offered(name, offered)))?;
    if let Some(kind) = other_kind {
        let message = format!("`{name}` is a plain function, and was called as {kind}");
        return Err((codes::SKILL_NOT_FOUND, message));
    }
    // Cut-off arguments may be valid, and yet not be what the model meant.
    if *is_cut_off {
        let message = "the response was cut off before the arguments ended, so the tool was not \
                       run; call it again, with less if they were long";
        return Err((codes::INVALID_INPUT, message.to_owned()));
    }
    Ok(tool)
}

/// The message names only offered tools, so that it reveals no other skill.
fn not_offered(name: &str, offered: &Toolset) -> String {
    let names = || offered.tools().iter().map(|tool| tool.name.as_str());
    let mut advice = did_you_mean(name, names());
    if advice.is_empty() {
        let names: Vec<_> = names().map(|name| format!("`{name}`")).collect();
        advice = format!("; use {}", wording::either(&names));
    }
    format!("there is no tool `{}`{advice}", shorten(name, 100).escape_debug())
}
