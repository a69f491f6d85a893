//! The calls that a worker is at: their beats, and their cancellation.

use std::collections::btree_map::Entry::Vacant;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use async_nats::{Subject, Subscriber};
use bytes::Bytes;
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until};

use super::Shared;
use crate::fleet::wire::{BEAT, Note};

/// A cancellation has a subscription of its own, so it may overtake its call by this much.
const HEAD_START: Duration = Duration::from_millis(50);

/// By reply subject, which only the caller knows.
#[derive(Default)]
pub(super) struct Running(Mutex<BTreeMap<Subject, Entry>>);

struct Entry {
    cancel: Option<oneshot::Sender<()>>,
    /// A plain request would take a beat for its reply.
    wants_beats: bool,
    /// It was there at the last beat too. Quick calls never get one.
    is_long: bool,
}

impl Running {
    /// The result completes when the call is cancelled. There is none if the subject is in use.
    pub(super) fn enter(
        &self,
        reply: Subject,
        wants_beats: bool,
    ) -> Option<impl Future<Output = ()> + use<>> {
        let mut running = self.0.lock();
        let Vacant(place) = running.entry(reply) else { return None };
        let (cancel, cancelled) = oneshot::channel();
        place.insert(Entry { cancel: Some(cancel), wants_beats, is_long: false });
        Some(async { drop(cancelled.await) })
    }

    pub(super) fn leave(&self, reply: &Subject) {
        self.0.lock().remove(reply);
    }

    fn cancel(&self, reply: &Subject) -> bool {
        self.0.lock().get_mut(reply).map(Entry::cancel).is_some()
    }

    fn due_a_beat(&self) -> Vec<Subject> {
        let mut running = self.0.lock();
        let due = running.iter_mut().filter_map(|(reply, entry)| {
            (std::mem::replace(&mut entry.is_long, true) && entry.wants_beats)
                .then(|| reply.clone())
        });
        due.collect()
    }
}

impl Entry {
    fn cancel(&mut self) {
        if let Some(cancel) = self.cancel.take() {
            let _ = cancel.send(());
        }
    }
}

impl Shared {
    pub(super) async fn beat(&self) {
        loop {
            sleep(BEAT).await;
            for reply in self.running.due_a_beat().into_iter().filter(|_| self.connection.is_up()) {
                self.send(reply, Note::Alive.headers(), Bytes::new()).await;
            }
        }
    }

    /// Cancels the calls that callers give up, and all that are left when the grace period ends.
    pub(super) async fn heed(&self, mut cancels: Subscriber) {
        let mut unknown = VecDeque::new();
        loop {
            let next_look = unknown.front().map(|&(due, _)| due);
            tokio::select! {
                Some(cancel) = cancels.next() => {
                    let reply = Subject::try_from(cancel.payload).ok();
                    let reply = reply.filter(|reply| !self.running.cancel(reply));
                    unknown.extend(reply.map(|reply| (Instant::now() + HEAD_START, reply)));
                }
                () = sleep_until(next_look.unwrap_or_else(Instant::now)), if next_look.is_some() => {
                    if let Some((_, reply)) = unknown.pop_front() {
                        self.running.cancel(&reply);
                    }
                }
                () = self.seats.eviction.cancelled() => break,
            }
        }
        self.running.0.lock().values_mut().for_each(Entry::cancel);
    }
}
