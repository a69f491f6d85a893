//! Moves calls that arrived together to another thread as one batch. Waking a thread for each
//! would cost more than a small call.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, Weak};
use std::thread::LocalKey;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::oneshot::{Receiver, error::RecvError};
use tokio::time::timeout;

/// How long a call waits behind the others of its batch, one of which may be blocking its thread.
const LONGEST_WAIT: Duration = Duration::from_millis(1);

/// The batch that a thread's last call has joined.
pub(super) type Last<J> = RefCell<Weak<Batch<J>>>;

/// A job of a backend that takes batches.
pub(super) trait Job: Sized + 'static {
    const LAST: &LocalKey<Last<Self>>;

    /// Starts the jobs one after another, on one thread.
    fn start_in_turn(jobs: Rest<Self>, runtime: &Handle);
    fn start_alone(self, runtime: &Handle);
}

pub(super) struct Batch<J> {
    runtime: Handle,
    queue: Mutex<Queue<J>>,
}

struct Queue<J> {
    /// More jobs may join, since the batch has not been handed to a thread yet.
    is_open: bool,
    jobs: VecDeque<J>,
}

/// A call's place in a batch.
pub(super) struct Member<J> {
    batch: Arc<Batch<J>>,
    is_first: bool,
}

impl<J: Job> Member<J> {
    /// Adds the job to this thread's open batch, or to a new one.
    pub(super) fn join(runtime: &Handle, job: J) -> Self {
        let last = J::LAST.with_borrow(Weak::upgrade).filter(|it| it.runtime.id() == runtime.id());
        if let Some(batch) = last
            && let mut queue = batch.queue.lock()
            && queue.is_open
        {
            queue.jobs.push_back(job);
            return Self { batch: Arc::clone(&batch), is_first: false };
        }
        let queue = Mutex::new(Queue { is_open: true, jobs: [job].into() });
        let batch = Arc::new(Batch { runtime: runtime.clone(), queue });
        J::LAST.set(Arc::downgrade(&batch));
        Self { batch, is_first: true }
    }

    /// Lets the calls that came together with this one join, and then starts the batch. True if
    /// none has joined.
    pub(super) async fn hand_over(&self) -> bool {
        tokio::task::yield_now().await;
        let mut queue = self.batch.queue.lock();
        let (was_open, length) = (mem::take(&mut queue.is_open), queue.jobs.len());
        drop(queue);
        if was_open {
            J::start_in_turn(Rest(Arc::clone(&self.batch)), &self.batch.runtime);
        }
        was_open && length == 1
    }

    pub(super) async fn wait<T>(&self, mut reply: Receiver<T>) -> Result<T, RecvError> {
        if !self.is_first {
            match timeout(LONGEST_WAIT, &mut reply).await {
                Ok(reply) => return reply,
                Err(_) => self.spread(),
            }
        }
        reply.await
    }

    /// Starts each remaining job by itself, so that other threads can run it.
    pub(super) fn spread(&self) {
        let jobs = mem::take(&mut self.batch.queue.lock().jobs);
        jobs.into_iter().for_each(|job| job.start_alone(&self.batch.runtime));
    }
}

/// The jobs that have not been started. If no thread gets to run them, it drops them.
pub(super) struct Rest<J>(Arc<Batch<J>>);

impl<J> Rest<J> {
    pub(super) fn is_empty(&self) -> bool {
        self.0.queue.lock().jobs.is_empty()
    }
}

impl<J> Iterator for Rest<J> {
    type Item = J;

    fn next(&mut self) -> Option<J> {
        self.0.queue.lock().jobs.pop_front()
    }
}

impl<J> Drop for Rest<J> {
    fn drop(&mut self) {
        let jobs = mem::take(&mut self.0.queue.lock().jobs);
        // Dropping a job runs the skill's own code, so the lock is released first.
        drop(jobs);
    }
}
