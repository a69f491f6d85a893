//! Keeps a panic in a user's code from unwinding into the caller.

use std::any::Any;
use std::backtrace::Backtrace;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::Once;
use std::task::{Context, Poll};

use crate::job::{Job, Refusal, Returned};
use crate::skill_error::with_backtrace;

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// Only a hook can see where a panic came from. Panics outside a skill go to
/// the earlier hook as before, and so do those that no log would take.
pub(super) fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let is_logged = cfg!(panic = "unwind")
                && IS_GUARDED.get()
                && tracing::enabled!(tracing::Level::ERROR);
            if !is_logged {
                return earlier(panic);
            }
            let place =
                panic.location().map_or_else(String::new, |location| format!(" at {location}"));
            let text =
                format!("panicked{place}: {}", panic.payload_as_str().unwrap_or("no message"));
            let _ = LAST_PANIC
                .try_with(|last| last.set(Some(with_backtrace(text, Some(&Backtrace::capture())))));
        }));
    });
}

/// Runs `work`, and turns a panic into its description.
#[inline(always)]
pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    let was_guarded = IS_GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(was_guarded);
    result.map_err(describe)
}

#[cold]
fn describe(payload: Box<dyn Any + Send>) -> String {
    let text = (payload.downcast_ref::<&str>().copied())
        .or(payload.downcast_ref::<String>().map(String::as_str));
    let text = text.unwrap_or("no message");
    // The hook's note may be of an earlier panic, which the skill caught itself.
    let noted = LAST_PANIC.take().filter(|noted| noted.contains(text));
    noted.unwrap_or_else(|| format!("panicked: {text}"))
}

/// A job that panics neither when it is polled nor when it is dropped.
pub(super) struct Guarded(Option<Job>);

impl Guarded {
    #[inline]
    pub(super) fn new(job: Job) -> Self {
        Self(Some(job))
    }
}

impl Future for Guarded {
    type Output = Returned;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Returned> {
        let job = self.0.as_mut().expect("the job is only taken on drop");
        catch(|| job.as_mut().poll(cx))
            .unwrap_or_else(|cause| Poll::Ready(Err(Box::new(Refusal::Internal { cause }))))
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        if let Err(cause) = catch(|| drop(self.0.take())) {
            tracing::error!(cause, "a skill panicked as it was dropped");
        }
    }
}
