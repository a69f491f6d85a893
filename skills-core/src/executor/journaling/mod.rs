//! What the executor keeps in the [journal](crate::journal), and what it does with that.
//!
//! A call reaches this module only if it is a write.

mod claim;
pub(super) mod doubts;
mod for_servers;
pub(super) mod keys;
mod recovery;
pub(super) mod run_record;
mod second_try;
mod shares;

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

pub use self::for_servers::{count_stored, has_room, without_secrets};
pub(super) use self::keys::Renewals;
pub use self::keys::fingerprint;
pub(super) use self::second_try::{SecondTries, keep_while_asking};
pub(super) use self::shares::Shares;
use crate::define::Role;
use crate::executor::{ActiveCall, CallOptions, Failure};
use crate::journal::{Error, Event, Row};
use crate::log::{Span, log};
use crate::{CallId, Caller, Contract, Executor, Reply, panic};

type CallResult = Result<String, Failure>;

/// What the journal does before a write may run.
pub(super) enum Check {
    /// It claims this key. One that a caller has given `is_listed` as in doubt if the process dies,
    /// while a derived one leaves that to the call that it is derived from.
    Claim { key: String, is_listed: bool },
    /// It compares the call with the caller's last ones, which timed out.
    SecondTry,
}

/// Whether the journal must learn how the write ends if that outlasts its call.
#[inline]
pub(super) fn follows_late_writes(options: &CallOptions<'_>, contract: &Contract) -> bool {
    second_try::applies(options, contract)
        || matches!(options.role.as_deref(), Some(Role::Keyed(_) | Role::Step(Some(_))))
        || options.parent.is_some_and(|parent| parent.state().has_stored_key())
}

/// Gives a write its key, and tells what must be checked before it runs.
#[inline]
pub(super) fn begin(call: &ActiveCall<'_>) -> Result<Option<Check>, Failure> {
    let options = call.options;
    let (key, is_claimed) = match (options.role.as_deref(), options.parent) {
        (Some(Role::Keyed(given)), _) => {
            let key = keys::given(given, options.caller())?;
            second_try::forget(options);
            return Ok(Some(Check::Claim { key, is_listed: true }));
        }
        (Some(Role::Substitute(key) | Role::Undo { key, .. }), _) => (key.clone(), false),
        (Some(Role::Step(Some(key))), _) => (key.clone(), key.is_stored),
        // Deriving a key takes a hash, and this one would be neither stored nor read.
        (_, Some(parent))
            if !parent.state().has_stored_key() && !call.entry().takes_context(call.contract) =>
        {
            return Ok(None);
        }
        (_, Some(parent)) => {
            let key = parent.state().derive_key(&call.contract.name, call.input());
            let is_stored = key.is_stored;
            (key, is_stored)
        }
        (_, None) => return Ok(second_try::is_pending(options).then_some(Check::SecondTry)),
    };
    if is_claimed {
        return Ok(Some(Check::Claim { key: key.text, is_listed: false }));
    }
    call.set_key(key, None);
    Ok(None)
}

/// Runs `rest`, which has the policies and the skill, unless an earlier call has done its work.
pub(super) async fn run_once(
    call: &ActiveCall<'_>,
    check: &Check,
    input: &[u8],
    rest: impl Future<Output = CallResult>,
) -> CallResult {
    match check {
        Check::Claim { key, is_listed } => {
            claim::run_once(call, key, *is_listed, input, rest).await
        }
        Check::SecondTry => match second_try::replay(call).await {
            Some(replayed) => replayed,
            None => rest.await,
        },
    }
}

/// Records how a write's call has ended.
#[inline]
pub(super) fn finish(call: &ActiveCall<'_>, result: &CallResult, latency: Duration) {
    let options = call.options;
    let (event, parent) = match (call.replay_of(), options.role.as_deref()) {
        (Some(first), _) => (Event::Replay, Some(first)),
        (None, Some(Role::Undo { of, .. })) => (Event::Undo, Some(*of)),
        _ if options.relay.is_some() => (Event::Attempt, None),
        _ => (Event::Call, options.parent.map(|parent| parent.call_id())),
    };
    let outcome = result.as_ref().map_or_else(|failure| failure.error.code(), |_| "ok");
    let row = row(event, call.id, call.contract, options.caller(), outcome, latency);
    let version = Cow::Borrowed(call.version().unwrap_or(&call.contract.version));
    options.executor.append_row(&Row { parent, version, ..row });
    if let (Err(failure), Event::Call) = (result, event) {
        second_try::remember(call, &failure.error);
        doubts::list_if_lost(call, &failure.error);
    }
}

#[inline]
pub(super) fn row<'a>(
    event: Event,
    call_id: CallId,
    contract: &'a Contract,
    caller: &'a Caller,
    outcome: &'a str,
    latency: Duration,
) -> Row<'a> {
    Row {
        time: SystemTime::now(),
        call_id,
        parent: None,
        caller: (!caller.is_owner()).then(|| caller.id().into()),
        skill: Cow::Borrowed(&contract.name),
        version: Cow::Borrowed(&contract.version),
        outcome: outcome.into(),
        latency,
        event,
    }
}

/// Tries a change until the store takes it, or has failed for too long.
async fn patiently<T, F>(change: impl Fn() -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    const PATIENCE: Duration = Duration::from_secs(10);
    const PAUSE: Duration = Duration::from_millis(250);
    let give_up_at = Instant::now() + PATIENCE;
    loop {
        match change().await {
            Err(_) if Instant::now() < give_up_at => sleep(PAUSE).await,
            result => return result,
        }
    }
}

/// The result of `call` as a replay of the call `first`.
fn replayed(call: &ActiveCall<'_>, first: CallId, mut result: CallResult) -> CallResult {
    call.note_replay(first);
    if let Err(failure) = &mut result {
        failure.error.0.message += &format!(" ({})", Reply::REPLAY_NOTE);
    }
    result
}

impl Executor {
    #[inline]
    pub(super) fn append_row(&self, row: &Row<'_>) {
        if let Err(cause) = panic::catch(|| self.journal().append(row)) {
            log!(error, cause, "the journal's store panicked");
        }
    }

    /// Runs work on the journal in a task, so that a call which is dropped does not cut it short.
    /// [`drain`](Self::drain) waits for it. `None` outside a runtime.
    fn spawn_to_end<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<JoinHandle<T>> {
        let (runtime, background) = (Handle::try_current().ok()?, self.begin_background_work());
        Some(runtime.spawn(Span::current().instrument(async move {
            let _background = background;
            work.await
        })))
    }
}
