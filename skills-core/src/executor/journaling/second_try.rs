//! Answers a model that sends a write again after `TIMEOUT` with the outcome of its first try.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ahash::AHashMap;
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{CallResult, doubts, keys, replayed};
use crate::define::{Key, Role};
use crate::executor::late::Late;
use crate::executor::policy::sequence::before_deadline;
use crate::executor::{ActiveCall, CallOptions, Cause, Failure, LateEnd};
use crate::{CallError, CallId, Contract, codes};

/// How long after a timeout the same call counts as a second try.
const WINDOW: Duration = Duration::from_secs(120);

/// The last write of each caller, where that timed out.
#[derive(Default)]
pub(in crate::executor) struct SecondTries {
    /// Spares other writes the lock.
    has_any: AtomicBool,
    timed_out: Mutex<TimedOut>,
}

#[derive(Default)]
struct TimedOut {
    by_caller: AHashMap<Option<u64>, FirstTry>,
    last_sweep: Option<Instant>,
}

#[derive(Clone)]
struct FirstTry {
    call_id: CallId,
    skill: String,
    /// The fingerprint of its input.
    input: String,
    key: Key,
    turn: Option<CallId>,
    /// When its caller was last answered.
    answered: Instant,
    /// `None` once the caller has been told that the end is unknown.
    end: Option<Late>,
}

impl SecondTries {
    fn with<T>(&self, work: impl FnOnce(&mut AHashMap<Option<u64>, FirstTry>) -> T) -> T {
        let mut timed_out = self.timed_out.lock();
        if timed_out.last_sweep.is_none_or(|last| last.elapsed() >= WINDOW / 8) {
            timed_out.by_caller.retain(|_, first| first.answered.elapsed() <= WINDOW);
            timed_out.last_sweep = Some(Instant::now());
        }
        let result = work(&mut timed_out.by_caller);
        self.has_any.store(!timed_out.by_caller.is_empty(), Relaxed);
        result
    }
}

/// The interfaces for models make lenient calls.
#[inline]
fn is_by_model(options: &CallOptions<'_>) -> bool {
    options.is_lenient
        && options.parent.is_none()
        && matches!(options.role.as_deref(), None | Some(Role::OfTurn(_)))
}

/// Whether a write is remembered if it times out.
#[inline]
pub(super) fn applies(options: &CallOptions<'_>, contract: &Contract) -> bool {
    is_by_model(options) && !contract.is_repeatable()
}

/// Whether this caller's last write timed out.
#[inline]
pub(super) fn is_pending(options: &CallOptions<'_>) -> bool {
    let tries = &options.executor.0.second_tries;
    tries.has_any.load(Relaxed)
        && is_by_model(options)
        && tries.with(|by_caller| by_caller.contains_key(&options.caller().key()))
}

/// Notes that the caller has gone on to another write.
pub(super) fn forget(options: &CallOptions<'_>) {
    let tries = &options.executor.0.second_tries;
    if tries.has_any.load(Relaxed) && options.parent.is_none() {
        tries.with(|by_caller| by_caller.remove(&options.caller().key()));
    }
}

fn turn(options: &CallOptions<'_>) -> Option<CallId> {
    match options.role.as_deref() {
        Some(Role::OfTurn(turn)) => Some(*turn),
        _ => None,
    }
}

pub(super) fn remember(call: &ActiveCall<'_>, error: &CallError) {
    let options = call.options;
    let has_timed_out = error.code() == codes::TIMEOUT && error.0.may_have_run;
    let Some(late) =
        options.late_writes().filter(|_| has_timed_out && applies(options, call.contract)).cloned()
    else {
        return;
    };
    let first = FirstTry {
        call_id: call.id,
        skill: call.contract.name.clone(),
        input: keys::fingerprint(options.executor, call.input()),
        key: call.key_or_implicit(),
        turn: turn(options),
        answered: Instant::now(),
        end: Some(async move { late.wait_and_keep().await }.boxed().shared()),
    };
    options
        .executor
        .0
        .second_tries
        .with(|by_caller| by_caller.insert(options.caller().key(), first));
}

/// The outcome of the first try, or `None` if this call is to run.
pub(super) async fn replay(call: &ActiveCall<'_>) -> Option<CallResult> {
    let (options, tries) = (call.options, &call.snapshot.second_tries);
    let caller = options.caller().key();
    let first = tries.with(|by_caller| by_caller.get(&caller).cloned())?;
    // A model has not seen the timeout of a call in the same response, so it meant both.
    let is_same = first.answered.elapsed() <= WINDOW
        && first.skill == call.contract.name
        && (first.turn.is_none() || first.turn != turn(options))
        && first.input == keys::fingerprint(options.executor, call.input());
    let end = match first.end.clone().filter(|_| is_same) {
        Some(end) => match before_deadline(call, end.map(Ok)).await {
            Ok(end) => Some(end),
            Err(failure) => return Some(Err(failure)),
        },
        None => None,
    };
    let result = end.and_then(|end| result_of(call, first.call_id, end));
    let is_in_doubt = matches!(&result, Some(Err(it)) if it.error.code() == codes::IN_DOUBT);
    tries.with(|by_caller| match by_caller.get_mut(&caller) {
        Some(newer) if newer.call_id != first.call_id => {}
        Some(first) if is_in_doubt => (first.end, first.answered) = (None, Instant::now()),
        _ => drop(by_caller.remove(&caller)),
    });
    if result.is_none() && is_same {
        call.set_key(first.key, None);
    }
    Some(replayed(call, first.call_id, result?))
}

/// `None` if the first try has certainly done nothing.
fn result_of(call: &ActiveCall<'_>, first: CallId, end: LateEnd) -> Option<CallResult> {
    const ADVICE: &str = "; find out before you call again, since a further try will run";
    Some(match end {
        LateEnd::Succeeded(output)
            if call.options.executor.accepts_output(call.index, output.as_bytes()) =>
        {
            Ok(output)
        }
        LateEnd::Failed(error) => match CallError::from(error) {
            error if call.contract.error_code(error.code()).is_some() => {
                Err(Failure::new(error, Cause::Refusal))
            }
            error if error.0.may_have_run => Err(doubts::failure(first, ADVICE)),
            _ => return None,
        },
        _ => Err(doubts::failure(first, ADVICE)),
    })
}
