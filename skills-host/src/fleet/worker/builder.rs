use std::sync::Arc;
use std::time::Duration;

use skills_core::extend::fleet::share_rate_limits;
use skills_core::extend::log::log;
use skills_core::{Contract, Executor};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::health::Saved;
use super::offer::{self, Filter, Offer};
use super::rates::Rates;
use super::{Shared, Worker, service};
use crate::admission::{CallLimiter, GRACE, MAX_IN_FLIGHT};
use crate::fleet::contracts::Catalog;
use crate::fleet::{Connection, Error, cannot, subjects};

/// How long a worker that stops waits for its last reports to be saved.
const LAST_SAVE: Duration = Duration::from_secs(2);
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
    filter: Filter,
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
        let filter = Box::new(|_: &Contract| true);
        Self { connection, executor, filter, max_in_flight: MAX_IN_FLIGHT, grace: GRACE }
    }

    /// Offers only the skills that pass this test, and any earlier one, and their fallbacks.
    /// It is also asked about each skill that is added to the executor later.
    pub fn offer(mut self, test: impl Fn(&Contract) -> bool + Send + Sync + 'static) -> Self {
        let earlier = self.filter;
        self.filter = Box::new(move |contract| earlier(contract) && test(contract));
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
        let Self { connection, executor, filter, max_in_flight, grace } = self;
        let advice = "its executor calls a fleet too, so it must be built with `prefer_linked()`";
        let chosen =
            offer::chosen(&executor, &filter).ok_or(advice).map_err(cannot("start the worker"))?;
        if chosen.is_empty() {
            return Err(cannot("start the worker")("it has no skill of its own to offer"));
        }
        let following = Catalog::follow(&connection).await?;
        let catalog = following.catalog.borrow().clone();
        let shared = Arc::new(Shared {
            connection,
            executor,
            id: std::iter::repeat_with(fastrand::alphanumeric).take(22).collect(),
            offers: Vec::from_iter(chosen.iter().cloned().map(Offer::new)).into(),
            receivers: Default::default(),
            following,
            in_force: watch::Sender::new(Arc::clone(&catalog)),
            is_survey_denied: false.into(),
            crashes: Default::default(),
            last_calls: Default::default(),
            limiter: CallLimiter::new(max_in_flight, grace),
            in_flight: Default::default(),
            skills_runtime: crate::skills_runtime::handle().map_err(cannot("start the worker"))?,
        });
        shared.provision(&catalog).await?;
        share_rate_limits(&shared.executor, Rates(Arc::clone(&shared.connection)));
        for Contract { name, version, .. } in &chosen {
            if catalog.steering(name).is_retired(version) {
                log!(warn, skill = name.as_str(), %version, "a version is retired, and takes no calls");
            }
        }

        let stop = CancellationToken::new();
        let guard = stop.clone().drop_guard();
        let task = listen(shared, filter, stop).await?;
        Ok(Worker { contracts: chosen, stop: guard, task })
    }
}

/// Subscribes to all of a worker's subjects. The returned task ends once the worker has drained.
async fn listen(
    shared: Arc<Shared>,
    filter: Filter,
    stop: CancellationToken,
) -> Result<JoinHandle<()>, Error> {
    let mut saved = Saved::default();
    shared.check_crashes(&mut saved).await;
    let Connection { client, denials, .. } = &*shared.connection;
    let mut denials = denials.subscribe();
    let subscribe = async |subject| client.subscribe(subject).await.map_err(cannot("subscribe"));
    let cancels = subscribe(subjects::CANCEL).await?;
    let serving = Arc::clone(&shared).answer_service_requests(subscribe(service::SUBJECTS).await?);
    tokio::spawn(stop.clone().run_until_cancelled_owned(serving));
    let answering = Arc::clone(&shared).answer_probes(subscribe(subjects::SURVEY).await?, None);
    tokio::spawn(stop.clone().run_until_cancelled_owned(answering));
    let catalog = shared.following.catalog.borrow().clone();
    let obeyed = shared.obey(&catalog).await;

    shared.connection.round_trip().await;
    let denial = tokio::time::timeout(EVENT_DELAY, denials.recv()).await;
    // It is started even after a failure, to close what has been opened.
    let task = tokio::spawn(async move {
        let background =
            async { tokio::join!(shared.send_heartbeats(), shared.handle_cancellations(cancels)) };
        tokio::select! { () = run(&shared, &filter, saved, stop) => {}, _ = background => {} }
    });
    match denial {
        Ok(Ok(subject)) => Err(cannot(format!("use `{subject}`"))("NATS denies the permission")),
        _ => obeyed.map(|()| task),
    }
}

/// Works until it is told to stop, and then drains.
async fn run(shared: &Arc<Shared>, filter: &Filter, mut saved: Saved, stop: CancellationToken) {
    let (saving, following) = (shared.keep_saving(&mut saved), shared.follow(filter));
    let working = async {
        tokio::join!(following, saving, shared.keep_judging(), shared.keep_rates(), shared.rejoin())
    };
    stop.run_until_cancelled(working).await;

    // This is saved at once, since a worker that is killed while it drains has not crashed.
    saved.is_stopping = true;
    let (offers, saving) = (shared.offers(), shared.save(&mut saved, Duration::ZERO));
    let _ = tokio::join!(shared.close(&offers), tokio::time::timeout(LAST_SAVE, saving));
    shared.receivers.close();
    shared.receivers.wait().await;
    shared.limiter.drain(&shared.executor).await;
    let _ = tokio::time::timeout(LAST_SAVE, shared.save(&mut saved, Duration::ZERO)).await;
    shared.connection.round_trip().await;
}
