//! Detached threads for sync skills, since a stuck `spawn_blocking` task would block the exit.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker};
use std::thread::LocalKey;
use std::time::{Duration, Instant};
use std::{mem, thread};

use parking_lot::{Condvar, Mutex};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::batch::{self, Last, Member, Rest};
use super::spin::{LastRun, spin_until};
use crate::define::{BoxFuture, JobError, JobResult};
use crate::executor::backend::{GuardedJob, JobState, Start, Work};
use crate::executor::{Slot, Slots};
use crate::log::{Span, log};
use crate::{Caller, panic};

const IDLE_LIFE: Duration = Duration::from_secs(10);
/// The stack of a main thread, so that a function that works there also works as a skill.
pub(super) const STACK_BYTES: usize = 8 << 20;

static QUEUE: Mutex<Queue> =
    Mutex::new(Queue { tasks: VecDeque::new(), idle: 0, has_spinner: false });
static SUBMITTED: AtomicUsize = AtomicUsize::new(0);
static HAS_TASK: Condvar = Condvar::new();

thread_local! {
    static LAST_BATCH: Last<Task> = Last::default();
}

type Permits = [Option<Slot>; 2];

struct Queue {
    tasks: VecDeque<Tasks>,
    /// Threads that will take a task without waiting for a skill.
    idle: usize,
    /// One idle thread is spinning, so it finds the next task without being woken.
    has_spinner: bool,
}

/// What one thread is given to run: a task, or a batch of them.
struct Tasks(Option<Task>, Option<Rest<Task>>);

/// Spreads the batch if the call ends before its job has, which frees the job's permits.
struct SpreadIfPending {
    member: Member<Task>,
    is_pending: bool,
}

struct Task {
    job: GuardedJob,
    permits: Permits,
    runtime: Option<Handle>,
    span: Span,
    last_run: LastRun,
    answer: oneshot::Sender<JobResult>,
}

/// Runs the job once one of the skill's `threads` is free for this caller, unless the second permit
/// is for one already. The thread holds the permits until the function returns.
pub(crate) fn start(
    job: GuardedJob,
    [permit, thread]: Permits,
    (threads, last_run): (&Arc<Slots>, &LastRun),
    caller: &Caller,
    runtime: Option<&Handle>,
) -> Work {
    let (answer, answered) = oneshot::channel();
    let mut task = Task {
        job,
        permits: [permit, thread.or_else(|| threads.try_take(caller))],
        runtime: runtime.cloned().or_else(|| Handle::try_current().ok()),
        span: Span::current(),
        last_run: last_run.clone(),
        answer,
    };
    if task.permits[1].is_some() {
        // Servers name a runtime, and their calls come in bursts.
        let result: BoxFuture<'_, _> = match runtime.filter(|_| last_run.was_quick()) {
            Some(runtime) => Box::pin(run_in_batch(Member::join(runtime, task), answered)),
            None => Box::pin(run(task, answered)),
        };
        return Work::Elsewhere { result, start: Start::AtOnce };
    }
    let (slots, caller, state) = (Arc::clone(threads), caller.clone(), JobState::default());
    let start = Start::AfterThreadWait(state.clone());
    let result = async move {
        task.permits[1] = Some(slots.take(&caller).await);
        state.set_running(true);
        run(task, answered).await
    };
    Work::Elsewhere { result: Box::pin(result), start }
}

async fn run(task: Task, answered: oneshot::Receiver<JobResult>) -> JobResult {
    let is_quick = task.last_run.was_quick();
    submit(Tasks(Some(task), None));
    if is_quick {
        spin_until(|| !answered.is_empty());
    }
    answered.await.unwrap_or_else(|_| no_answer())
}

fn run_in_batch(
    member: Member<Task>,
    answered: oneshot::Receiver<JobResult>,
) -> impl Future<Output = JobResult> {
    let mut guard = SpreadIfPending { member, is_pending: true };
    async move {
        let SpreadIfPending { member, is_pending } = &mut guard;
        if member.hand_over().await {
            spin_until(|| !answered.is_empty());
        }
        let answer = member.wait(answered).await;
        *is_pending = false;
        answer.unwrap_or_else(|_| no_answer())
    }
}

fn no_answer() -> JobResult {
    let cause = "the skill's thread could not be started, or ended without an answer".to_owned();
    Err(Box::new(JobError::Internal { cause }))
}

fn submit(tasks: Tasks) {
    let mut queue = QUEUE.lock();
    if queue.idle <= queue.tasks.len() {
        drop(queue);
        let thread = thread::Builder::new().name("skill".to_owned()).stack_size(STACK_BYTES);
        if let Err(error) = thread.spawn(|| work(tasks)) {
            log!(error, %error, "no thread could be started for a skill");
        }
        return;
    }
    let is_awaited = queue.has_spinner && queue.tasks.is_empty();
    queue.tasks.push_back(tasks);
    drop(queue);
    SUBMITTED.fetch_add(1, Relaxed);
    if !is_awaited {
        HAS_TASK.notify_one();
    }
}

fn work(mut tasks: Tasks) {
    let send = |answer: Option<(oneshot::Sender<_>, _)>| {
        let _ = panic::catch(|| drop(answer.map(|(sender, answer)| sender.send(answer))));
    };
    loop {
        let (Tasks(alone, batch), mut answer) = (tasks, None);
        for task in alone.into_iter().chain(batch.into_iter().flatten()) {
            send(answer);
            answer = task.finish();
        }
        // The thread counts as idle before it answers, or the next call would start another one.
        let mut queue = QUEUE.lock();
        queue.idle += 1;
        let spins = queue.tasks.is_empty() && !mem::replace(&mut queue.has_spinner, true);
        let submitted = SUBMITTED.load(Relaxed);
        drop(queue);
        send(answer);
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
        tasks = next;
    }
}

impl batch::Job for Task {
    const LAST: &LocalKey<Last<Self>> = &LAST_BATCH;

    fn start_in_turn(tasks: Rest<Self>, _: &Handle) {
        submit(Tasks(None, Some(tasks)));
    }

    fn start_alone(self, _: &Handle) {
        submit(Tasks(Some(self), None));
    }
}

impl Drop for SpreadIfPending {
    fn drop(&mut self) {
        if self.is_pending {
            self.member.spread();
        }
    }
}

impl Task {
    fn finish(self) -> Option<(oneshot::Sender<JobResult>, JobResult)> {
        let Self { job, permits: _permits, runtime, span, last_run, answer } = self;
        if answer.is_closed() {
            return None;
        }
        let _runtime = runtime.as_ref().map(Handle::enter);
        let _span = span.enter();
        let start = Instant::now();
        let returned = run_here(job)?;
        last_run.note(start);
        Some((answer, returned))
    }
}

/// Runs the job of a sync skill, which one poll completes.
pub(super) fn run_here(mut job: GuardedJob) -> Option<JobResult> {
    match Pin::new(&mut job).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(returned) => Some(returned),
        Poll::Pending => None,
    }
}
