use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use skills_contract::json::from_checked;
use skills_contract::schema::Place;

use crate::define::BoxFuture;
use crate::executor::Failure;
use crate::log::log;
use crate::redact::Secrets;
use crate::{CallId, Caller, Contract, Executor, codes, panic};

pub(in crate::executor) type Guard =
    Box<dyn Fn(PendingCall) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// A call with a valid input that waits for the [guard](crate::Builder::guard).
pub struct PendingCall {
    pub(super) executor: Executor,
    pub(super) index: usize,
    pub(super) call_id: CallId,
    pub(super) caller: Caller,
    pub(super) outer_secrets: Option<Arc<Secrets>>,
    pub(super) input: String,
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
        self.outer_secrets.iter().for_each(|secrets| secrets.hide_in_value(&mut input));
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
pub(super) async fn ask(guard: &Guard, call: PendingCall) -> Result<(), Failure> {
    let (skill, call_id) = (call.contract().name.clone(), call.call_id);
    let decision = panic::catch_async(|| guard(call)).await.unwrap_or_else(|cause| {
        log!(error, skill, %call_id, %cause, "the guard panicked");
        Err("the guard could not decide".to_owned())
    });
    decision.map_err(|reason| Failure::refused(codes::FORBIDDEN, reason))
}
