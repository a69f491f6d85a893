//! An async skill on another runtime than its caller's, whose timers it then cannot hold up.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use tokio::runtime::Handle;
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::JoinHandle;
use tracing::Instrument;

use super::dispatch::Flight;
use super::panic::Guarded;
use crate::job::{Refusal, Returned};

/// The first poll or the abort ends this state. Only a poll that ends it runs the skill.
const UNCLAIMED: u8 = 0;
/// The skill holds a thread, unless its task has finished.
const POLLED: u8 = 1;
const OFF_THREAD: u8 = 2;

/// Aborts the task when it is dropped.
struct Task<'a> {
    flight: &'a Flight<'a>,
    had_run: bool,
    handle: JoinHandle<Option<Returned>>,
    state: Arc<AtomicU8>,
}

/// The task holds the permit until the skill has been dropped.
pub(super) async fn run(
    flight: &Flight<'_>,
    runtime: &Handle,
    mut job: Guarded,
    permit: Option<OwnedSemaphorePermit>,
) -> Returned {
    // Calls that came together are then handed over together, and wake the other runtime once.
    tokio::task::yield_now().await;
    let state = Arc::new(AtomicU8::new(UNCLAIMED));
    let shared = Arc::clone(&state);
    let work = async move {
        let _permit = permit;
        shared.compare_exchange(UNCLAIMED, POLLED, Relaxed, Relaxed).ok()?;
        let mut has_waited = false;
        let polls = poll_fn(move |cx| {
            if has_waited {
                shared.store(POLLED, Relaxed);
            }
            let polled = Pin::new(&mut job).poll(cx);
            if polled.is_pending() {
                has_waited = true;
                shared.store(OFF_THREAD, Relaxed);
            }
            polled
        });
        Some(polls.await)
    };
    let had_run = flight.has_run.swap(true, Relaxed);
    let mut task = Task { flight, had_run, handle: runtime.spawn(work.in_current_span()), state };
    (&mut task.handle).await.ok().flatten().unwrap_or_else(|| {
        Err(Box::new(Refusal::Internal { cause: "the skill's runtime has shut down".to_owned() }))
    })
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        let is_finished = self.handle.is_finished();
        if !is_finished {
            self.handle.abort();
        }
        match self.state.compare_exchange(UNCLAIMED, OFF_THREAD, Relaxed, Relaxed) {
            Ok(_) => {
                self.flight.has_run.store(self.had_run, Relaxed);
                self.flight.was_starved.store(true, Relaxed);
            }
            Err(POLLED) if !is_finished => {
                let (state, task) = (Arc::clone(&self.state), self.handle.abort_handle());
                let is_holding = move || state.load(Relaxed) == POLLED && !task.is_finished();
                self.flight.monitor().note_spinner(is_holding);
            }
            Err(_) => {}
        }
    }
}
