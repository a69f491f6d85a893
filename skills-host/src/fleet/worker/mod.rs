//! The side of a fleet that runs skills.

mod builder;
mod call;
mod crashes;
mod endpoint;
mod health;
mod heartbeat;
mod offer;
mod rates;
mod service;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use async_nats::{HeaderMap, Subject};
use bytes::Bytes;
use parking_lot::Mutex;
use skills_core::extend::log::log;
use skills_core::{Contract, Executor};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::DropGuard;
use tokio_util::task::TaskTracker;

use super::contracts::{Bucket, Catalog, Following};
use super::{Connection, Error, Result, cannot, payloads, subjects};
use crate::admission::CallLimiter;
use crate::admission::in_flight::InFlight;
pub use builder::WorkerBuilder;

/// How often the worker recreates a missing bucket of payloads, which callers may not be allowed to do.
const CHECK_INTERVAL: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(1);

/// A worker that takes calls. If it is dropped, it drains in the background.
#[must_use = "a worker stops when it is dropped"]
pub struct Worker {
    contracts: Vec<Contract>,
    stop: DropGuard,
    task: JoinHandle<()>,
}

struct Shared {
    connection: Arc<Connection>,
    executor: Executor,
    /// Tells this worker from others in announcements and reports.
    id: String,
    offers: Mutex<Vec<Arc<offer::Offer>>>,
    /// The tasks that take calls from the offers' subscriptions.
    receivers: TaskTracker,
    following: Following,
    /// The last catalog whose orders are in force.
    in_force: watch::Sender<Arc<Catalog>>,
    is_survey_denied: AtomicBool,
    crashes: Mutex<crashes::Crashes>,
    /// Each skill's number of calls, and when it reached that.
    last_calls: Mutex<HashMap<String, (u64, Option<i64>)>>,
    limiter: CallLimiter,
    in_flight: InFlight<heartbeat::CallKey, heartbeat::Heartbeat>,
    /// Where async skills run, so that none can delay a heartbeat or a deadline.
    skills_runtime: Handle,
}

impl Worker {
    /// The skills that it started with. It also offers those that are added to its executor later.
    pub fn contracts(&self) -> &[Contract] {
        &self.contracts
    }

    /// Leaves new calls to other workers, and answers those that it was sent.
    /// Calls that outlast the [grace period](WorkerBuilder::grace) are cancelled.
    pub async fn drain(self) {
        drop(self.stop);
        let _ = self.task.await;
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.contracts().iter().map(Contract::id)).finish()
    }
}

impl Shared {
    /// Creates the buckets and streams that calls need, and publishes the contracts. A server that
    /// has lost its data gets the orders back too.
    async fn provision(&self, catalog: &Catalog) -> Result<()> {
        let action = "create the bucket of payloads";
        payloads::prepare(&self.connection).await.map_err(cannot(action))?;
        let bucket = Bucket::open(&self.connection).await?;
        for (name, steering) in &catalog.steering {
            bucket.restore(name, steering).await?;
        }
        bucket.publish(&Vec::from_iter(self.offers().iter().map(|it| it.contract.clone()))).await?;
        self.set_rates(false).await
    }

    /// Provisions again after each reconnect, since a restarted server may have lost its data.
    async fn rejoin(&self) {
        let mut reconnects = self.connection.reconnects.subscribe();
        loop {
            if tokio::time::timeout(CHECK_INTERVAL, reconnects.changed()).await.is_err() {
                if self.connection.is_up() {
                    let _ = payloads::prepare(&self.connection).await;
                }
                continue;
            }
            // This is taken first, since the catalog soon follows what the server has now.
            let before = self.in_force.borrow().clone();
            self.announce(subjects::JOINED.into(), &self.offers(), false).await;
            while let Err(error) = self.provision(&before).await {
                log!(error, "{error}");
                if matches!(error, Error::Refused(_)) {
                    break;
                }
                tokio::time::sleep(RETRY).await;
            }
            self.announce(subjects::JOINED.into(), &self.offers(), false).await;
        }
    }

    /// Sends a reply. A failure is only logged, since a caller that hears nothing fails the call itself.
    async fn send(&self, reply: Subject, headers: HeaderMap, payload: Bytes) {
        let client = &self.connection.client;
        if let Err(error) = client.publish_with_headers(reply, headers, payload).await {
            log!(warn, %error, "a reply could not be sent");
        }
    }
}
