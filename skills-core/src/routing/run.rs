//! Calls the candidates in their order. It knows nothing of how they were chosen.

use serde_json::json;

use super::{File, Route};
use crate::define::call::{BoxFuture, Cancel, Request};
use crate::executor::{CallOptions, Dispatch, dispatch};
use crate::registry::Target;
use crate::{Call, CallError, Contract, Executor, Limits, Reply, codes};

/// What came of routing a file.
#[derive(Debug)]
#[non_exhaustive]
pub struct Routed<'a> {
    /// The output, or the error. If every candidate failed, it is the first one's.
    pub reply: Reply,
    /// The skill whose reply it is, unless no skill accepts the file.
    pub skill: Option<&'a Contract>,
    /// The other skills that were tried, in that order.
    pub unanswered: Vec<Unanswered<'a>>,
    /// The choice, with its reasons.
    pub route: Route<'a>,
}

/// A skill that was tried, and failed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unanswered<'a> {
    /// The skill's contract.
    pub contract: &'a Contract,
    /// Why it gave no output.
    pub error: CallError,
}

/// A call for a file, which gives [`Routed`].
#[derive(Debug)]
pub struct Routing<'a, 'e> {
    executor: &'e Executor,
    file: &'a File<'a>,
}

impl Executor {
    /// Calls the best of the skills that accept `file`, and the next after a failure that
    /// cannot have changed anything. A timeout or deadline holds for all of them together.
    pub fn route<'a, 'e: 'a>(&'e self, file: &'a File<'a>) -> Call<'a, Routing<'a, 'e>> {
        Call::new(self.into(), Routing { executor: self, file })
    }
}

impl<'a, 'e: 'a> Request<'a> for Routing<'a, 'e> {
    type Response = Routed<'e>;
}

impl<'a, 'e: 'a> Dispatch<'a> for Routing<'a, 'e> {
    fn send(
        self,
        mut options: CallOptions<'a>,
        mut cancel: Cancel<'a>,
    ) -> BoxFuture<'a, Routed<'e>> {
        Box::pin(async move {
            options.deadline = options.deadline(options.now());
            let route = self.executor.plan_route(self.file, options.caller());
            let mut unanswered = Vec::new();
            if let Err(error) = route.chosen() {
                return Routed { reply: error.into(), skill: None, unanswered, route };
            }
            for contract in route.candidates.iter().map(|candidate| candidate.contract()) {
                let signal = cancel.as_mut().map(|signal| Box::pin(signal) as BoxFuture<'_, ()>);
                let target = Target::Pinned(&contract.name, contract.version.major);
                let reply = match input(contract, self.file, self.executor.limits()) {
                    Ok(input) => dispatch(target, Ok(input.as_bytes()), &options, signal).await,
                    Err(message) => CallError::new(codes::INVALID_INPUT, message).into(),
                };
                let has_time = options.deadline.is_none_or(|deadline| options.now() < deadline);
                if !has_time || !reply.error().is_some_and(|error| may_go_on(contract, error)) {
                    return Routed { reply, skill: Some(contract), unanswered, route };
                }
                unanswered
                    .extend(reply.into_result().err().map(|error| Unanswered { contract, error }));
            }
            let Unanswered { contract, error } = unanswered.remove(0);
            Routed { reply: error.into(), skill: Some(contract), unanswered, route }
        })
    }
}

/// The skill's input, with the file in it.
fn input(contract: &Contract, file: &File<'_>, limits: &Limits) -> Result<String, String> {
    let (inlet, bytes) = (contract.inlet()?, file.bytes());
    let size = if inlet.is_blob { bytes.len().div_ceil(3) * 4 } else { bytes.len() };
    let limit = limits.input_bytes;
    if size > limit {
        return Err(format!("the file would take {size} bytes of input, and the limit is {limit}"));
    }
    if inlet.is_blob {
        let mut input = format!("{{{}:\"", json!(inlet.field));
        input.reserve(size + 2);
        base64_simd::STANDARD.encode_append(bytes, &mut input);
        return Ok(input + "\"}");
    }
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(json!({inlet.field: text}).to_string()),
        _ => Err("the file has bytes that are not UTF-8: save it as UTF-8".to_owned()),
    }
}

/// Whether another skill may be tried after this failure. `idempotent` is not enough:
/// it speaks of a second call to the same skill, and not of a call to another.
fn may_go_on(contract: &Contract, error: &CallError) -> bool {
    match error.code() {
        // Trying another skill would get around a denial or a cancellation.
        codes::FORBIDDEN | codes::CANCELLED => false,
        _ if contract.read_only => true,
        // The earlier steps of a pipeline have run, whatever the code.
        _ if error.0.may_have_run || error.step().is_some() => false,
        _ if error.0.is_lost => false,
        codes::INVALID_INPUT => true,
        // With a retry or a fallback, an earlier attempt may have run before this refusal.
        codes::RATE_LIMIT_EXCEEDED
        | codes::CIRCUIT_OPEN
        | codes::SUSPENDED
        | codes::UNAVAILABLE => {
            contract.fallback.is_none() && !(contract.idempotent && contract.retry_policy.is_some())
        }
        _ => false,
    }
}
