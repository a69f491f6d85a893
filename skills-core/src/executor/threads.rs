//! Detached threads for sync skills. A stuck `spawn_blocking` task would keep
//! the runtime, and so the program, from ending.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{io, thread};

use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tracing::Span;

use super::panic::Guarded;
use crate::job::{Refusal, Returned};

const IDLE_LIFE: Duration = Duration::from_secs(10);
/// As much as a main thread has, where the function may have run before.
pub(super) const STACK_BYTES: usize = 8 << 20;

static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    tasks: VecDeque::new(),
    idle: 0,
});
static HAS_TASK: Condvar = Condvar::new();

type Permits = [Option<OwnedSemaphorePermit>; 2];

struct Queue {
    tasks: VecDeque<Task>,
    /// Threads that will take a task without waiting for a skill.
    idle: usize,
}

struct Task {
    job: Guarded,
    permits: Permits,
    runtime: Option<Handle>,
    span: Span,
    answer: oneshot::Sender<Returned>,
}

/// Runs the job of a sync skill. The thread holds the permits until the function returns.
pub(super) async fn run(job: Guarded, permits: Permits) -> Returned {
    let internal = |cause| Err(Box::new(Refusal::Internal { cause }));
    let (answer, answered) = oneshot::channel();
    let task = Task {
        job,
        permits,
        runtime: Handle::try_current().ok(),
        span: Span::current(),
        answer,
    };
    if let Err(error) = submit(task) {
        return internal(format!("no thread could be started: {error}"));
    }
    answered
        .await
        .unwrap_or_else(|_| internal("the skill's thread ended without an answer".to_owned()))
}

fn lock() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn submit(task: Task) -> io::Result<()> {
    let mut queue = lock();
    if queue.idle <= queue.tasks.len() {
        drop(queue);
        return thread::Builder::new()
            .name("skill".to_owned())
            .stack_size(STACK_BYTES)
            .spawn(|| work(task))
            .map(drop);
    }
    queue.tasks.push_back(task);
    drop(queue);
    HAS_TASK.notify_one();
    Ok(())
}

fn work(mut task: Task) {
    loop {
        let answer = task.finish();
        // Idle before the caller wakes, or its next call would start another thread.
        lock().idle += 1;
        if let Some((sender, returned)) = answer {
            let _ = super::panic::catch(|| drop(sender.send(returned)));
        }
        let waited = HAS_TASK.wait_timeout_while(lock(), IDLE_LIFE, |queue| queue.tasks.is_empty());
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        queue.idle -= 1;
        let Some(next) = queue.tasks.pop_front() else {
            return;
        };
        task = next;
    }
}

impl Task {
    fn finish(self) -> Option<(oneshot::Sender<Returned>, Returned)> {
        let Self {
            job,
            permits: _permits,
            runtime,
            span,
            answer,
        } = self;
        if answer.is_closed() {
            return None;
        }
        let _runtime = runtime.as_ref().map(Handle::enter);
        let _span = span.enter();
        Some((answer, run_here(job)?))
    }
}

/// Runs the job of a sync skill, which one poll completes.
pub(super) fn run_here(mut job: Guarded) -> Option<Returned> {
    match Pin::new(&mut job).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(returned) => Some(returned),
        Poll::Pending => None,
    }
}
