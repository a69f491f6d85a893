//! All that the bucket holds, and a task that keeps it up to date.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_nats::datetime::DateTime;
use async_nats::jetstream::message::StreamMessage;
use futures_util::future::OptionFuture;
use skills_core::extend::log::log;
use tokio::sync::{Notify, watch};

use super::{BUCKET, Record};
use crate::fleet::connection::Denied;
use crate::fleet::steering::Steering;
use crate::fleet::streams::{self, Selection};
use crate::fleet::{Connection, Fallible, Result, cannot, subjects};

/// How often the bucket is asked for changes.
pub(in crate::fleet) const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// More changes than this are quicker to read through a consumer.
const FEW_CHANGES: u64 = 50;
const ACTION: &str =
    "read the fleet's contracts, which needs JetStream and the permission to use it";

/// A skill's name and major.
pub(in crate::fleet) type Major = (String, u64);

/// Only a deletion removes an entry, so a catalog outlasts a server that loses its data.
#[derive(Clone, Default)]
pub(in crate::fleet) struct Catalog {
    pub(in crate::fleet) records: BTreeMap<Major, Arc<Record>>,
    pub(in crate::fleet) steering: BTreeMap<String, Arc<Steering>>,
}

/// A catalog that follows the bucket for as long as this is held.
#[derive(Clone)]
pub(in crate::fleet) struct Following {
    pub(in crate::fleet) catalog: watch::Receiver<Arc<Catalog>>,
    /// Makes it look for changes at once.
    pub(in crate::fleet) prompt: Arc<Notify>,
}

#[derive(Default)]
struct Reader {
    catalog: Catalog,
    /// When the bucket was created, and the last of its messages that was read.
    position: Option<(DateTime, u64)>,
    is_direct_read_denied: bool,
}

impl Catalog {
    pub(in crate::fleet) async fn load(connection: &Connection) -> Result<Self> {
        Ok(Reader::start(connection).await?.catalog)
    }

    pub(in crate::fleet) async fn follow(connection: &Arc<Connection>) -> Result<Following> {
        let reader = Reader::start(connection).await?;
        let (sender, catalog) = watch::channel(Arc::new(reader.catalog.clone()));
        let prompt = Arc::new(Notify::new());
        tokio::spawn(reader.follow(Arc::clone(connection), sender, Arc::clone(&prompt)));
        Ok(Following { catalog, prompt })
    }

    pub(in crate::fleet) fn steering(&self, name: &str) -> &Arc<Steering> {
        static NONE: LazyLock<Arc<Steering>> = LazyLock::new(Arc::default);
        self.steering.get(name).unwrap_or(&NONE)
    }

    /// The published majors of a name, oldest first.
    pub(in crate::fleet) fn majors(
        &self,
        name: &str,
    ) -> impl DoubleEndedIterator<Item = (u64, &Record)> + use<'_> {
        let records = self.records.range((name.to_owned(), 0)..=(name.to_owned(), u64::MAX));
        records.map(|((_, major), record)| (*major, &**record))
    }

    /// The major that a bare name means, unless all are retired. It may have no record: after a
    /// server has lost its data, the majors come back in any order.
    pub(in crate::fleet) fn bare_major(&self, name: &str) -> Option<u64> {
        self.bare_major_under(name, self.steering(name))
    }

    /// The same under other orders.
    pub(in crate::fleet) fn bare_major_under(
        &self,
        name: &str,
        steering: &Steering,
    ) -> Option<u64> {
        let is_in_use = |major: &u64| !self.has_retired(name, *major, steering);
        let newest = || self.majors(name).map(|(major, _)| major).rfind(is_in_use);
        steering.major.filter(is_in_use).or_else(newest)
    }

    /// Whether a major is published, and these orders retire all its versions.
    pub(in crate::fleet) fn has_retired(
        &self,
        name: &str,
        major: u64,
        steering: &Steering,
    ) -> bool {
        self.records.get(&(name.to_owned(), major)).is_some_and(|it| steering.has_retired(it))
    }

    /// Applies one change. It fails only for orders, which must not be passed over in silence.
    fn apply(&mut self, message: &StreamMessage) -> Result<(), String> {
        let key = message.subject.splitn(3, '.').nth(2).unwrap_or_default();
        let (name, part) = key.split_once('.').unwrap_or((key, ""));
        let is_deleted = message.headers.get("KV-Operation").is_some();
        match (part, part.parse()) {
            (subjects::STEERING, _) if is_deleted => drop(self.steering.remove(name)),
            (subjects::STEERING, _) => {
                let unreadable = |cause| format!("the orders in `{key}` cannot be read: {cause}");
                let steering = Steering::read(&message.payload).map_err(unreadable)?;
                self.steering.insert(name.to_owned(), Arc::new(steering));
            }
            (_, Ok(major)) if is_deleted => drop(self.records.remove(&(name.to_owned(), major))),
            (_, Ok(major)) => match Record::read(key, &message.payload) {
                Ok(record) => drop(self.records.insert((name.to_owned(), major), Arc::new(record))),
                Err(cause) => log!(warn, key, cause, "published contracts are passed over"),
            },
            _ => {}
        }
        Ok(())
    }
}

impl Reader {
    async fn start(connection: &Connection) -> Result<Self> {
        let mut reader = Self::default();
        for change in reader.changes(connection).await.map_err(cannot(ACTION))? {
            let advice = format!("start, until that key of `{BUCKET}` is repaired or deleted");
            reader.catalog.apply(&change).map_err(cannot(advice))?;
        }
        Ok(reader)
    }

    async fn follow(
        mut self,
        connection: Arc<Connection>,
        sender: watch::Sender<Arc<Catalog>>,
        prompt: Arc<Notify>,
    ) {
        let mut has_failed = false;
        loop {
            tokio::select! {
                () = sender.closed() => return,
                _ = tokio::time::timeout(POLL_INTERVAL, prompt.notified()) => {}
            }
            if !connection.is_up() {
                continue;
            }
            let changes = self.changes(&connection).await;
            if let (Err(cause), false) =
                (&changes, std::mem::replace(&mut has_failed, changes.is_err()))
            {
                log!(warn, %cause, "the fleet's contracts and orders cannot be read, and the last stay");
            }
            let Some(changes) = changes.ok().filter(|changes| !changes.is_empty()) else {
                continue;
            };
            for cause in changes.iter().filter_map(|change| self.catalog.apply(change).err()) {
                log!(error, "{cause}; the last good ones stay");
            }
            sender.send_replace(Arc::new(self.catalog.clone()));
        }
    }

    async fn changes(&mut self, connection: &Connection) -> Fallible<Vec<StreamMessage>> {
        let stream = &format!("KV_{BUCKET}");
        let Some(info) = streams::find(connection, stream).await? else { return Ok(Vec::new()) };
        let (created, last) = (info.created, info.state.last_sequence);
        let is_same_bucket = |&(known, seen): &(DateTime, u64)| known == created && seen <= last;
        let seen = self.position.filter(is_same_bucket).map_or(0, |(_, seen)| seen);
        if seen == last || info.state.messages == 0 {
            return Ok(Vec::new());
        }
        let unread =
            Selection { stream, subjects: "", from: seen + 1, at_least: 0, most_bytes: usize::MAX };
        // Without a consumer, an order arrives in time even just after a cluster has lost a server.
        let is_direct = seen > 0 && last - seen <= FEW_CHANGES && !self.is_direct_read_denied;
        let direct = OptionFuture::from(is_direct.then(|| unread.read_directly(connection))).await;
        let changes = match direct {
            Some(Ok(changes)) => changes,
            failed => {
                self.is_direct_read_denied |=
                    failed.is_some_and(|it| it.is_err_and(|it| it.is::<Denied>()));
                unread.read(connection).await?
            }
        };
        // A replica may lag, so the position is that of what was really read.
        self.position = Some((created, changes.last().map_or(seen, |it| it.sequence)));
        Ok(changes)
    }
}
