//! Lets a pipeline outlive a caller who drops it, so that its running step can end and be undone.

use std::future::poll_fn;
use std::task::Poll;

use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use crate::define::{BoxFuture, Cancel};
use crate::executor::late::{LateEnd, LateWrites, clean_up};

/// When it is dropped before its end, the work is told to stop and goes on in a task.
struct Detachable<T: Send + 'static> {
    work: Option<BoxFuture<'static, T>>,
    stop: CancellationToken,
    /// The collector that waits for that task.
    collector: Option<LateWrites>,
}

/// Runs the work that `start` makes. Its argument completes on `cancel`, or when this is dropped.
pub(super) async fn run_to_end<T: Send + 'static>(
    start: impl FnOnce(Cancel<'static>) -> BoxFuture<'static, T>,
    mut cancel: Cancel<'_>,
    collector: Option<LateWrites>,
) -> T {
    let stop = CancellationToken::new();
    let work = Some(start(Some(Box::pin(stop.clone().cancelled_owned()))));
    let mut running = Detachable { work, stop, collector };
    poll_fn(|cx| {
        if cancel.take_if(|signal| signal.as_mut().poll(cx).is_ready()).is_some() {
            running.stop.cancel();
        }
        // Taken out meanwhile, so that work which panics is not polled again.
        let mut work = running.work.take().expect("it is not polled after its end");
        let polled: Poll<T> = work.as_mut().poll(cx);
        running.work = polled.is_pending().then_some(work);
        polled
    })
    .await
}

impl<T: Send + 'static> Drop for Detachable<T> {
    fn drop(&mut self) {
        if let Some(work) = self.work.take() {
            self.stop.cancel();
            clean_up(self.collector.as_ref(), work.map(|_| LateEnd::NoOutput));
        }
    }
}
