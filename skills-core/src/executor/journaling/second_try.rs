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
use crate::{CallError, CallId, Contract, Question, codes};

/// How long after a timeout the same call counts as a second try.
const WINDOW: Duration = Duration::from_secs(120);

/// How many first tries are kept for one caller.
const MOST_PER_CALLER: usize = 256;

/// The last writes of each caller, where those timed out. A model makes several at once.
#[derive(Default)]
pub(in crate::executor) struct SecondTries {
    /// Spares other writes the lock.
    has_any: AtomicBool,
    timed_out: Mutex<TimedOut>,
}

#[derive(Default)]
struct TimedOut {
    by_caller: AHashMap<Option<u64>, Vec<FirstTry>>,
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
    /// Its second try has waited for a confirmation, and that time does not count.
    has_asked: bool,
    /// How many calls have waited for it, so that equal writes each get a second try of their own.
    waiters: u32,
    /// `None` once the caller has been told that the end is unknown.
    end: Option<Late>,
}

impl FirstTry {
    fn is_recent(&self) -> bool {
        let asking = if self.has_asked { Question::LONGEST_WAIT } else { Duration::ZERO };
        self.answered.elapsed() <= WINDOW + asking
    }

    /// Whether it is part of the same response, so that the model has not seen its timeout.
    fn is_beside(&self, options: &CallOptions<'_>) -> bool {
        self.turn.is_some() && self.turn == turn(options)
    }

    fn is_repeated_by(&self, call: &ActiveCall<'_>, input: &str) -> bool {
        self.is_recent()
            && self.skill == call.contract.name
            && self.input == input
            && !self.is_beside(call.options)
    }
}

/// Works on the caller's first tries, which are in the order of their timeouts.
fn with_tries<T>(options: &CallOptions<'_>, work: impl FnOnce(&mut Vec<FirstTry>) -> T) -> T {
    let (tries, caller) = (&options.executor.0.second_tries, options.caller().key());
    let TimedOut { by_caller, last_sweep } = &mut *tries.timed_out.lock();
    if last_sweep.is_none_or(|last| last.elapsed() >= WINDOW / 8) {
        by_caller.retain(|_, own| own.iter().any(FirstTry::is_recent));
        *last_sweep = Some(Instant::now());
    }
    let mut own = by_caller.remove(&caller).unwrap_or_default();
    let result = work(&mut own);
    if !own.is_empty() {
        by_caller.insert(caller, own);
    }
    tries.has_any.store(!by_caller.is_empty(), Relaxed);
    result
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
    options.executor.0.second_tries.has_any.load(Relaxed)
        && is_by_model(options)
        && with_tries(options, |tries| !tries.is_empty())
}

/// Notes that the caller has gone on to another write.
pub(super) fn forget(options: &CallOptions<'_>) {
    if options.executor.0.second_tries.has_any.load(Relaxed) && options.parent.is_none() {
        with_tries(options, Vec::clear);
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
        has_asked: false,
        waiters: 0,
        end: Some(async move { late.wait_and_keep().await }.boxed().shared()),
    };
    with_tries(options, |tries| {
        tries.drain(..tries.len().saturating_sub(MOST_PER_CALLER - 1));
        tries.push(first);
    });
}

/// Keeps a first try while a person is asked to confirm the second.
pub(in crate::executor) fn keep_while_asking(call: &ActiveCall<'_>) {
    if is_pending(call.options) {
        let input = keys::fingerprint(call.options.executor, call.input());
        with_tries(call.options, |tries| {
            tries.iter_mut().for_each(|it| it.has_asked |= it.is_repeated_by(call, &input));
        });
    }
}

/// The outcome of the first try, or `None` if this call is to run.
pub(super) async fn replay(call: &ActiveCall<'_>) -> Option<CallResult> {
    let options = call.options;
    let input = keys::fingerprint(options.executor, call.input());
    let first = with_tries(options, |tries| {
        let repeated = tries.iter_mut().rev().filter(|it| it.is_repeated_by(call, &input));
        let Some(first) = repeated.min_by_key(|it| it.waiters) else {
            // The caller has gone on to another write.
            tries.retain(|it| it.is_beside(options));
            return None;
        };
        first.waiters += 1;
        Some(first.clone())
    })?;
    let end = match first.end {
        Some(end) => match before_deadline(call, end.map(Ok)).await {
            Ok(end) => Some(end),
            Err(failure) => return Some(Err(failure)),
        },
        None => None,
    };
    let result = end.and_then(|end| result_of(call, first.call_id, end));
    let is_in_doubt = matches!(&result, Some(Err(it)) if it.error.code() == codes::IN_DOUBT);
    with_tries(options, |tries| match tries.iter().position(|it| it.call_id == first.call_id) {
        Some(place) if is_in_doubt => {
            let kept = &mut tries[place];
            (kept.end, kept.answered, kept.has_asked) = (None, Instant::now(), false);
        }
        Some(place) => drop(tries.remove(place)),
        None => {}
    });
    if result.is_none() {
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
