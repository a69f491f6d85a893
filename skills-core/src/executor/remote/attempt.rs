//! One attempt of a skill that runs on a worker, whose word is never taken on trust.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use skills_schema::compare::covers;
use skills_schema::validation::Wording;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use super::Link;
use crate::__host::remote::{Answer, Relay, Request};
use crate::executor::LateEnd;
use crate::executor::dispatch::Flight;
use crate::executor::failure::Failure;
use crate::registry::Entry;
use crate::{Contract, codes};

/// How fast a large input is assumed to travel.
const BYTES_A_MILLISECOND: usize = 4096;

/// `shortened` is a timeout that the builder has set.
pub(in crate::executor) async fn attempt(
    flight: &Flight<'_>,
    link: &Link,
    input: &[u8],
    shortened: Option<Duration>,
) -> Result<String, Failure> {
    let (contract, now) = (flight.contract, Instant::now());
    let own = now + shortened.unwrap_or_else(|| patience(contract, input));
    let deadline = flight.deadline.map_or(own, |callers| callers.min(own));
    let mut pending = PendingWrite { flight, end: None };
    if deadline > now
        && let Ok(result) = timeout_at(deadline, ask(&mut pending, link, input, deadline)).await
        && Instant::now() < deadline
    {
        let may_run_on = |it: &Failure| it.error.0.is_lost || it.error.code() == codes::TIMEOUT;
        pending.end.take_if(|_| !result.as_ref().is_err_and(may_run_on));
        return result;
    }
    let own_timeout = (deadline == own).then(|| shortened.unwrap_or(contract.timeout()));
    let mut failure = Failure::timeout(contract, own_timeout, flight.has_run());
    failure.error.0.is_lost = own_timeout.is_some();
    Err(failure)
}

/// If it is dropped with an `end` to hear of, the worker may still be at the write.
struct PendingWrite<'a> {
    flight: &'a Flight<'a>,
    end: Option<oneshot::Receiver<LateEnd>>,
}

impl Drop for PendingWrite<'_> {
    fn drop(&mut self) {
        if let Some(end) = self.end.take().filter(|_| self.flight.has_run()) {
            self.flight.await_remote_end(end);
        }
    }
}

/// The worker keeps the skill's timeout. To that come its queue and the way there and back.
fn patience(contract: &Contract, input: &[u8]) -> Duration {
    let timeout = contract.timeout();
    let turns_in_queue = match contract {
        Contract { isolate: Some(_), .. } => 2,
        Contract { max_concurrency: Some(_), .. } => 1,
        _ => 0,
    };
    let transit = (timeout / 4).clamp(Duration::from_millis(100), Duration::from_secs(1));
    let transfer = Duration::from_millis((input.len() / BYTES_A_MILLISECOND) as u64);
    timeout * (1 + turns_in_queue) + transit + transfer
}

/// Asks for the contract's minor and, if its last worker has just gone, for older ones that will do.
async fn ask(
    pending: &mut PendingWrite<'_>,
    link: &Link,
    input: &[u8],
    deadline: Instant,
) -> Result<String, Failure> {
    let flight = pending.flight;
    let Flight { shared, contract, terms, .. } = flight;
    let shown = &shared.registry.entries[flight.index];
    if let Some(&types) = terms.types {
        shown.shortfalls.check(types, contract)?;
    }
    let minors = shared.edition.iter().flat_map(|edition| edition.minors(shown));
    for (age, minor) in minors.enumerate() {
        if age > 0 && !can_stand_in(minor, flight, input) {
            break;
        }
        let is_awaited = flight.is_write() && terms.late_writes().is_some();
        let late_end;
        (late_end, pending.end) = is_awaited.then(oneshot::channel).unzip();
        let request = Request {
            contract: minor.written(),
            input,
            relay: Relay { call_id: flight.id, depth: flight.depth },
            caller: terms.caller(),
            trace: terms.trace(),
            progress: terms.progress.as_ref(),
            deadline,
            output_limit: shared.limits.output_bytes,
            late_end,
        };
        let had_run = flight.has_run.swap(true, Relaxed);
        let answer = link.transport.send(request).await;
        if matches!(answer, Answer::NoWorker | Answer::NotSent(_) | Answer::Forbidden(_)) {
            flight.has_run.store(had_run, Relaxed);
        }
        return match answer {
            Answer::NoWorker => continue,
            Answer::Output(output) => flight.accept(output, &flight.validators()?.output),
            Answer::Error(complaint) if complaint.code() == codes::CANCELLED => {
                Err(Failure::lost("the worker gave the call up as it stopped".to_owned(), contract))
            }
            Answer::Error(complaint) => Err((complaint.believed(contract))
                .map_or_else(|cause| Failure::unknown(cause, contract, true), Failure::from)),
            Answer::TooLarge => {
                let limit = shared.limits.output_bytes;
                let message = format!("the skill's output is past the limit of {limit} bytes");
                Err(Failure::exhausted(message, contract))
            }
            Answer::NotSent(cause) => Err(Failure::unavailable(cause, contract)),
            Answer::Forbidden(message) => Err(Failure::refused(codes::FORBIDDEN, message)),
            Answer::Lost(cause) => Err(Failure::lost(cause, contract)),
        };
    }
    let message = format!("no worker of `{}` {} is alive", contract.name, contract.version);
    let mut failure = Failure::not_now(codes::UNAVAILABLE, message, None);
    failure.error.0.is_fault = true;
    Err(failure)
}

/// An older minor may take fewer inputs, promise less, and give outputs that lack a field.
fn can_stand_in(minor: &Entry, flight: &Flight<'_>, input: &[u8]) -> bool {
    let (older, shown) = (minor.written(), flight.contract);
    older.read_only >= shown.read_only
        && older.is_repeatable() >= shown.is_repeatable()
        && minor.validators(older).is_ok_and(|validators| {
            let limits = &flight.shared.limits;
            validators.input.read_input(input, limits, Wording::None, |_| Ok(())).is_ok()
        })
        && (older.output_schema == shown.output_schema
            || covers(&shown.output_schema, &older.output_schema))
}
