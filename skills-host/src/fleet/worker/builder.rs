use std::sync::Arc;
use std::time::Duration;

use async_nats::Subscriber;
use futures_util::future::join_all;
use skills_core::extend::fleet::{own_skills, share_rate_limits};
use skills_core::{Contract, Executor};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::endpoint::{self, Endpoint};
use super::rates::Rates;
use super::service::Service;
use super::{Shared, Worker};
use crate::admission::{CallLimiter, GRACE, MAX_IN_FLIGHT};
use crate::fleet::{Connection, Error, cannot, subjects};

/// How long callers have to hear that a worker leaves.
const LEAVE_NOTICE: Duration = Duration::from_millis(250);
/// The longest that async-nats takes to pass a permission error on to its listeners.
const EVENT_DELAY: Duration = Duration::from_millis(20);

/// Chooses what a [`Worker`] offers, and how much it takes on.
///
/// ```
/// # use skills_host::fleet::{Error, Fleet};
/// # async fn example(fleet: Fleet, executor: skills_core::Executor) -> Result<(), Error> {
/// let worker = fleet.worker(executor).offer(|contract| contract.read_only).start().await?;
/// # Ok(()) }
/// ```
#[must_use]
pub struct WorkerBuilder {
    connection: Arc<Connection>,
    executor: Executor,
    /// The skills to offer. `None` if the executor may replace its own skills with a fleet's.
    chosen: Option<Vec<Contract>>,
    max_in_flight: u16,
    grace: Duration,
}

impl std::fmt::Debug for WorkerBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WorkerBuilder").field("grace", &self.grace).finish_non_exhaustive()
    }
}

impl WorkerBuilder {
    pub(in crate::fleet) fn new(connection: Arc<Connection>, executor: Executor) -> Self {
        let chosen = own_skills(&executor).map(|own| own.cloned().collect());
        Self { connection, executor, chosen, max_in_flight: MAX_IN_FLIGHT, grace: GRACE }
    }

    /// Offers only the skills that pass this test, and any earlier one, and their fallbacks.
    pub fn offer(mut self, test: impl Fn(&Contract) -> bool) -> Self {
        self.chosen.iter_mut().for_each(|chosen| chosen.retain(&test));
        self
    }

    /// Calls in flight: 1,024. A call counts once more for each 256 KiB of its input.
    pub fn max_in_flight(mut self, calls: u16) -> Self {
        self.max_in_flight = calls.max(1);
        self
    }

    /// How long calls may go on once the worker is told to drain: 30 s.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }

    /// Publishes the contracts, and starts to take calls.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] as for [`publish`](crate::fleet::Fleet::publish), and if there is
    /// nothing to offer, or the server lacks JetStream or denies a permission.
    pub async fn start(self) -> Result<Worker, Error> {
        let Self { connection, executor, chosen, max_in_flight, grace } = self;
        let advice = "its executor calls a fleet too, so it must be built with `prefer_linked()`";
        let chosen = chosen.ok_or(advice).map_err(cannot("start the worker"))?;
        if chosen.is_empty() {
            return Err(cannot("start the worker")("it has no skill of its own to offer"));
        }
        let shared = Arc::new(Shared {
            offered: with_fallbacks(chosen, &executor),
            connection,
            executor,
            limiter: CallLimiter::new(max_in_flight, grace),
            in_flight: Default::default(),
            skills_runtime: crate::skills_runtime::handle().map_err(cannot("start the worker"))?,
        });
        shared.provision().await?;
        share_rate_limits(&shared.executor, Rates(Arc::clone(&shared.connection)));

        let stop = CancellationToken::new();
        let guard = stop.clone().drop_guard();
        let task = listen(&shared, stop).await?;
        shared.announce().await;
        shared.connection.round_trip().await;
        Ok(Worker { shared, stop: guard, task })
    }
}

/// Adds the fallbacks of the offered skills, since callers invoke a fallback through the fleet.
fn with_fallbacks(mut offered: Vec<Contract>, executor: &Executor) -> Vec<Contract> {
    let own: Vec<_> = own_skills(executor).into_iter().flatten().collect();
    let mut next = 0;
    while let Some(contract) = offered.get(next) {
        let fallback = (contract.fallback.as_ref())
            .and_then(|fallback| executor.registry().get(&fallback.skill).ok())
            .filter(|fallback| own.contains(fallback) && !offered.contains(fallback));
        offered.extend(fallback.cloned());
        next += 1;
    }
    offered
}

/// Subscribes to all of a worker's subjects. The returned task ends once the worker has drained.
async fn listen(shared: &Arc<Shared>, stop: CancellationToken) -> Result<JoinHandle<()>, Error> {
    let Connection { client, denials, .. } = &*shared.connection;
    let mut denials = denials.subscribe();
    let subscribe = async |subject: String| {
        let subscribed = client.queue_subscribe(subject, subjects::QUEUE_GROUP.to_owned()).await;
        subscribed.map_err(cannot("subscribe"))
    };
    let cancels = client.subscribe(subjects::CANCEL).await.map_err(cannot("subscribe"))?;
    let requests = client.subscribe(Service::SUBJECTS).await.map_err(cannot("subscribe"))?;
    let leave = CancellationToken::new();
    let (mut services, mut receivers) = (Vec::new(), Vec::new());
    for contract in &shared.offered {
        let endpoints = Endpoint::of(contract);
        for endpoint in &endpoints {
            let calls = subscribe(endpoint.subject.clone()).await?;
            let taking = Arc::clone(endpoint).take_calls(Arc::clone(shared), calls, leave.clone());
            receivers.push(tokio::spawn(taking));
        }
        let probes = subscribe(subjects::alive(contract)).await?;
        let answering = endpoint::answer_probes(Arc::clone(shared), probes);
        tokio::spawn(stop.clone().run_until_cancelled_owned(answering));
        services.push(Service::new(endpoints));
    }
    let serving = Service::answer(services, Arc::clone(shared), requests);
    tokio::spawn(stop.clone().run_until_cancelled_owned(serving));
    let task = tokio::spawn(run_worker(Arc::clone(shared), [stop, leave], receivers, cancels));

    shared.connection.round_trip().await;
    match tokio::time::timeout(EVENT_DELAY, denials.recv()).await {
        Ok(Ok(subject)) => Err(cannot(format!("use `{subject}`"))("NATS denies the permission")),
        _ => Ok(task),
    }
}

async fn run_worker(
    shared: Arc<Shared>,
    [stop, leave]: [CancellationToken; 2],
    receivers: Vec<JoinHandle<()>>,
    cancels: Subscriber,
) {
    let draining = async {
        // Probes go unanswered from here on. If this was a minor's last worker, callers
        // turn to an older one while it still takes their calls.
        stop.cancelled().await;
        shared.connection.round_trip().await;
        shared.announce().await;
        tokio::time::sleep(LEAVE_NOTICE).await;
        leave.cancel();
        join_all(receivers).await;
        shared.limiter.drain(&shared.executor).await;
        shared.connection.round_trip().await;
    };
    let (heartbeats, cancels) = (shared.send_heartbeats(), shared.handle_cancellations(cancels));
    let background = async { tokio::join!(heartbeats, cancels, shared.rejoin()) };
    tokio::select! { () = draining => {}, _ = background => {} }
}
