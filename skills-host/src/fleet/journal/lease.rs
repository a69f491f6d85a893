//! Tells which processes live: each renews a message that the server removes after ten seconds.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::stream::{Stream, is_name};
use crate::fleet::Fallible;

pub(super) const LAPSE: Duration = Duration::from_secs(10);
pub(super) const INTERVAL: Duration = Duration::from_secs(2);
/// A longer time between two renewals may have been an outage, in which nobody could renew.
const LONGEST_GAP: Duration = Duration::from_secs(5);
/// The server may have come back just before this process began. Others renew within this time.
const RECONNECTION: Duration = Duration::from_secs(3);

pub(super) struct Leases {
    pub(super) stream: Stream,
    renewals: Mutex<Option<Renewals>>,
}

#[derive(Clone, Copy)]
struct Renewals {
    last: Instant,
    /// From then on, a process without a lease has had its chance to renew it.
    trusted_from: Instant,
}

impl Leases {
    pub(super) fn new(stream: Stream) -> Self {
        Self { stream, renewals: Mutex::default() }
    }

    pub(super) async fn renew(&self, process: &str) -> Fallible<()> {
        self.stream.put(process, None, "alive".into()).await?;
        let (now, mut renewals) = (Instant::now(), self.renewals.lock());
        let trusted_from = match *renewals {
            None => now + RECONNECTION,
            Some(before) if now - before.last > LONGEST_GAP => now + LAPSE,
            Some(before) => before.trusted_from,
        };
        *renewals = Some(Renewals { last: now, trusted_from });
        Ok(())
    }

    pub(super) async fn end(&self, process: &str) -> Fallible<()> {
        self.stream.put(process, None, "".into()).await.map(drop)
    }

    pub(super) async fn is_alive(&self, process: &str) -> Fallible<bool> {
        if !is_name(process) {
            return Ok(false);
        }
        loop {
            let asked = Instant::now();
            if let Some(lease) = self.stream.get(process).await? {
                return Ok(!lease.payload.is_empty());
            }
            let renewals = self.renewals.lock().filter(|it| it.last.elapsed() <= LONGEST_GAP);
            match renewals.map(|it| it.trusted_from) {
                Some(time) if time <= asked => return Ok(false),
                Some(time) if time <= asked + RECONNECTION => tokio::time::sleep_until(time).await,
                _ => return Ok(true),
            }
        }
    }
}
