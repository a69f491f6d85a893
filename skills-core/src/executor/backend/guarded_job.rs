use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};

use crate::define::job::{Job, JobError, JobResult};
use crate::log::log;
use crate::panic;
use crate::redact::Secrets;

/// A job that panics neither when it is polled nor when it is dropped.
pub(crate) struct GuardedJob {
    job: Option<Job>,
    /// Kept as long as the job, which may outlive its call, so that the panic hook can hide them.
    secrets: Option<Arc<Secrets>>,
}

impl GuardedJob {
    #[inline]
    pub(crate) fn new(job: Job, secrets: Option<Arc<Secrets>>) -> Self {
        Self { job: Some(job), secrets }
    }
}

impl Future for GuardedJob {
    type Output = JobResult;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<JobResult> {
        let job = self.job.as_mut().expect("the job is only taken on drop");
        panic::catch(|| job.as_mut().poll(cx))
            .unwrap_or_else(|cause| Poll::Ready(Err(Box::new(JobError::Internal { cause }))))
    }
}

impl Drop for GuardedJob {
    fn drop(&mut self) {
        if let Err(mut cause) = panic::catch(|| drop(self.job.take())) {
            self.secrets.iter().for_each(|secrets| secrets.hide_in(&mut cause));
            log!(error, cause, "a skill panicked as it was dropped");
        }
    }
}
