//! Sends heartbeats for a worker's calls in flight, and cancels those that callers give up.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::time::Duration;

use async_nats::{Subject, Subscriber};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::time::{Instant, sleep, sleep_until};

use super::Shared;
use crate::fleet::wire::{HEARTBEAT_INTERVAL, Note};

/// A cancellation may arrive before its call, so one for an unknown call is tried again after this long.
const CANCEL_RETRY_DELAY: Duration = Duration::from_millis(50);

/// A call's reply subject, which only its caller knows. `Subject` itself cannot be hashed.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct CallKey(pub(super) Subject);

impl Hash for CallKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_str().hash(state);
    }
}

/// Whether a call is due a heartbeat.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Heartbeat {
    /// The sender of a plain NATS request would take a heartbeat for the reply.
    Never,
    /// The call began after the last round of heartbeats. It skips one, so a quick call gets none.
    NotYet,
    Due,
}

impl Heartbeat {
    /// Moves on to the next round, and tells whether the call gets a heartbeat in this one.
    fn advance(&mut self) -> bool {
        *self != Self::Never && std::mem::replace(self, Self::Due) == Self::Due
    }
}

impl Shared {
    pub(super) async fn send_heartbeats(&self) {
        loop {
            sleep(HEARTBEAT_INTERVAL).await;
            let due = self.in_flight.keys_where(Heartbeat::advance);
            for CallKey(reply) in due.into_iter().filter(|_| self.connection.is_up()) {
                self.send(reply, Note::Alive.headers(), Bytes::new()).await;
            }
        }
    }

    /// Cancels the calls that callers give up, and all that are left when the grace period ends.
    pub(super) async fn handle_cancellations(&self, mut cancels: Subscriber) {
        let mut unknown = VecDeque::new();
        loop {
            let next_look = unknown.front().map(|&(due, _)| due);
            tokio::select! {
                Some(cancel) = cancels.next() => {
                    let reply = Subject::try_from(cancel.payload).ok().map(CallKey);
                    let reply = reply.filter(|reply| !self.in_flight.cancel(reply));
                    unknown.extend(reply.map(|reply| (Instant::now() + CANCEL_RETRY_DELAY, reply)));
                }
                () = sleep_until(next_look.unwrap_or_else(Instant::now)), if next_look.is_some() => {
                    if let Some((_, reply)) = unknown.pop_front() {
                        self.in_flight.cancel(&reply);
                    }
                }
                () = self.limiter.grace_over.cancelled() => break,
            }
        }
        self.in_flight.cancel_all();
    }
}
