//! Moves calls that arrived together to another runtime as one batch.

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

/// Jobs that one task starts in turn. Waking a thread for each would cost more than a small call.
pub(super) struct Batch {
    runtime: Handle,
    queue: Mutex<Queue>,
}

struct Queue {
    /// More jobs may join, since no task has been spawned for the batch yet.
    is_open: bool,
    jobs: VecDeque<SpawnedJob>,
}

impl Batch {
    /// Adds the job to this thread's open batch, or to a new one. The flag is true for a new one.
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

    /// Spawns each remaining job as a task of its own, so that other threads can run it.
    pub(super) fn spread(&self) {
        let jobs = mem::take(&mut self.queue.lock().jobs);
        jobs.into_iter().for_each(|job| drop(self.runtime.spawn(job.run())));
    }
}

/// The jobs that have not been started. If their runtime has shut down, it drops them.
struct Rest(Arc<Batch>);

impl Rest {
    /// Runs the jobs in turn. One that has to wait keeps this task, and the rest get a new one. The
    /// reverse would leave it in Tokio's LIFO slot, stuck behind any skill that spins.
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
        // Dropping a job runs the skill's own code, so the lock is released first.
        drop(jobs);
    }
}
