//! What a server needs to keep records of its own in the journal, such as tasks.

use skills_schema::repair::repair;

use crate::executor::tracker::Tracker;
use crate::redact::Secrets;
use crate::registry::Target;
use crate::{CallError, Caller, Executor, Reply, codes};

/// Whether the caller's share of the journal takes another record.
pub fn has_room(executor: &Executor, caller: &Caller) -> bool {
    executor.0.journal_shares.admit(caller, executor.journal().info().capacity).is_ok()
}

/// Counts a record with a value of this size against its caller's share.
pub fn count_stored(executor: &Executor, caller: &Caller, bytes: usize) {
    executor.0.journal_shares.count(caller, bytes);
}

/// The reply to the call of `name` with `input` that `tracker` has followed, fit to be stored. An
/// output that repeats a secret of the input, or one that an interceptor has added, becomes an
/// error that says so.
pub fn without_secrets(
    executor: &Executor,
    name: &str,
    input: &[u8],
    tracker: &Tracker,
    reply: Reply,
) -> Reply {
    let (registry, limits, added) =
        (executor.registry(), executor.limits(), tracker.added_secrets.get());
    let repeats_secret = || {
        let index = registry.position(Target::Named(name))?;
        let contract = registry.contract(index);
        let validator = &registry.entries[index].validators(contract).ok()?.input;
        let as_sent = Secrets::of_call(input, validator, limits, added)?;
        // A lenient call may have run with a repaired input.
        let repaired = repair(input, contract, &executor.0.client_keys, limits).unwrap_or_default();
        let secrets = Secrets::of_call(&repaired, validator, limits, Some(&as_sent))?;
        Some(secrets.occur_in(reply.json()?))
    };
    if repeats_secret() != Some(true) {
        return reply;
    }
    let message = "the call succeeded, but its output repeats a secret, and so was not stored";
    let mut error = CallError::new(codes::FORBIDDEN, message);
    error.0.call_id = reply.call_id();
    error.into()
}
