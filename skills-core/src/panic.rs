//! Keeps a panic in a user's code from unwinding into the caller.

use std::any::Any;
use std::backtrace::Backtrace;
use std::cell::Cell;
use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::Once;

use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, dispatcher};

use crate::define::skill_error::with_backtrace;
use crate::{redact, stderr};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// Only a hook can see where a panic came from. Panics outside a skill go to the earlier hook as
/// before, and so do all in a program with no log, unless their text repeats a secret.
pub(crate) fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let message = panic.payload_as_str().unwrap_or("no message");
            let describe = |message: &str| {
                let place = panic.location().map(|location| format!(" at {location}"));
                let text = format!("panicked{}: {message}", place.unwrap_or_default());
                with_backtrace(text, Some(&Backtrace::capture()))
            };
            // The subscriber is asked nothing here, since a panic inside a hook aborts the process.
            let has_log = || !dispatcher::get_default(Dispatch::is::<NoSubscriber>);
            if cfg!(panic = "unwind") && IS_GUARDED.get() && has_log() {
                let _ = LAST_PANIC.try_with(|last| last.set(Some(describe(message))));
                return;
            }
            match redact::hide_all(message) {
                shown if shown == message => earlier(panic),
                shown => stderr::print(format!("a thread {}\n", describe(&shown)).as_bytes()),
            }
        }));
    });
}

/// A panic that was caught.
pub(crate) struct Panic {
    pub(crate) text: String,
    /// The panic hook has not printed it.
    is_unprinted: bool,
}

/// Runs `work`, and turns a panic into its description, which the caller should log as an error.
#[inline(always)]
pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unreported(work).map_err(print_unless_logged)
}

/// As [`catch`], for a future and the function that makes it.
pub(crate) async fn catch_async<T, F: Future<Output = T> + Unpin>(
    start: impl FnOnce() -> F,
) -> Result<T, String> {
    let mut future = catch(start)?;
    poll_fn(|cx| catch(|| Pin::new(&mut future).poll(cx))?.map(Ok)).await
}

/// As [`catch`], but it never calls the subscriber.
#[inline(always)]
pub(crate) fn catch_unreported<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    let was_guarded = IS_GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(was_guarded);
    result.map_err(describe)
}

#[cold]
fn describe(payload: Box<dyn Any + Send>) -> Panic {
    let text = (payload.downcast_ref::<&str>().copied())
        .or(payload.downcast_ref::<String>().map(String::as_str));
    let text = text.unwrap_or("no message");
    // The hook's note may be of an earlier panic, which the skill caught itself.
    let noted = LAST_PANIC.take().filter(|noted| noted.contains(text));
    Panic {
        is_unprinted: noted.is_some(),
        text: noted.unwrap_or_else(|| format!("panicked: {text}")),
    }
}

/// A log whose filter leaves out this crate must not make a panic vanish.
#[cold]
fn print_unless_logged(Panic { text, is_unprinted }: Panic) -> String {
    // Asking the subscriber runs the user's code, which may panic too.
    let is_logged = || catch_unreported(|| tracing::enabled!(tracing::Level::ERROR));
    if is_unprinted && !is_logged().unwrap_or(false) {
        stderr::print(format!("a thread {}\n", redact::hide_all(&text)).as_bytes());
    }
    text
}
