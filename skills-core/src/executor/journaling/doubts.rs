//! Lists a write whose end nobody saw, and takes it off the list if its end comes after all.

use crate::define::Role;
use crate::executor::{ActiveCall, Failure, LateEnd};
use crate::journal::key_record::{self, State};
use crate::journal::work::{Kind, Running, Work};
use crate::journal::{Error, Table};
use crate::log::log;
use crate::redact::Secrets;
use crate::{CallError, CallId, Executor, codes};

/// The answer to a repeat of the call `first`, whose outcome is unknown.
pub(super) fn failure(first: CallId, advice: &str) -> Failure {
    let message = format!("nobody knows whether the call {first} did its work{advice}");
    let mut failure = Failure::refused(codes::IN_DOUBT, message);
    failure.error.0.may_have_run = true;
    failure
}

/// The record of a call that is running under `key`.
pub(super) fn record(call: &ActiveCall<'_>, key: String, key_name: Option<String>) -> Work {
    let (store, caller) = (&**call.options.executor.journal(), call.options.caller());
    let running = Running { skill: call.contract.name.clone(), key: Some(key), key_name };
    let has_undos = call.entry().plan().is_some_and(|plan| !plan.undos.is_empty());
    let kind =
        if has_undos && call.contract.fallback.is_none() { Kind::PipelineCall } else { Kind::Call };
    Work { running: Some(running), ..Work::new(store, kind, call.id, Some(call.contract), caller) }
}

/// The record to list if the call's end is not seen. `None` if a pipeline's record tells of it, or
/// if it is safe to call again. A keyed call is listed even then, since its key answers `IN_DOUBT`
/// until it is settled.
pub(in crate::executor) fn of(call: &ActiveCall<'_>) -> Option<Work> {
    let is_step = matches!(call.options.role.as_deref(), Some(Role::Step(_) | Role::Undo { .. }));
    let is_safe = call.contract.is_repeatable() && call.key_name().is_none();
    if is_step || is_safe || call.entry().plan().is_some() {
        return None;
    }
    Some(record(call, call.key_or_implicit().text, call.key_name().map(str::to_owned)))
}

/// A record with the same name, as a keyed call and a fleet's worker write one, stays as it is.
pub(in crate::executor) async fn list(executor: &Executor, work: &Work) {
    let name = work.call_id.to_string();
    if let Err(cause) = executor.journal().write(Table::Unfinished, &name, None, work).await {
        log!(error, call_id = %work.call_id, %cause, "a write in doubt could not be listed");
    }
}

/// Lists a write that a remote skill was sent and never answered.
pub(super) fn list_if_lost(call: &ActiveCall<'_>, error: &CallError) {
    let is_lost = error.0.is_lost && error.0.may_have_run && call.entry().is_remote;
    // The loss is a retryable error of a repeatable skill, which frees its key.
    if let Some(work) = (is_lost && !call.contract.is_repeatable()).then(|| of(call)).flatten() {
        let (executor, secrets) = (call.options.executor.clone(), call.secrets(call.input()));
        let late = call.options.late_writes().cloned();
        call.options.executor.spawn_to_end(async move {
            list(&executor, &work).await;
            // The claim of a keyed call waits for the same end.
            if let Some(late) = late.filter(|_| work.key_name().is_none()) {
                resolve(&executor, &work, late.wait_and_keep().await, secrets.as_deref()).await;
            }
        });
    }
}

/// Ends the doubt about a write whose end is seen after all.
pub(in crate::executor) async fn resolve(
    executor: &Executor,
    work: &Work,
    end: LateEnd,
    secrets: Option<&Secrets>,
) {
    let state = match end {
        LateEnd::Succeeded(output) => Some(State::of_output(output, None, secrets)),
        LateEnd::Failed(error) => State::of_error(&error.into()),
        _ => return,
    };
    let store = &**executor.journal();
    let resolving = async {
        if let Some(name) = work.key_name() {
            key_record::conclude(store, name, work.call_id, state).await?;
        }
        store.remove(&work.call_id.to_string()).await
    };
    let resolved: Result<(), Error> = resolving.await;
    if let Err(cause) = resolved {
        log!(error, call_id = %work.call_id, %cause, "a write that has ended stays listed as in doubt");
    }
}
