//! The journal of a fleet, in JetStream.

mod lease;
mod records;
mod rows;
mod stream;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skills_core::journal::{
    Error, Filter, Info, Journal, Record, Revision, Row, StoreFuture, Table,
};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::lease::Leases;
use self::records::Records;
use self::rows::Rows;
use self::stream::{Holds, Stream};
use super::{Connection, Fallible, Fleet, cannot};
use crate::row_batch::{self, Trouble};

const FORMAT: u32 = 1;
const RETRY_DELAY: Duration = Duration::from_millis(500);
/// How long opening waits for a cluster to elect leaders.
const OPENING_TIME: Duration = Duration::from_secs(10);

/// Dropping it closes the store, if the runtime lives long enough.
struct FleetJournal {
    store: Arc<Store>,
    stop: CancellationToken,
    tasks: TaskTracker,
}

struct Store {
    info: Info,
    /// Has the one message `shared`.
    shared: Stream,
    outcomes: Records,
    unfinished: Records,
    rows: Rows,
    leases: Leases,
    /// The server has lost its data and now has another secret, under which a key has another name.
    has_other_secret: AtomicBool,
    trouble: Mutex<Trouble>,
}

/// What all processes must agree on. The first one writes it.
#[derive(Serialize, Deserialize)]
struct Shared {
    format: u32,
    #[serde(default)]
    secret: [u8; 32],
}

impl Fleet {
    /// Opens the journal that the fleet shares, and makes its streams unless they exist.
    ///
    /// Tasks on the current runtime write its rows and renew this process's lease.
    /// [`close`](Journal::close) it before the program ends, or the lease takes ten seconds to lapse.
    ///
    /// # Errors
    ///
    /// If a permission is missing, which the error names. The connection stays usable.
    /// Also if the account has no room for the streams, or the journal has a newer format.
    pub async fn journal(&self) -> Result<Arc<dyn Journal>, super::Error> {
        let give_up_at = Instant::now() + OPENING_TIME;
        let store = loop {
            match Store::open(&self.0).await {
                Err(error) if stream::may_pass(&error) && Instant::now() < give_up_at => {
                    sleep(RETRY_DELAY).await;
                }
                opened => break opened.map_err(cannot("open the fleet's journal"))?,
            }
        };
        let (store, stop, tasks) = (Arc::new(store), CancellationToken::new(), TaskTracker::new());
        tasks.spawn(store.clone().write_rows(stop.clone()));
        tasks.spawn(store.clone().hold_lease(stop.clone()));
        tasks.close();
        Ok(Arc::new(FleetJournal { store, stop, tasks }))
    }
}

impl Store {
    async fn open(connection: &Arc<Connection>) -> Fallible<Self> {
        let stream = |kind, size, age, holds| Stream::new(connection, kind, size, age, holds);
        let mut store = Self {
            info: Info::new(0),
            shared: stream("info", 1, Duration::ZERO, Holds::Records),
            outcomes: Records::new(stream(
                "outcomes",
                128,
                Table::OUTCOME_LIFETIME,
                Holds::Records,
            )),
            unfinished: Records::new(stream("unfinished", 32, Duration::ZERO, Holds::Records)),
            rows: Rows::new(stream("rows", 64, row_batch::RETENTION, Holds::Latest)),
            leases: Leases::new(stream("leases", 1, lease::LAPSE, Holds::Latest)),
            has_other_secret: AtomicBool::new(false),
            trouble: Mutex::default(),
        };
        (store.info.secret, store.info.capacity) = store.prepare().await?;
        store.info.program = "a fleet".to_owned();
        store.leases.renew(&store.info.process).await?;
        // A missing permission must show now, and not when a write is half recorded.
        let may_use = async |Records { stream, .. }: &Records| {
            tokio::try_join!(stream.get("probe"), stream.remove(0))
        };
        tokio::try_join!(may_use(&store.outcomes), may_use(&store.unfinished))?;
        Ok(store)
    }

    /// Makes what is missing, and gives the shared secret and the capacity for outcomes.
    async fn prepare(&self) -> Fallible<([u8; 32], u64)> {
        self.shared.prepare().await?;
        let mut shared = self.shared.get("shared").await?;
        if shared.is_none() {
            let own = serde_json::to_vec(&Shared { format: FORMAT, secret: self.info.secret })?;
            self.shared.put("shared", Some(0), own.into()).await?;
            shared = self.shared.get("shared").await?;
        }
        let Shared { format, secret } =
            serde_json::from_slice(&shared.ok_or("its secret is gone")?.payload)?;
        if format != FORMAT {
            let advice = "use a newer release";
            return Err(format!(
                "it has format {format}, and this release knows format {FORMAT} only: {advice}"
            )
            .into());
        }
        let (outcomes, ..) = tokio::try_join!(
            self.outcomes.stream.prepare(),
            self.unfinished.stream.prepare(),
            self.rows.stream.prepare(),
            self.leases.stream.prepare(),
        )?;
        Ok((secret, records::capacity(outcomes.max_bytes as u64)))
    }

    async fn hold_lease(self: Arc<Self>, stop: CancellationToken) {
        let mut reconnects = self.shared.connection.reconnects.subscribe();
        let mut has_failed = false;
        let renewing = async {
            loop {
                let is_back = tokio::select! {
                    () = sleep(if has_failed { RETRY_DELAY } else { lease::INTERVAL }) => false,
                    _ = reconnects.changed() => true,
                };
                let mut result = self.leases.renew(&self.info.process).await;
                if is_back || has_failed {
                    // The server may have lost its data.
                    result = result.and(self.prepare().await.map(|(secret, _)| {
                        self.has_other_secret.store(secret != self.info.secret, Relaxed);
                    }));
                }
                has_failed = self.report(result).is_err();
            }
        };
        stop.run_until_cancelled(renewing).await;
        let _ = self.leases.end(&self.info.process).await;
    }

    async fn write_rows(self: Arc<Self>, stop: CancellationToken) {
        let writing = async {
            loop {
                self.rows.waiting.notified().await;
                sleep(row_batch::DELAY).await;
                while self.flush().await.is_err() {
                    sleep(RETRY_DELAY).await;
                }
            }
        };
        stop.run_until_cancelled(writing).await;
        let _ = self.flush().await;
        self.rows.queue.lock().abandon();
    }

    async fn flush(&self) -> Result<(), Error> {
        self.report(self.rows.flush(&self.info.process).await)?;
        self.trouble.lock().succeeded(self.rows.queue.lock().take_dropped());
        Ok(())
    }

    fn report<T>(&self, result: Fallible<T>) -> Result<T, Error> {
        result.map_err(|cause| {
            let error = Error::new(format!("cannot use the fleet's journal: {cause}"));
            self.trouble.lock().failed(&error);
            error
        })
    }

    fn records(&self, table: Table) -> Fallible<&Records> {
        match table {
            _ if self.has_other_secret.load(Relaxed) => {
                Err("it was replaced: start this program again".into())
            }
            Table::Outcomes => Ok(&self.outcomes),
            Table::Unfinished => Ok(&self.unfinished),
        }
    }
}

impl FleetJournal {
    fn run<'a, T>(
        &'a self,
        work: impl Future<Output = Fallible<T>> + Send + 'a,
    ) -> StoreFuture<'a, T> {
        Box::pin(async { self.store.report(work.await) })
    }
}

impl Drop for FleetJournal {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

impl Journal for FleetJournal {
    fn info(&self) -> &Info {
        &self.store.info
    }

    fn append(&self, row: &Row<'_>) {
        self.store.rows.append(row);
    }

    fn flush(&self) -> StoreFuture<'_, ()> {
        Box::pin(self.store.flush())
    }

    fn close(&self) -> StoreFuture<'_, ()> {
        Box::pin(async {
            let flushed = self.store.flush().await;
            self.stop.cancel();
            if flushed.is_ok() {
                self.tasks.wait().await;
            }
            flushed
        })
    }

    fn rows<'a>(&'a self, filter: &'a Filter) -> StoreFuture<'a, Vec<Row<'static>>> {
        self.run(async {
            // Rows that cannot be written yet do not hide the others.
            let _ = self.store.flush().await;
            self.store.rows.find(filter).await
        })
    }

    fn get<'a>(&'a self, table: Table, name: &'a str) -> StoreFuture<'a, Option<Record>> {
        self.run(async move { self.store.records(table)?.get(name).await })
    }

    fn put<'a>(
        &'a self,
        table: Table,
        name: &'a str,
        expected: Option<Revision>,
        value: &'a str,
    ) -> StoreFuture<'a, Option<Revision>> {
        self.run(async move { self.store.records(table)?.put(name, expected, value).await })
    }

    fn largest_value(&self) -> Option<usize> {
        Some(self.store.shared.room())
    }

    fn delete<'a>(
        &'a self,
        table: Table,
        name: &'a str,
        expected: Revision,
    ) -> StoreFuture<'a, bool> {
        self.run(async move { self.store.records(table)?.delete(name, expected).await })
    }

    fn unfinished(&self) -> StoreFuture<'_, Vec<(String, Record)>> {
        self.run(async { self.store.records(Table::Unfinished)?.all().await })
    }

    fn is_alive<'a>(&'a self, process: &'a str) -> StoreFuture<'a, bool> {
        let is_own = process == self.store.info.process;
        self.run(async move { Ok(is_own || self.store.leases.is_alive(process).await?) })
    }
}
