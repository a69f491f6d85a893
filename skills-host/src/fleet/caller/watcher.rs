//! Watches the bucket of contracts, and lists for each skill the newest minor that has a worker.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_nats::Subscriber;
use async_nats::jetstream::kv::{Entry, Operation, Watch};
use futures_util::future::{OptionFuture, join_all};
use futures_util::{FutureExt, StreamExt};
use skills_core::extend::fleet::{Listing, RemoteSkill};
use skills_core::extend::log::log;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use crate::fleet::contracts::{self, Record};
use crate::fleet::{Connection, Result, cannot, subjects};

/// How often the workers are probed when no event prompts it.
const CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// Events that come within this time are handled together.
const DEBOUNCE: Duration = Duration::from_millis(25);
const ENTRY_TIMEOUT: Duration = Duration::from_secs(10);

/// What the watcher and the calls tell each other.
#[derive(Default)]
pub(in crate::fleet) struct Signals {
    /// Counts the times that a worker has joined, or the connection has come back.
    pub(super) arrivals: AtomicU64,
    /// Notified when a call finds no worker, so that the listing is checked at once.
    pub(super) found_no_worker: Notify,
}

struct Watcher {
    connection: Arc<Connection>,
    /// Only a deletion removes an entry, so the list survives a server that loses its data.
    published: BTreeMap<String, Published>,
    /// None while there is no bucket, or no connection.
    changes: Option<Watch>,
    listing: watch::Sender<Arc<[RemoteSkill]>>,
}

struct Published {
    value: Vec<u8>,
    /// Newest first.
    minors: Vec<RemoteSkill>,
    /// The minor that last had a worker.
    chosen: Option<u64>,
}

/// Reads the contracts, and follows them for as long as somebody holds the listing.
pub(in crate::fleet) async fn start(
    connection: &Arc<Connection>,
) -> Result<(Listing, Arc<Signals>)> {
    let reconnects = connection.reconnects.subscribe();
    let joins = connection.client.subscribe(subjects::JOINED).await;
    let joins = joins.map_err(cannot("listen for workers"))?;
    let (sender, listing) = watch::channel(Arc::default());
    let (connection, published) = (Arc::clone(connection), BTreeMap::new());
    let mut watcher = Watcher { connection, published, changes: None, listing: sender };
    watcher.catch_up().await?;
    watcher.update_listing().await;
    let signals = Arc::<Signals>::default();
    tokio::spawn(watcher.follow(joins, reconnects, Arc::clone(&signals)));
    Ok((listing, signals))
}

impl Watcher {
    async fn follow(
        mut self,
        mut joins: Subscriber,
        mut reconnects: watch::Receiver<()>,
        signals: Arc<Signals>,
    ) {
        loop {
            let mut has_arrived = false;
            tokio::select! {
                () = self.listing.closed() => return,
                Some(change) = OptionFuture::from(self.changes.as_mut().map(StreamExt::next)) => {
                    self.take(change.and_then(Result::ok));
                }
                Ok(()) = reconnects.changed() => {
                    // The old watch would miss writes to a bucket that has been made anew.
                    (self.changes, has_arrived) = (None, true);
                }
                Some(_) = joins.next() => has_arrived = true,
                () = signals.found_no_worker.notified() => {}
                () = sleep(CHECK_INTERVAL) => {}
            }
            while let Some(Some(_)) = joins.next().now_or_never() {
                has_arrived = true;
            }
            while let Some(change) = self.changes.as_mut().and_then(|it| it.next().now_or_never()) {
                self.take(change.and_then(Result::ok));
            }
            signals.arrivals.fetch_add(has_arrived.into(), Relaxed);
            if self.connection.is_up() {
                if self.changes.is_none()
                    && let Err(error) = self.catch_up().await
                {
                    log!(warn, "{error}");
                }
                self.update_listing().await;
            }
            sleep(DEBOUNCE).await;
        }
    }

    /// Starts a watch, and reads all that the bucket holds so far.
    async fn catch_up(&mut self) -> Result<()> {
        const ACTION: &str = "watch the fleet's contracts";
        let Some(store) = contracts::open(&self.connection).await? else { return Ok(()) };
        let mut changes = store.watch_with_history(">").await.map_err(cannot(ACTION))?;
        let mut is_behind = store.stream.cached_info().state.messages > 0;
        while is_behind {
            let entry = timeout(ENTRY_TIMEOUT, changes.next()).await.ok().flatten();
            let entry =
                entry.ok_or("none came").map_err(cannot(ACTION))?.map_err(cannot(ACTION))?;
            is_behind = !entry.seen_current;
            self.take(Some(entry));
        }
        self.changes = Some(changes);
        Ok(())
    }

    /// Applies a change to the bucket, unless it is invalid. `None` means that the watch has ended.
    fn take(&mut self, change: Option<Entry>) {
        let Some(Entry { key, value, operation, .. }) = change else {
            self.changes = None;
            return;
        };
        if operation != Operation::Put {
            self.published.remove(&key);
        } else if self.published.get(&key).is_none_or(|known| known.value != value) {
            match Record::read(&key, &value).and_then(|record| RemoteSkill::new(record.minors())) {
                Ok(skill) => {
                    let minors = skill.with_older_minors().collect();
                    let chosen = self.published.get(&key).and_then(|known| known.chosen);
                    self.published.insert(key, Published { value: value.to_vec(), minors, chosen });
                }
                Err(cause) => log!(warn, key, cause, "published contracts are passed over"),
            }
        }
    }

    async fn update_listing(&mut self) {
        let connection = &*self.connection;
        let live = self.published.values_mut().map(|skill| skill.newest_live(connection));
        let skills: Arc<[RemoteSkill]> = join_all(live).await.into();
        self.listing.send_if_modified(|shown| {
            let has_changed = *shown != skills;
            *shown = skills;
            has_changed
        });
    }
}

impl Published {
    /// The newest minor that has a worker. If none has, the previous choice stays.
    async fn newest_live(&mut self, connection: &Connection) -> RemoteSkill {
        for skill in self.minors.iter().filter(|_| self.minors.len() > 1) {
            if connection.is_answered(subjects::alive(skill.contract())).await {
                self.chosen = Some(skill.contract().version.minor);
                break;
            }
        }
        let is_chosen = |skill: &&RemoteSkill| Some(skill.contract().version.minor) == self.chosen;
        self.minors.iter().find(is_chosen).unwrap_or(&self.minors[0]).clone()
    }
}
