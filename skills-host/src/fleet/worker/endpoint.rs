//! One subject on which a skill takes calls, and how a worker leaves it without dropping a call.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use async_nats::Subscriber;
use async_nats::service::endpoint::Stats;
use async_nats::service::error::Error as ServiceError;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use skills_core::{Contract, Version};
use tokio::task::unconstrained;
use tokio_util::sync::CancellationToken;

use super::{Shared, call};
use crate::fleet::subjects;

/// How many requests are started together. They share the waking of a thread, and their replies a write.
const BATCH: usize = 64;
/// The most minors before its own that a worker serves. Each takes a subscription.
const OLDER_MINORS: u64 = 255;
/// How long a leaving worker waits for calls that other servers of a cluster have sent already.
const LINGER: Duration = Duration::from_millis(100);

pub(super) struct Endpoint {
    /// `name@major`.
    pub(super) skill: String,
    pub(super) subject: String,
    pub(super) is_write: bool,
    /// The size of the last output, as a guess at the next one's.
    pub(super) output_bytes: AtomicUsize,
    stats: Mutex<Stats>,
}

impl Endpoint {
    /// An endpoint for each minor up to the contract's own, and last one for its exact version.
    pub(super) fn of(contract: &Contract) -> Vec<Arc<Self>> {
        let Version { major, minor: own, patch, .. } = contract.version;
        let endpoint = |(name, subject): (String, String)| {
            let stats = Stats {
                name,
                subject: subject.clone(),
                queue_group: subjects::QUEUE_GROUP.to_owned(),
                ..Stats::default()
            };
            Arc::new(Self {
                skill: contract.id(),
                subject,
                is_write: !contract.read_only,
                output_bytes: 0.into(),
                stats: Mutex::new(stats),
            })
        };
        let minor =
            |minor| (format!("v{major}-{minor}"), subjects::call_minor(contract, minor, "*"));
        let exact = (format!("v{major}-{own}-{patch}"), subjects::call_version(contract, "*"));
        (own.saturating_sub(OLDER_MINORS)..=own).map(minor).chain([exact]).map(endpoint).collect()
    }

    pub(super) async fn take_calls(
        self: Arc<Self>,
        shared: Arc<Shared>,
        mut calls: Subscriber,
        stop: CancellationToken,
    ) {
        self.take_until(&shared, &mut calls, stop.cancelled()).await;
        // `unsubscribe` and `drain` would drop the calls that are on their way. Given a limit too
        // large to parse, the server ends the subscription while the client goes on receiving.
        let _ = calls.unsubscribe_after(u64::MAX).await;
        let all_have_come = async {
            shared.connection.round_trip().await;
            tokio::time::sleep(LINGER).await;
        };
        self.take_until(&shared, &mut calls, all_have_come).await;
        while let Some(Some(request)) = unconstrained(calls.next()).now_or_never() {
            call::accept(&shared, &self, request).map(tokio::spawn);
        }
    }

    async fn take_until(
        self: &Arc<Self>,
        shared: &Arc<Shared>,
        calls: &mut Subscriber,
        end: impl Future<Output = ()>,
    ) {
        let mut calls = std::pin::pin!(calls.take_until(end).ready_chunks(BATCH));
        let accept = |request| call::accept(shared, self, request);
        // Small calls share this task, so that their replies leave together.
        let mut work = FuturesUnordered::new();
        loop {
            // All replies that are ready go first. Tokio's budget would end this task's turn after
            // some twenty, and each turn costs a write here and a read in the server. The requests
            // still use the budget up, so other tasks get their turn.
            tokio::select! {
                biased;
                Some(()) = unconstrained(work.next()) => {}
                batch = calls.next() => match batch {
                    Some(batch) => work.extend(batch.into_iter().filter_map(accept)),
                    None => break,
                },
            }
        }
        tokio::spawn(work.count());
    }

    pub(super) fn count(&self, took: Duration, error: Option<ServiceError>) {
        let mut stats = self.stats.lock();
        stats.requests += 1;
        stats.processing_time += took;
        if error.is_some() {
            stats.errors += 1;
            stats.last_error = error;
        }
    }

    pub(super) fn stats(&self) -> Stats {
        let mut stats = self.stats.lock().clone();
        stats.average_processing_time = stats.processing_time.div_f64(stats.requests.max(1) as f64);
        stats
    }
}
