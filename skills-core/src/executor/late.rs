//! Collects the writes that outlast their calls, so that later writes and undo steps can wait.

use std::mem;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::Shared;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

use crate::define::{BoxFuture, WireError};
use crate::log::Span;
use crate::{CallError, codes};

/// How a write ended after its caller was answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LateEnd {
    /// No write was late.
    NoOutput,
    /// It gave this error.
    Failed(WireError),
    /// It gave no output, and these undo steps of its pipelines failed.
    NotUndone(Vec<WireError>),
    /// It gave this valid output.
    Succeeded(String),
    /// It had not ended when its grace did.
    Unknown,
}

pub(crate) type Late = Shared<BoxFuture<'static, LateEnd>>;

/// Collects the late writes of the calls that it is given to, and of the calls nested in those.
#[derive(Clone, Default)]
pub struct LateWrites(Arc<Collected>);

opaque_debug!(LateWrites);

#[derive(Default)]
struct Collected {
    /// Collects the same writes, for a call further out.
    outer: Option<LateWrites>,
    /// The depth of the calls that it is given to.
    depth: usize,
    /// Each write, with the depth of its call.
    writes: Mutex<Vec<(usize, Late)>>,
}

impl LateWrites {
    pub(crate) fn within(outer: Option<&Self>, depth: usize) -> Self {
        Self(Arc::new(Collected { outer: outer.cloned(), depth, writes: Mutex::default() }))
    }

    pub(super) fn add(&self, depth: usize, end: impl Future<Output = LateEnd> + Send + 'static) {
        let late = end.boxed().shared();
        let all = std::iter::successors(Some(self), |inner| inner.0.outer.as_ref());
        all.for_each(|collector| collector.0.writes.lock().push((depth, late.clone())));
    }

    /// Adds work at this collector's own depth.
    pub(super) fn add_own(&self, end: impl Future<Output = LateEnd> + Send + 'static) {
        self.add(self.0.depth, end);
    }

    /// Whether no write has been late since the last [`wait`](Self::wait).
    pub fn is_empty(&self) -> bool {
        self.0.writes.lock().is_empty()
    }

    #[cfg(unix)]
    pub(super) fn so_far(&self) -> Vec<Late> {
        self.0.writes.lock().iter().map(|(_, late)| late.clone()).collect()
    }

    /// Removes and returns the writes so far.
    pub(crate) fn take(&self) -> Vec<Late> {
        mem::take(&mut *self.0.writes.lock()).into_iter().map(|(_, late)| late).collect()
    }

    /// Waits for each late write, and forgets them. The end is unknown if any one's is, and is
    /// otherwise that of a call that was not nested.
    pub async fn wait(&self) -> LateEnd {
        let (end, count) = self.wait_and_count().await;
        let mut writes = self.0.writes.lock();
        let count = count.min(writes.len());
        writes.drain(..count);
        end
    }

    /// As [`wait`](Self::wait), but the writes count for the next wait too.
    pub(super) async fn wait_and_keep(&self) -> LateEnd {
        self.wait_and_count().await.0
    }

    async fn wait_and_count(&self) -> (LateEnd, usize) {
        let (mut all, mut count) = (LateEnd::NoOutput, 0);
        // A write that ends may leave nested ones behind, so the list can grow meanwhile.
        while let Some((depth, late)) = self.get(count) {
            match (&mut all, late.await) {
                (LateEnd::Unknown, _) | (_, LateEnd::NoOutput) => {}
                (_, LateEnd::Succeeded(_) | LateEnd::Failed(_)) if depth != self.0.depth => {}
                (LateEnd::Succeeded(_), LateEnd::NotUndone(_) | LateEnd::Failed(_)) => {}
                (LateEnd::NotUndone(_), LateEnd::Failed(_)) => {}
                (LateEnd::NotUndone(earlier), LateEnd::NotUndone(more)) => earlier.extend(more),
                (_, end) => all = end,
            }
            count += 1;
        }
        (all, count)
    }

    fn get(&self, index: usize) -> Option<(usize, Late)> {
        self.0.writes.lock().get(index).cloned()
    }
}

/// Spawns the clean-up of a dropped call, and tells `collector`, so that later writes wait for it.
pub(crate) fn clean_up(
    collector: Option<&LateWrites>,
    work: impl Future<Output = LateEnd> + Send + 'static,
) {
    let Ok(runtime) = Handle::try_current() else { return };
    let task = runtime.spawn(Span::current().instrument(work));
    if let Some(collector) = collector {
        collector.add_own(task.map(|end| end.unwrap_or(LateEnd::Unknown)));
    }
}

/// The refusal of a write that had to come after one whose end is unknown.
pub fn after_write_in_doubt() -> CallError {
    let message =
        "the skill was not run, since an earlier write is in doubt and may still be running";
    CallError::new(codes::CANCELLED, message).with_retry_after(None)
}
