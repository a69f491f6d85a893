//! The places where a skill can run. A backend gets a job and gives its result. It knows nothing of
//! the call, its policies or its health.

mod batch;
mod guarded_job;
#[cfg_attr(not(unix), path = "process/unsupported.rs")]
pub(crate) mod process;
pub(crate) mod remote;
pub(crate) mod spawned;
pub(crate) mod spin;
pub(crate) mod thread;
mod untaken;

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{self, Poll};

use futures_util::FutureExt;

pub(crate) use self::guarded_job::GuardedJob;
use crate::define::{BoxFuture, JobResult};
use crate::executor::Slot;

/// A job that a backend in this process, or a worker process, has taken on.
pub(crate) enum Work {
    /// An async skill that its caller's task polls.
    Inline {
        job: GuardedJob,
        permit: Option<Slot>,
    },
    Elsewhere {
        result: BoxFuture<'static, JobResult>,
        start: Start,
    },
}

/// When a job that runs elsewhere begins.
pub(crate) enum Start {
    AtOnce,
    /// When one of its skill's threads is free.
    AfterThreadWait(JobState),
    /// When another runtime gets to it.
    OnRuntime(JobState),
}

/// What remains of [`Work`] when its call is over.
pub(crate) struct Stopped {
    /// None if the job had not begun. It then never will.
    pub(crate) rest: Option<BoxFuture<'static, JobResult>>,
    /// The job had to wait for a thread, or got no turn on its runtime.
    pub(crate) has_waited: bool,
    /// The state of an async job that is in the middle of a poll, and so may be blocking its thread.
    pub(crate) blocker: Option<JobState>,
}

impl Work {
    #[inline(always)]
    pub(crate) fn poll(&mut self, cx: &mut task::Context<'_>) -> Poll<JobResult> {
        match self {
            Self::Inline { job, .. } => Pin::new(job).poll(cx),
            Self::Elsewhere { result, .. } => result.as_mut().poll(cx),
        }
    }

    pub(crate) fn stop(self) -> Stopped {
        let (result, start): (BoxFuture<'static, _>, _) = match self {
            Self::Inline { job, permit } => {
                (Box::pin(job.inspect(move |_| drop(permit))), Start::AtOnce)
            }
            Self::Elsewhere { result, start } => (result, start),
        };
        let (has_begun, has_waited, blocker) = match start {
            Start::AtOnce => (true, false, None),
            Start::AfterThreadWait(state) => (!state.withdraw(), true, None),
            Start::OnRuntime(state) if state.withdraw() => (false, true, None),
            Start::OnRuntime(state) => (true, false, state.is_running().then_some(state)),
        };
        Stopped { rest: has_begun.then_some(result), has_waited, blocker }
    }
}

/// Decides atomically whether a waiting job begins or is withdrawn.
#[derive(Clone, Default)]
pub(crate) struct JobState(Arc<AtomicU8>);

impl JobState {
    const WAITING: u8 = 0;
    const WITHDRAWN: u8 = 1;
    const RUNNING: u8 = 2;
    /// Between two polls.
    const IDLE: u8 = 3;

    /// False if the job has been withdrawn.
    fn begin(&self) -> bool {
        self.0.compare_exchange(Self::WAITING, Self::RUNNING, Relaxed, Relaxed).is_ok()
    }

    /// False if the job has begun.
    fn withdraw(&self) -> bool {
        self.0.compare_exchange(Self::WAITING, Self::WITHDRAWN, Relaxed, Relaxed).is_ok()
    }

    fn set_running(&self, is_running: bool) {
        self.0.store(if is_running { Self::RUNNING } else { Self::IDLE }, Relaxed);
    }

    fn is_running(&self) -> bool {
        self.0.load(Relaxed) == Self::RUNNING
    }
}
