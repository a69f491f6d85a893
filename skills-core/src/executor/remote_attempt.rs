//! One attempt of a skill that runs on a fleet's worker, and its deadline.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::executor::backend::remote::FleetLink;
use crate::executor::backend::remote::job::{Delivery, RemoteJob};
use crate::executor::{ActiveCall, Failure, grace};
use crate::{Contract, codes};

/// How fast a large input is assumed to travel.
const BYTES_A_MILLISECOND: usize = 4096;

/// `changed` is a timeout that the builder or an override has set.
pub(super) async fn run(
    call: &ActiveCall<'_>,
    link: &FleetLink,
    input: &[u8],
    changed: Option<Duration>,
) -> Result<String, Failure> {
    let (contract, now) = (call.contract, Instant::now());
    let own = now + changed.unwrap_or_else(|| longest_wait(contract, input));
    let deadline = call.deadline.map_or(own, |callers| call.options.real(callers).min(own));
    let job = RemoteJob {
        minors: call.snapshot.remote_minors(call.entry()),
        input,
        call_id: call.id,
        key: call.key(),
        options: call.options,
        deadline,
    };
    let mut pending = Pending { call, delivery: Delivery::default() };
    if deadline > now
        && let Ok(result) = timeout_at(deadline, job.send(link, &mut pending.delivery)).await
        && Instant::now() < deadline
    {
        let may_run_on = |it: &Failure| it.error.0.is_lost || it.error.code() == codes::TIMEOUT;
        pending.delivery.late_end.take_if(|_| !result.as_ref().is_err_and(may_run_on));
        return result;
    }
    drop(pending);
    let own_timeout = (deadline == own).then(|| changed.unwrap_or(contract.timeout()));
    let mut failure = Failure::timeout(contract, own_timeout, call.has_run());
    failure.error.0.is_lost = own_timeout.is_some();
    Err(failure)
}

/// Tells the call whether its request may have been delivered, however the attempt ends.
struct Pending<'a> {
    call: &'a ActiveCall<'a>,
    delivery: Delivery,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if self.delivery.may_have_arrived {
            self.call.note_run();
            if let Some(end) = self.delivery.late_end.take() {
                grace::await_remote_end(self.call, end);
            }
        }
    }
}

/// The skill's timeout, plus time for the worker's queue and for the network.
fn longest_wait(contract: &Contract, input: &[u8]) -> Duration {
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
