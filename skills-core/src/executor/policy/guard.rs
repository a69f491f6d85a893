use std::fmt;
use std::future::poll_fn;
use std::task::Poll;

use serde_json::Value;
use skills_contract::json::from_checked;
use skills_contract::schema::Place;

use crate::call::BoxFuture;
use crate::executor::dispatch::Flight;
use crate::executor::failure::Failure;
use crate::executor::panic;
use crate::log::log;
use crate::{CallId, Caller, Contract, Executor, codes};

pub(in crate::executor) type Guard =
    Box<dyn Fn(PendingCall) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// A call with a valid input that waits for the [guard](crate::Builder::guard).
pub struct PendingCall {
    executor: Executor,
    index: usize,
    call_id: CallId,
    caller: Caller,
    input: String,
}

impl PendingCall {
    /// The contract of the skill that is about to run.
    pub fn contract(&self) -> &Contract {
        self.executor.registry().contract(self.index)
    }

    /// Who makes the call.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The id that the reply will have.
    pub fn call_id(&self) -> CallId {
        self.call_id
    }

    /// The input, with `"[secret]"` for each [`Secret`](crate::Secret), so that it can be shown to a person.
    pub fn input(&self) -> Value {
        let mut input = from_checked(&self.input).unwrap_or_default();
        Place::root(&self.contract().input_schema).hide_secrets(&mut input);
        input
    }
}

impl fmt::Debug for PendingCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("PendingCall")
            .field("skill", &self.contract().id())
            .field("caller", &self.caller))
        .finish_non_exhaustive()
    }
}

/// A guard that panics has not let the call through.
pub(super) async fn ask(guard: &Guard, flight: &Flight<'_>, input: &[u8]) -> Result<(), Failure> {
    let call = PendingCall {
        executor: flight.terms.origin.executor.clone(),
        index: flight.index,
        call_id: flight.id,
        caller: flight.terms.caller().clone(),
        input: String::from_utf8_lossy(input).into_owned(),
    };
    let panicked = |cause: String| {
        log!(error, skill = flight.contract.name.as_str(), call_id = %flight.id, %cause, "the guard panicked");
        Err("the guard could not decide".to_owned())
    };
    let verdict = match panic::catch(|| guard(call)) {
        Ok(mut asking) => {
            poll_fn(|cx| {
                panic::catch(|| asking.as_mut().poll(cx))
                    .unwrap_or_else(|cause| Poll::Ready(panicked(cause)))
            })
            .await
        }
        Err(cause) => panicked(cause),
    };
    verdict.map_err(|reason| Failure::refused(codes::FORBIDDEN, reason))
}
