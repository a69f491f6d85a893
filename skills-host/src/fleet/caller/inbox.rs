//! One subscription for the replies to all calls. Unlike async-nats's own inbox, it can receive
//! several messages for a call, and forgets a call that is dropped.

use std::collections::hash_map::Entry;
use std::fmt::Write;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use ahash::AHashMap;
use async_nats::{Message, Subject, Subscriber};
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use skills_core::Progress;
use skills_core::extend::LateEnd;
use tokio::runtime::Handle;
use tokio::sync::{broadcast, mpsc, oneshot};
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::fleet::payloads::Payload;
use crate::fleet::wire::{self, HEARTBEAT_INTERVAL, Note};
use crate::fleet::{Connection, Result, cannot, subjects};

/// A call fails once its worker has missed this many heartbeats.
const MISSED_HEARTBEATS: u32 = 5;
/// Further progress reports are dropped while the listener lags.
const QUEUED_REPORTS: usize = 256;
const REPORT_BYTES: usize = 8 << 10;

type Listener<'a> = &'a (dyn Fn(Progress) + Send + Sync + 'static);

pub(super) struct Inbox {
    pub(super) connection: Arc<Connection>,
    /// The start of every reply subject, up to and including the last dot.
    prefix: String,
    count: AtomicU64,
    /// Hashes each call's number, so that a worker cannot guess the reply subjects of other calls.
    key_hasher: RandomState,
    waiting: Mutex<AHashMap<u64, Waiter>>,
    /// Listeners for the outcome of a write. Unlike a `Waiter`, one stays after its call has ended.
    late_ends: Mutex<AHashMap<u64, oneshot::Sender<LateEnd>>>,
    /// Each subject that has been called, so that a call need not copy its own.
    addresses: Mutex<AHashMap<String, Arc<Address>>>,
    /// Clean-up that outlives its call. The transport's `drain` waits for it.
    pub(super) background: TaskTracker,
    runtime: Handle,
}

struct Address {
    subject: Subject,
    /// A worker has answered on it, so the server has permitted it.
    is_permitted: AtomicBool,
}

struct Waiter {
    number: u64,
    address: Arc<Address>,
    arrival: oneshot::Sender<Arrival>,
    reports: Option<mpsc::Sender<Progress>>,
    missed_heartbeats: u32,
}

pub(super) enum Arrival {
    Reply(Message),
    Silence,
    /// The server's permissions refused the request.
    Denial,
}

/// One call's reply subject. Dropping it cancels the call if it has had no reply.
pub(super) struct ReplySlot<'a> {
    inbox: &'a Inbox,
    number: u64,
    key: u64,
    address: Arc<Address>,
    /// The output is in the object store, and is deleted when the slot is dropped.
    pub(super) has_stored_output: bool,
}

impl Inbox {
    pub(super) async fn open(
        connection: &Arc<Connection>,
        stop: CancellationToken,
    ) -> Result<Arc<Self>> {
        let prefix = connection.client.new_inbox() + ".";
        let replies = connection.client.subscribe(format!("{prefix}*")).await;
        let replies = replies.map_err(cannot("listen for replies"))?;
        let inbox = Arc::new(Self {
            connection: Arc::clone(connection),
            prefix,
            count: AtomicU64::new(0),
            key_hasher: RandomState::new(),
            waiting: Mutex::default(),
            late_ends: Mutex::default(),
            addresses: Mutex::default(),
            background: TaskTracker::new(),
            runtime: Handle::current(),
        });
        inbox.background.close();
        let routing = Arc::clone(&inbox).route_replies(replies);
        tokio::spawn(stop.clone().run_until_cancelled_owned(routing));
        // Subscribed here, since the first call may be denied before the task has run.
        let watch = Arc::clone(&inbox).fail_lost_calls(connection.denials.subscribe());
        tokio::spawn(stop.run_until_cancelled_owned(watch));
        Ok(inbox)
    }

    pub(super) fn slot(&self, subject: &str) -> ReplySlot<'_> {
        let number = self.count.fetch_add(1, Relaxed);
        let (key, address) = (self.key_hasher.hash_one(number), self.address(subject));
        ReplySlot { inbox: self, number, key, address, has_stored_output: false }
    }

    fn address(&self, subject: &str) -> Arc<Address> {
        let mut addresses = self.addresses.lock();
        if let Some(known) = addresses.get(subject) {
            return Arc::clone(known);
        }
        let new = Address { subject: subject.into(), is_permitted: false.into() };
        Arc::clone(addresses.entry(subject.to_owned()).or_insert(Arc::new(new)))
    }

    async fn route_replies(self: Arc<Self>, mut replies: Subscriber) {
        while let Some(message) = replies.next().await {
            let key = message.subject.strip_prefix(&self.prefix);
            if let Some(key) = key.and_then(|key| u64::from_str_radix(key, 16).ok()) {
                self.deliver(key, message);
            }
        }
    }

    fn deliver(&self, key: u64, message: Message) {
        let note = Note::of(&message);
        if let Some(Note::Alive | Note::Progress) = note {
            match self.waiting.lock().get_mut(&key) {
                Some(waiter) => waiter.on_note(&message),
                // A heartbeat for an abandoned call means that the worker missed the cancellation.
                None if note == Some(Note::Alive) => self.cancel(message.subject),
                None => {}
            }
            return;
        }
        if let Entry::Occupied(listener) = self.late_ends.lock().entry(key)
            && let Some(end) = wire::late_end(&message)
        {
            let _ = listener.remove().send(end);
        }
        let waiter = self.waiting.lock().remove(&key);
        match waiter {
            Some(waiter) => {
                waiter.address.is_permitted.store(true, Relaxed);
                let _ = waiter.arrival.send(Arrival::Reply(message));
            }
            None if note == Some(Note::Stored) => self.delete(Payload::output(&message.subject)),
            None => {}
        }
    }

    /// Fails the calls that will get no reply: their worker is silent, or the server denied the request.
    async fn fail_lost_calls(self: Arc<Self>, mut denials: broadcast::Receiver<String>) {
        let mut heartbeats = tokio::time::interval(HEARTBEAT_INTERVAL);
        // Ticks that were missed while this process was paused must not count against the workers.
        heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = heartbeats.tick() => self.count_missed_heartbeats(),
                denial = denials.recv() => denial.iter().for_each(|subject| self.deny(subject)),
            }
        }
    }

    fn count_missed_heartbeats(&self) {
        self.late_ends.lock().retain(|_, listener| !listener.is_closed());
        let has_died = |_: &u64, waiter: &mut Waiter| {
            waiter.missed_heartbeats += 1;
            waiter.missed_heartbeats > MISSED_HEARTBEATS
        };
        for (_, waiter) in self.waiting.lock().extract_if(has_died) {
            let _ = waiter.arrival.send(Arrival::Silence);
        }
    }

    /// Fails the calls on a subject that the server has denied. Its error names no call, and
    /// async-nats drops such errors under load, so all of them fail. But if the subject was
    /// permitted earlier, older calls may be running, and only the newest fails.
    fn deny(&self, subject: &str) {
        let mut waiting = self.waiting.lock();
        let is_on_it = |waiter: &Waiter| waiter.address.subject.as_str() == subject;
        let newest = waiting.values().filter(|it| is_on_it(it)).map(|it| it.number).max();
        let is_denied = |_: &u64, waiter: &mut Waiter| {
            let was_permitted = waiter.address.is_permitted.load(Relaxed);
            is_on_it(waiter) && (!was_permitted || Some(waiter.number) == newest)
        };
        for (_, waiter) in waiting.extract_if(is_denied) {
            let _ = waiter.arrival.send(Arrival::Denial);
        }
    }

    pub(super) fn spawn_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.background.spawn_on(work, &self.runtime);
    }

    fn cancel(&self, reply: Subject) {
        if self.connection.is_up() {
            let (client, reply) = (self.connection.client.clone(), reply.into_string());
            let cancelling = async move { client.publish(subjects::CANCEL, reply.into()).await };
            self.spawn_background(cancelling.map(drop));
        }
    }

    fn delete(&self, payload: Payload) {
        let connection = Arc::clone(&self.connection);
        self.spawn_background(async move { payload.delete(&connection).await });
    }
}

impl Waiter {
    fn on_note(&mut self, note: &Message) {
        self.missed_heartbeats = 0;
        self.address.is_permitted.store(true, Relaxed);
        if let Some(reports) = self.reports.as_ref().filter(|_| note.payload.len() <= REPORT_BYTES)
            && let Ok(report) = serde_json::from_slice(&note.payload)
        {
            let _ = reports.try_send(report);
        }
    }
}

impl ReplySlot<'_> {
    pub(super) fn subject(&self) -> Subject {
        self.address.subject.clone()
    }

    /// It is made anew each time, since most calls need it only once. It has exactly the
    /// capacity that it fills, which spares `Subject` an allocation.
    pub(super) fn reply(&self) -> Subject {
        let mut reply = String::with_capacity(self.inbox.prefix.len() + 16);
        let _ = write!(reply, "{}{:016x}", self.inbox.prefix, self.key);
        reply.into()
    }

    pub(super) fn on_late_end(&self, listener: oneshot::Sender<LateEnd>) {
        self.inbox.late_ends.lock().insert(self.key, listener);
    }

    /// Registers the call for its reply. This must be done before the request is sent.
    pub(super) fn listen<'a>(
        &self,
        listener: Option<Listener<'a>>,
    ) -> impl Future<Output = Arrival> + use<'a> {
        let (arrival, arrived) = oneshot::channel();
        let (reports, reported) = listener.map(|_| mpsc::channel(QUEUED_REPORTS)).unzip();
        let (number, address) = (self.number, Arc::clone(&self.address));
        let waiter = Waiter { number, address, arrival, reports, missed_heartbeats: 0 };
        self.inbox.waiting.lock().insert(self.key, waiter);
        async move {
            // The channel of reports closes when the waiter is removed.
            if let (Some(listener), Some(mut reported)) = (listener, reported) {
                while let Some(report) = reported.recv().await {
                    listener(report);
                }
            }
            arrived.await.unwrap_or(Arrival::Silence)
        }
    }
}

impl Drop for ReplySlot<'_> {
    fn drop(&mut self) {
        let was_waiting = self.inbox.waiting.lock().remove(&self.key).is_some();
        if was_waiting {
            self.inbox.cancel(self.reply());
        }
        if self.has_stored_output {
            self.inbox.delete(Payload::output(&self.reply()));
        }
    }
}
