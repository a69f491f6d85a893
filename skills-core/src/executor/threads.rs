//! Detached threads for sync skills. A stuck `spawn_blocking` task would keep
//! the runtime, and so the program, from ending.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use futures_util::FutureExt;
use parking_lot::{Condvar, Mutex};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::dispatch::Flight;
use super::panic::Guarded;
use super::slots::Slot;
use crate::job::{Refusal, Returned};
use crate::log::Span;

/// About what it costs to wake a thread. Either side stays awake this long for the other.
const SPIN: Duration = Duration::from_micros(30);
const IDLE_LIFE: Duration = Duration::from_secs(10);
/// As much as a main thread has, where the function may have run before.
pub(super) const STACK_BYTES: usize = 8 << 20;

static QUEUE: Mutex<Queue> =
    Mutex::new(Queue { tasks: VecDeque::new(), idle: 0, has_spinner: false });
static SUBMITTED: AtomicUsize = AtomicUsize::new(0);
static HAS_TASK: Condvar = Condvar::new();

type Permits = [Option<Slot>; 2];

struct Queue {
    tasks: VecDeque<Task>,
    /// Threads that will take a task without waiting for a skill.
    idle: usize,
    /// One of them is awake, and needs no signal.
    has_spinner: bool,
}

struct Task {
    job: Guarded,
    permits: Permits,
    runtime: Option<Handle>,
    span: Span,
    is_quick: Arc<AtomicBool>,
    answer: oneshot::Sender<Returned>,
}

/// Runs the job of a sync skill. The thread holds the permits until the function returns.
///
/// `is_quick` remembers whether the skill's last run was over within the spin.
pub(super) async fn run(
    flight: &Flight<'_>,
    job: Guarded,
    permits: Permits,
    is_quick: &Arc<AtomicBool>,
) -> Returned {
    let internal = |cause| Err(Box::new(Refusal::Internal { cause }));
    let (answer, answered) = oneshot::channel();
    let runtime = flight.terms.runtime.cloned().or_else(|| Handle::try_current().ok());
    let task = Task {
        job,
        permits,
        runtime,
        span: Span::current(),
        is_quick: Arc::clone(is_quick),
        answer,
    };
    if let Err(error) = submit(task) {
        return internal(format!("no thread could be started: {error}"));
    }
    if is_quick.load(Relaxed) {
        spin_until(|| !answered.is_empty());
    }
    let answered = answered.map(move |answer| {
        answer.unwrap_or_else(|_| internal("the skill's thread ended without an answer".to_owned()))
    });
    flight.await_or_keep(answered).await
}

fn spin_until(is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() && start.elapsed() < SPIN {
        thread::yield_now();
    }
}

fn submit(task: Task) -> io::Result<()> {
    let mut queue = QUEUE.lock();
    if queue.idle <= queue.tasks.len() {
        drop(queue);
        return thread::Builder::new()
            .name("skill".to_owned())
            .stack_size(STACK_BYTES)
            .spawn(|| work(task))
            .map(drop);
    }
    let is_awaited = queue.has_spinner && queue.tasks.is_empty();
    queue.tasks.push_back(task);
    drop(queue);
    SUBMITTED.fetch_add(1, Relaxed);
    if !is_awaited {
        HAS_TASK.notify_one();
    }
    Ok(())
}

fn work(mut task: Task) {
    loop {
        let answer = task.finish();
        // Idle before the caller wakes, or its next call would start another thread.
        let mut queue = QUEUE.lock();
        queue.idle += 1;
        let spins = queue.tasks.is_empty() && !mem::replace(&mut queue.has_spinner, true);
        let submitted = SUBMITTED.load(Relaxed);
        drop(queue);
        if let Some((sender, answer)) = answer {
            let _ = super::panic::catch(|| drop(sender.send(answer)));
        }
        if spins {
            spin_until(|| SUBMITTED.load(Relaxed) != submitted);
        }

        let mut queue = QUEUE.lock();
        queue.has_spinner &= !spins;
        HAS_TASK.wait_while_for(&mut queue, |queue| queue.tasks.is_empty(), IDLE_LIFE);
        queue.idle -= 1;
        let Some(next) = queue.tasks.pop_front() else {
            return;
        };
        task = next;
    }
}

impl Task {
    fn finish(self) -> Option<(oneshot::Sender<Returned>, Returned)> {
        let Self { job, permits: _permits, runtime, span, is_quick, answer } = self;
        if answer.is_closed() {
            return None;
        }
        let _runtime = runtime.as_ref().map(Handle::enter);
        let _span = span.enter();
        let start = Instant::now();
        let returned = run_here(job)?;
        is_quick.store(start.elapsed() < SPIN / 2, Relaxed);
        Some((answer, returned))
    }
}

/// Runs the job of a sync skill, which one poll completes.
pub(super) fn run_here(mut job: Guarded) -> Option<Returned> {
    match Pin::new(&mut job).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(returned) => Some(returned),
        Poll::Pending => None,
    }
}
