//! An async skill on another runtime than its caller's, whose timers it then cannot hold up.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tokio::runtime::Handle;
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::JoinHandle;
use tracing::Instrument;

use super::dispatch::Flight;
use super::panic::Guarded;
use crate::job::{Refusal, Returned};

/// Aborts the task when it is dropped.
struct Task<'a> {
    flight: &'a Flight<'a>,
    had_run: bool,
    handle: JoinHandle<Option<Returned>>,
    /// Set by the first poll or by the abort. Only a poll that sets it runs the skill.
    is_claimed: Arc<AtomicBool>,
}

/// The task holds the permit until the skill has been dropped.
pub(super) async fn run(
    flight: &Flight<'_>,
    runtime: &Handle,
    job: Guarded,
    permit: Option<OwnedSemaphorePermit>,
) -> Returned {
    // Calls that came together are then handed over together, and wake the other runtime once.
    tokio::task::yield_now().await;
    let is_claimed = Arc::new(AtomicBool::new(false));
    let claim = Arc::clone(&is_claimed);
    let work = async move {
        let _permit = permit;
        if claim.swap(true, Relaxed) { None } else { Some(job.await) }
    };
    let had_run = flight.has_run.swap(true, Relaxed);
    let mut task =
        Task { flight, had_run, handle: runtime.spawn(work.in_current_span()), is_claimed };
    (&mut task.handle).await.ok().flatten().unwrap_or_else(|| {
        Err(Box::new(Refusal::Internal { cause: "the skill's runtime has shut down".to_owned() }))
    })
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        self.handle.abort();
        if !self.is_claimed.swap(true, Relaxed) {
            self.flight.has_run.store(self.had_run, Relaxed);
            self.flight.was_starved.store(true, Relaxed);
        }
    }
}
