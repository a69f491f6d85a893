//! Runs an async skill on a separate runtime, so that it cannot delay its caller's timers.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::thread::LocalKey;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::poll_immediate;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::batch::{self, Last, Member, Rest};
use super::spin::{LastRun, spin_until};
use super::untaken::{self, Untaken};
use crate::define::{JobError, JobResult};
use crate::executor::Slot;
use crate::executor::backend::{GuardedJob, JobState, Start, Work};
use crate::log::Span;

thread_local! {
    static LAST_BATCH: Last<SpawnedJob> = Last::default();
}

/// A job on its way to the other runtime. It holds the permit until the skill has been dropped.
struct SpawnedJob {
    job: GuardedJob,
    permit: Option<Slot>,
    span: Span,
    state: JobState,
    last_run: LastRun,
    reply: oneshot::Sender<(JobResult, Option<Untaken>)>,
}

/// Spreads the batch if the call ends before its job begins, which frees the job's permit.
struct SpreadIfWithdrawn(Member<SpawnedJob>, JobState);

pub(crate) fn start(
    job: GuardedJob,
    permit: Option<Slot>,
    last_run: &LastRun,
    runtime: &Handle,
) -> Work {
    let ((reply, replied), state) = (oneshot::channel(), JobState::default());
    let (is_quick, last_run) = (last_run.was_quick(), last_run.clone());
    let job =
        SpawnedJob { job, permit, span: Span::current(), state: state.clone(), last_run, reply };
    let guard = SpreadIfWithdrawn(Member::join(runtime, job), state.clone());
    // The skill goes on for as long as this future waits for its result.
    let result = async move {
        let SpreadIfWithdrawn(member, _) = &guard;
        if member.hand_over().await && is_quick {
            spin_until(|| !replied.is_empty());
        }
        member.wait(replied).await
    };
    let result = result.map(|reply| {
        let cause = || "the skill's runtime has shut down".to_owned();
        reply.map_or_else(|_| Err(Box::new(JobError::Internal { cause: cause() })), |(it, _)| it)
    });
    Work::Elsewhere { result: Box::pin(result), start: Start::OnRuntime(state) }
}

impl batch::Job for SpawnedJob {
    const LAST: &LocalKey<Last<Self>> = &LAST_BATCH;

    /// A job that has to wait keeps this task, and the rest get a new one. The reverse would leave
    /// it in Tokio's LIFO slot, stuck behind any skill that spins.
    fn start_in_turn(mut jobs: Rest<Self>, runtime: &Handle) {
        runtime.spawn(async move {
            while let Some(job) = jobs.next() {
                let mut running = pin!(job.run());
                if poll_immediate(&mut running).await.is_none() {
                    if !jobs.is_empty() {
                        Self::start_in_turn(jobs, &Handle::current());
                    }
                    return running.await;
                }
            }
        });
    }

    fn start_alone(self, runtime: &Handle) {
        runtime.spawn(self.run());
    }
}

impl SpawnedJob {
    async fn run(self) {
        let Self { mut job, permit, span, state, last_run, mut reply } = self;
        if !state.begin() {
            return;
        }
        let started = std::time::Instant::now();
        let returned = poll_fn(|cx| {
            let _inside = span.enter();
            state.set_running(true);
            let polled = match reply.is_closed() {
                true => Poll::Ready(None),
                false => Pin::new(&mut job).poll(cx).map(Some),
            };
            state.set_running(false);
            if polled.is_pending() { reply.poll_closed(cx).map(|()| None) } else { polled }
        })
        .await;
        last_run.note(started);
        span.in_scope(|| drop((job, permit)));
        let Some(returned) = returned else { return };
        let counted = Untaken::count(&returned);
        let is_large = counted.is_some();
        if reply.send((returned, counted)).is_ok() && is_large {
            untaken::pause_while_too_many();
        }
    }
}

impl Drop for SpreadIfWithdrawn {
    fn drop(&mut self) {
        if self.1.0.load(Relaxed) == JobState::WITHDRAWN {
            self.0.spread();
        }
    }
}

/// The attempts of one skill that were given up in the middle of a poll, and when.
#[derive(Default)]
pub(crate) struct Blockers(Mutex<Vec<(Instant, JobState)>>);

impl Blockers {
    pub(crate) fn add(&self, state: JobState) {
        let mut blockers = self.0.lock();
        blockers.retain(|(_, state)| state.is_running());
        blockers.push((Instant::now(), state));
    }

    /// Whether one of them has held its thread for at least this long.
    pub(crate) fn have_blocked_for(&self, time: Duration) -> bool {
        self.0.lock().iter().any(|(since, state)| since.elapsed() >= time && state.is_running())
    }
}
