//! Claims a key before its write runs, and stores the outcome before the caller hears it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep};

use super::{CallResult, doubts, keys, patiently, replayed};
use crate::define::Key;
use crate::executor::grace::GRACE;
use crate::executor::policy::inner_result::InnerResult;
use crate::executor::policy::sequence::before_deadline;
use crate::executor::{ActiveCall, Cause, Failure, LateEnd, LateWrites};
use crate::journal::key_record::{self, FirstCall, KeyRecord, State};
use crate::journal::work::{ActiveHolder, Kind, Work};
use crate::journal::{Error, Revision, Table};
use crate::log::log;
use crate::redact::Secrets;
use crate::{CallError, CallId, Caller, Executor, codes};

/// The shortest and the longest pause between two looks at a key whose call is still running.
const PAUSES: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(100)];

/// What a call finds under its key.
enum Found {
    Claimed(Box<Claim>),
    Outcome(CallId, State),
    /// The first call still runs, or has just taken the key.
    Busy,
}

pub(super) async fn run_once(
    call: &ActiveCall<'_>,
    key: &str,
    is_listed: bool,
    input: &[u8],
    rest: impl Future<Output = CallResult>,
) -> CallResult {
    let (executor, contract) = (call.options.executor, call.contract);
    let name = keys::record_name(executor, call.options.caller(), &contract.name, key);
    let fingerprint = keys::fingerprint(executor, input);
    let (give_up_at, mut pause) = (Instant::now() + contract.timeout() + 2 * GRACE, PAUSES[0]);
    let mut claim = loop {
        match before_deadline(call, find(call, key, is_listed, &name, &fingerprint)).await? {
            Found::Claimed(claim) => break claim,
            Found::Outcome(first, state) => {
                return replayed(call, first, result_of(call, first, state));
            }
            Found::Busy if Instant::now() >= give_up_at => {
                let message = "the first call under this idempotency key is still running";
                return Err(Failure::not_now(codes::TIMEOUT, message, None));
            }
            Found::Busy => sleep(pause).await,
        }
        pause = (2 * pause).min(PAUSES[1]);
    };
    let text = keys::renewed(key, claim.held().record.undone);
    call.set_key(Key { text, is_stored: true }, Some(name));
    let secrets = call.secrets(input);
    claim.held().secrets.clone_from(&secrets);

    let mut result = rest.await;
    claim.state = match &mut result {
        Ok(output) => {
            Some(State::of_output(output.clone(), call.answered_by(), secrets.as_deref()))
        }
        Err(failure) => {
            call.prepare_to_show(failure, input);
            State::of_error(&failure.error)
        }
    };
    // A write that still runs decides the outcome, and its caller must not wait for that.
    claim.late.take_if(|_| result.is_ok());
    let is_awaited = claim.late.iter().all(|late| late.wait_and_keep().now_or_never().is_some());
    let Some(storing) = claim.conclude().filter(|_| is_awaited) else { return result };
    // If the call is given up meanwhile, its write counts as a late one, so that it can be undone.
    let mut kept = InnerResult { call, input, result: Some(result) };
    before_deadline(call, storing.map(|_| Ok(()))).await?;
    kept.result.take().expect("it was just kept")
}

async fn find(
    call: &ActiveCall<'_>,
    key: &str,
    is_listed: bool,
    name: &str,
    fingerprint: &str,
) -> Result<Found, Failure> {
    let (executor, contract) = (call.options.executor, call.contract);
    let store = &**executor.journal();
    let unavailable = |cause: Error| {
        log!(error, skill = contract.name.as_str(), call_id = %call.id, %cause, "a keyed call is refused");
        let message =
            "the journal cannot record this call, so it has not run; the cause is in the log";
        Failure::not_now(codes::UNAVAILABLE, message, None)
    };
    if let Some(cause) = &store.info().stands_in {
        return Err(unavailable(Error::new(cause)));
    }
    let stored = store.read::<KeyRecord>(Table::Outcomes, name).await.map_err(unavailable)?;
    if let Some((stored, first)) =
        stored.as_ref().and_then(|it| Some((it, it.value.first.as_ref()?)))
    {
        if first.input != fingerprint {
            let message = "this idempotency key was used with another input: use a new key";
            return Err(Failure::refused(codes::INVALID_INPUT, message));
        }
        // Options may name another database, where the write has not been made, or the same one.
        if first.options != store.options_hash() {
            let message = format!(
                "the call {} used this idempotency key in a program with other options, so its outcome may not hold here",
                first.call_id
            );
            return Err(Failure::refused(codes::INVALID_INPUT, message));
        }
        let State::Running(holder) = &first.state else {
            return Ok(Found::Outcome(first.call_id, first.state.clone()));
        };
        let known = &mut Default::default();
        if !store.is_abandoned(Table::Outcomes, stored, holder, known).await.map_err(unavailable)? {
            return Ok(Found::Busy);
        }
        // A crash may have come between the two records, and whoever is told of a doubt must be
        // able to have it settled.
        if is_listed {
            let work = doubts::record(
                call,
                keys::renewed(key, stored.value.undone),
                Some(name.to_owned()),
            );
            doubts::list(
                executor,
                &Work { call_id: first.call_id, holder: Some(holder.clone()), ..work },
            )
            .await;
        }
        return Ok(Found::Outcome(first.call_id, State::InDoubt));
    }
    executor.0.journal_shares.admit(call.options.caller(), store.info().capacity)?;

    let (holder, undone) =
        (ActiveHolder::new(store), stored.as_ref().map_or(0, |it| it.value.undone));
    let state = State::Running(holder.0.clone());
    let (input, options) = (fingerprint.to_owned(), store.options_hash());
    let first = Some(FirstCall { call_id: call.id, input, options, state });
    let work = is_listed.then(|| Work {
        holder: Some(holder.0.clone()),
        ..doubts::record(call, keys::renewed(key, undone), Some(name.to_owned()))
    });
    let held = Held {
        executor: executor.clone(),
        call_id: call.id,
        caller: call.options.caller().clone(),
        name: name.to_owned(),
        record: KeyRecord { undone, first },
        revision: stored.map(|it| it.revision),
        work: work.map(|work| (work, None)),
        secrets: None,
        has_fallback: contract.fallback.is_some(),
        _holder: holder,
    };
    let late = call.options.late_writes().cloned();
    let taking = executor.spawn_to_end(held.take(late)).expect("a call runs on a runtime");
    let taken = taking.await.unwrap_or_else(|error| Err(Error::new(error)));
    Ok(taken.map_err(unavailable)?.map_or(Found::Busy, Found::Claimed))
}

fn result_of(call: &ActiveCall<'_>, first: CallId, state: State) -> CallResult {
    let withheld = |why: &str| {
        let message = format!("the call {first} succeeded, but its output cannot be given: {why}");
        Err(Failure::refused(codes::UNAVAILABLE, message))
    };
    match state {
        State::Succeeded { output, answered_by } => {
            if !call.options.executor.accepts_output(call.index, output.as_bytes()) {
                return withheld("it does not fit this version of the skill");
            }
            answered_by.into_iter().for_each(|fallback| call.note_answered_by(fallback));
            Ok(output)
        }
        State::Withheld(why) => withheld(&why),
        State::Failed(error) => Err(Failure::new(error.into(), Cause::Refusal)),
        State::Running(_) | State::InDoubt => {
            Err(doubts::failure(first, "; `journal --in-doubt` tells an operator how to settle it"))
        }
    }
}

/// A key that a call holds. If the call is dropped, this waits for its write and stores the outcome.
struct Claim {
    held: Option<Held>,
    /// What to store if no write is late. `None` frees the key.
    state: Option<State>,
    late: Option<LateWrites>,
}

struct Held {
    executor: Executor,
    call_id: CallId,
    caller: Caller,
    name: String,
    record: KeyRecord,
    revision: Option<Revision>,
    /// The record that lists the call as in doubt if this process dies, and its revision.
    work: Option<(Work, Option<Revision>)>,
    secrets: Option<Arc<Secrets>>,
    has_fallback: bool,
    _holder: ActiveHolder,
}

impl Claim {
    fn held(&mut self) -> &mut Held {
        self.held.as_mut().expect("the claim is not concluded")
    }

    fn conclude(&mut self) -> Option<tokio::task::JoinHandle<()>> {
        let (held, state, late) = (self.held.take()?, self.state.take(), self.late.take());
        held.executor.clone().spawn_to_end(async move {
            let state = match late {
                Some(late) => held.after(late.wait_and_keep().await, state),
                None => state,
            };
            held.store(state).await;
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.conclude();
    }
}

impl Held {
    /// Writes both records. `None` if another call has taken the key first.
    async fn take(mut self, late: Option<LateWrites>) -> Result<Option<Box<Claim>>, Error> {
        let (store, id) = (Arc::clone(self.executor.journal()), self.call_id.to_string());
        let listing = async {
            let Some((work, _)) = &self.work else { return Ok(None) };
            store.write(Table::Unfinished, &id, None, work).await
        };
        let claiming = store.write(Table::Outcomes, &self.name, self.revision, &self.record);
        let (listed, claimed) = tokio::join!(listing, claiming);
        if let (Some((_, revision)), Ok(listed)) = (&mut self.work, &listed) {
            *revision = *listed;
        }
        let failure = match (listed, claimed) {
            (Ok(_), Ok(Some(revision))) => {
                self.revision = Some(revision);
                return Ok(Some(Box::new(Claim { held: Some(self), state: None, late })));
            }
            (_, Ok(None)) => {
                self.unlist().await?;
                return Ok(None);
            }
            (Err(error), _) | (_, Err(error)) => error,
        };
        // A write that failed may have been made all the same.
        self.executor.clone().spawn_to_end(async move {
            let _ = key_record::conclude(&*store, &self.name, self.call_id, None).await;
            let _ = self.unlist().await;
        });
        Err(failure)
    }

    /// The outcome, given how the call's late writes have ended.
    fn after(&self, end: LateEnd, answered: Option<State>) -> Option<State> {
        match end {
            LateEnd::Succeeded(output) => {
                Some(State::of_output(output, None, self.secrets.as_deref()))
            }
            // With a fallback, the error may be that of an attempt before the last.
            LateEnd::Failed(error) if !self.has_fallback => {
                State::of_error(&CallError::from(error))
            }
            LateEnd::Failed(error) => answered.or_else(|| State::of_error(&error.into())),
            LateEnd::Unknown => Some(State::InDoubt),
            // The next try would take a step that is not undone for its own.
            LateEnd::NotUndone(_) => answered.or(Some(State::InDoubt)),
            LateEnd::NoOutput => answered,
        }
    }

    async fn store(mut self, state: Option<State>) {
        let is_in_doubt = matches!(state, Some(State::InDoubt));
        let is_output = matches!(state, Some(State::Succeeded { .. }));
        let mut stored = self.replace(state).await;
        if stored.is_err() && is_output {
            let state = Some(State::Withheld("the journal could not hold it".to_owned()));
            stored =
                key_record::conclude(&**self.executor.journal(), &self.name, self.call_id, state)
                    .await;
        }
        let ended = match (stored, &mut self.work) {
            // Recovery frees this key once no record of the pipeline's run is left.
            (Ok(()), Some((work, _))) if is_in_doubt && work.kind == Kind::PipelineCall => Ok(()),
            (Ok(()), Some((work, revision))) if is_in_doubt => {
                work.holder = None;
                let (store, id) = (self.executor.journal(), self.call_id.to_string());
                store.write(Table::Unfinished, &id, *revision, work).await.map(drop)
            }
            (Ok(()), _) => self.unlist().await,
            (Err(error), _) => Err(error),
        };
        if let Err(cause) = ended {
            log!(error, call_id = %self.call_id, %cause, "a keyed call's outcome could not be stored, so it is in doubt");
        }
    }

    /// A conflict means that an operator or an undo step has freed the key, which then stays free.
    async fn replace(&mut self, state: Option<State>) -> Result<(), Error> {
        let (store, first) = (self.executor.journal(), self.record.first.take());
        self.record.first = first.zip(state).map(|(first, state)| FirstCall { state, ..first });
        if let (KeyRecord { undone: 0, first: None }, Some(revision)) =
            (&self.record, self.revision)
        {
            return patiently(|| store.delete(Table::Outcomes, &self.name, revision))
                .await
                .map(drop);
        }
        let text = serde_json::to_string(&self.record).map_err(Error::new)?;
        let put = || store.put(Table::Outcomes, &self.name, self.revision, &text);
        if store.largest_value().is_some_and(|largest| text.len() > largest) {
            put().await?
        } else {
            patiently(put).await?
        };
        self.executor.0.journal_shares.count(&self.caller, text.len());
        Ok(())
    }

    async fn unlist(&self) -> Result<(), Error> {
        let (store, id) = (self.executor.journal(), self.call_id.to_string());
        match self.work {
            None => Ok(()),
            Some((_, Some(revision))) if store.delete(Table::Unfinished, &id, revision).await? => {
                Ok(())
            }
            // A server that took this process for dead has changed the record.
            Some(_) => store.remove(&id).await,
        }
    }
}
