//! The side of a fleet that runs skills.

mod builder;
mod call;
mod endpoint;
mod heartbeat;
mod rates;
mod service;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_nats::{HeaderMap, Subject};
use bytes::Bytes;
use skills_core::extend::fleet::own_skills;
use skills_core::extend::log::log;
use skills_core::{Contract, Executor};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio_util::sync::DropGuard;

use super::{Connection, Error, Result, cannot, contracts, payloads, subjects};
use crate::admission::CallLimiter;
use crate::admission::in_flight::InFlight;
pub use builder::WorkerBuilder;

/// How often the worker recreates a missing bucket of payloads, which callers may not be allowed to do.
const CHECK_INTERVAL: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(1);

/// A worker that takes calls. If it is dropped, it drains in the background.
#[must_use = "a worker stops when it is dropped"]
pub struct Worker {
    shared: Arc<Shared>,
    stop: DropGuard,
    task: JoinHandle<()>,
}

struct Shared {
    connection: Arc<Connection>,
    executor: Executor,
    offered: Vec<Contract>,
    limiter: CallLimiter,
    in_flight: InFlight<heartbeat::CallKey, heartbeat::Heartbeat>,
    /// Where async skills run, so that none can delay a heartbeat or a deadline.
    skills_runtime: Handle,
}

impl Worker {
    /// The skills that it offers.
    pub fn contracts(&self) -> &[Contract] {
        &self.shared.offered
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
    /// Creates the buckets and streams that calls need, and publishes the contracts.
    async fn provision(&self) -> Result<()> {
        let action = "create the bucket of payloads";
        payloads::prepare(&self.connection).await.map_err(cannot(action))?;
        contracts::publish(&self.connection, &self.offered).await?;
        for contract in Vec::from_iter(own_skills(&self.executor).into_iter().flatten()) {
            let action = format!("count the calls of `{}`", contract.id());
            rates::prepare(&self.connection, contract).await.map_err(cannot(action))?;
        }
        Ok(())
    }

    async fn announce(&self) {
        let _ = self.connection.client.publish(subjects::JOINED, Bytes::new()).await;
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
            self.announce().await;
            while let Err(error) = self.provision().await {
                log!(error, "{error}");
                if matches!(error, Error::Refused(_)) {
                    break;
                }
                tokio::time::sleep(RETRY).await;
            }
            self.announce().await;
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
