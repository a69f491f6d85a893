//! Hands calls that came together over to another runtime together.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem;
use std::pin::pin;
use std::sync::{Arc, Weak};

use futures_util::future::poll_immediate;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::spawned::SpawnedJob;

thread_local! {
    /// The batch that this thread's last call has joined.
    static LAST: RefCell<Weak<Batch>> = const { RefCell::new(Weak::new()) };
}

/// Calls that one task starts in turn. Handed over one by one, each would
/// wake a thread, and that takes longer than a small call does.
pub(super) struct Batch {
    runtime: Handle,
    queue: Mutex<Queue>,
}

struct Queue {
    /// No task has been spawned for it yet.
    is_open: bool,
    jobs: VecDeque<SpawnedJob>,
}

impl Batch {
    /// Tells too whether the job is the first of its batch.
    pub(super) fn join(runtime: &Handle, job: SpawnedJob) -> (Arc<Self>, bool) {
        let last = LAST.with_borrow(Weak::upgrade).filter(|last| last.runtime.id() == runtime.id());
        if let Some(batch) = last
            && let mut queue = batch.queue.lock()
            && queue.is_open
        {
            queue.jobs.push_back(job);
            return (Arc::clone(&batch), false);
        }
        let queue = Mutex::new(Queue { is_open: true, jobs: [job].into() });
        let batch = Arc::new(Self { runtime: runtime.clone(), queue });
        LAST.set(Arc::downgrade(&batch));
        (batch, true)
    }

    pub(super) fn hand_over(self: &Arc<Self>) {
        if mem::take(&mut self.queue.lock().is_open) {
            Rest(Arc::clone(self)).start();
        }
    }

    /// Lets other threads start what is left.
    pub(super) fn spread(&self) {
        let jobs = mem::take(&mut self.queue.lock().jobs);
        jobs.into_iter().for_each(|job| drop(self.runtime.spawn(job.run())));
    }
}

/// The jobs that have not been started. If their runtime has shut down, it drops them.
struct Rest(Arc<Batch>);

impl Rest {
    /// An job that has to wait keeps the task, and the others get a new one. The other way
    /// round, its task would lie where no other thread can take it, behind a skill that may spin.
    fn start(self) {
        self.0.runtime.clone().spawn(async move {
            while let Some(job) = self.next() {
                let mut running = pin!(job.run());
                if poll_immediate(&mut running).await.is_none() {
                    if !self.0.queue.lock().jobs.is_empty() {
                        self.start();
                    }
                    return running.await;
                }
            }
        });
    }

    fn next(&self) -> Option<SpawnedJob> {
        self.0.queue.lock().jobs.pop_front()
    }
}

impl Drop for Rest {
    fn drop(&mut self) {
        let jobs = mem::take(&mut self.0.queue.lock().jobs);
        // A skill's own code runs here, so not under the lock.
        drop(jobs);
    }
}
