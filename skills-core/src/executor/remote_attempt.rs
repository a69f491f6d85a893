//! One attempt of a skill that runs elsewhere, and its deadline.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use crate::executor::attempt::Permits;
use crate::executor::backend::remote::job::{Delivery, RemoteJob};
use crate::executor::backend::remote::skill::{CompiledRoute, RouteKind};
use crate::executor::policy::routes::Chooser;
use crate::executor::{ActiveCall, Cause, Failure, grace};
use crate::{Contract, codes};

/// How fast a large input is assumed to travel.
const BYTES_A_MILLISECOND: usize = 4096;
/// Workers that have vanished may only be moving to another server, so they are asked again.
const PAUSE: Duration = Duration::from_millis(100);
const MOST_PAUSES: u32 = 10;

/// `changed` is a timeout that the builder or an override has set.
pub(super) async fn run(
    call: &ActiveCall<'_>,
    input: &[u8],
    changed: Option<Duration>,
    mut permits: Permits,
) -> Result<String, Failure> {
    let (contract, caller, routes) = (call.contract, call.options.caller(), call.routes());
    let own = Instant::now() + changed.unwrap_or_else(|| longest_wait(call, input));
    let deadline = call.deadline.map_or(own, |callers| call.options.real(callers).min(own));
    let own_timeout = (deadline == own).then(|| changed.unwrap_or(contract.timeout()));
    let job = RemoteJob {
        transport: call.transport(),
        shown: call.entry(),
        input,
        call_id: call.id,
        key: call.key(),
        options: call.options,
        deadline,
        suspended: call.snapshot.health.suspended_for(caller),
    };
    let arrivals = call.snapshot.fault_injector.is_none().then(|| call.transport().arrivals());
    let mut chooser = Chooser { routes, caller, arrivals, without_workers: 0 };
    let suits = |route: &CompiledRoute| job.suits(route).is_ok();
    let (mut candidates, mut pauses) = (chooser.candidates(suits), 0);
    if candidates == 0 {
        return Err(job.suits(&routes[0]).expect_err("no route suits"));
    }
    loop {
        let choice = chooser.choose(candidates)?;
        call.note_route(Some(choice.index));
        let mut result = match send(call, &job, choice.route, own_timeout, &mut permits).await {
            Some(result) => result,
            None => {
                call.note_route(None);
                chooser.without_workers |= 1 << choice.index;
                let had_workers = routes.iter().any(CompiledRoute::is_exact);
                let is_due = |it: &CompiledRoute| {
                    it.kind != RouteKind::MinorWithWithdrawn || pauses == MOST_PAUSES
                };
                candidates = chooser.candidates(|route| is_due(route) && suits(route));
                if candidates != 0 {
                    continue;
                } else if had_workers && pauses < MOST_PAUSES && Instant::now() + PAUSE < deadline {
                    drop(choice);
                    sleep(PAUSE).await;
                    (chooser.without_workers, pauses) = (0, pauses + 1);
                    candidates = chooser.candidates(suits);
                    continue;
                }
                let message =
                    format!("no worker of `{}` {} is alive", contract.name, contract.version);
                Err(Failure::not_now(codes::UNAVAILABLE, message, None)
                    .caused_by(Cause::Malfunction))
            }
        };
        let is_lost = result.as_ref().is_err_and(|failure| failure.error.0.is_lost);
        choice.record(call.assess(&mut result), is_lost, call.monitor().thresholds());
        return result;
    }
}

/// `None` if the route has no worker. `own_timeout` is set unless the deadline is the caller's.
async fn send(
    call: &ActiveCall<'_>,
    job: &RemoteJob<'_>,
    route: &CompiledRoute,
    own_timeout: Option<Duration>,
    permits: &mut Permits,
) -> Option<Result<String, Failure>> {
    let (mut pending, deadline) =
        (Pending { call, input: job.input, permits, delivery: Delivery::default() }, job.deadline);
    if deadline > Instant::now()
        && let Ok(result) = timeout_at(deadline, job.send(route, &mut pending.delivery)).await
        && Instant::now() < deadline
    {
        let may_run_on = |it: &Failure| it.error.0.is_lost || it.error.code() == codes::TIMEOUT;
        let is_running = result.as_ref().is_some_and(|it| it.as_ref().is_err_and(may_run_on));
        pending.delivery.late_end.take_if(|_| !is_running);
        // Only a fleet's worker may yet tell how a write ended whose answer is lost.
        let is_lost = matches!(&result, Some(Err(failure)) if failure.error.0.is_lost);
        if pending.delivery.late_end.take_if(|_| is_lost && !call.entry().is_of_fleet).is_some() {
            grace::note_unknown_end(call);
        }
        if let Some((result, original)) = result.as_ref().zip(pending.delivery.mcp_result.take()) {
            call.note_mcp_result(result, original);
        }
        return result;
    }
    drop(pending);
    let mut failure = Failure::timeout(call.contract, own_timeout, call.has_run());
    failure.error.0.is_lost = own_timeout.is_some() && call.entry().is_of_fleet;
    Some(Err(failure))
}

/// Tells the call whether its request may have been delivered, however the attempt ends.
struct Pending<'a> {
    call: &'a ActiveCall<'a>,
    input: &'a [u8],
    /// A write that goes on keeps them.
    permits: &'a mut Permits,
    delivery: Delivery,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if self.delivery.may_have_arrived {
            self.call.note_run();
            match self.delivery.late_end.take() {
                Some(end) if self.call.entry().is_of_fleet => {
                    grace::await_workers_end(self.call, end)
                }
                Some(end) => {
                    let permits = std::mem::replace(self.permits, Permits::NONE);
                    grace::record_remote_end(self.call, self.input, end, permits);
                }
                None => {}
            }
        }
    }
}

/// The skill's timeout. A fleet's worker enforces that, so there it is more by the time for the
/// worker's queue and for the network.
fn longest_wait(call: &ActiveCall<'_>, input: &[u8]) -> Duration {
    let (contract, timeout) = (call.contract, call.contract.timeout());
    if !call.entry().is_of_fleet {
        return timeout;
    }
    let turns_in_queue = match contract {
        Contract { isolate: Some(_), .. } => 2,
        Contract { max_concurrency: Some(_), .. } => 1,
        _ => 0,
    };
    let transit = (timeout / 4).clamp(Duration::from_millis(100), Duration::from_secs(1));
    let transfer = Duration::from_millis((input.len() / BYTES_A_MILLISECOND) as u64);
    timeout * (1 + turns_in_queue) + transit + transfer
}
