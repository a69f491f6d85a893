//! A `tracing` span whose every use survives a panic of the subscriber.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;

use tracing::{Dispatch, Id};

use super::guarded;

/// A guarded span. If no subscriber wants it, each use costs one branch, as in `tracing`.
#[derive(Debug)]
pub struct Span(tracing::Span);

/// Leaves the span when it is dropped.
#[derive(Debug)]
pub struct Entered<'a>(&'a Span);

impl Span {
    /// The span that `open` makes, or none if that panics.
    #[inline]
    pub fn new(open: impl FnOnce() -> tracing::Span) -> Self {
        Self(guarded(open).unwrap_or_else(tracing::Span::none))
    }

    /// The span that this thread is in.
    #[inline]
    pub fn current() -> Self {
        Self::new(tracing::Span::current)
    }

    /// Puts this thread in the span.
    #[inline]
    pub fn enter(&self) -> Entered<'_> {
        self.notify(Dispatch::enter);
        Entered(self)
    }

    /// Runs `work` in the span.
    #[inline]
    pub fn in_scope<T>(&self, work: impl FnOnce() -> T) -> T {
        let _inside = self.enter();
        work()
    }

    /// Gives a field its value.
    pub fn record(&self, field: &str, value: &str) {
        guarded(|| self.0.record(field, value));
    }

    /// Polls and drops `work` in the span.
    pub fn instrument<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        let mut both = Instrumented { work: Some(Box::pin(work)), span: self };
        poll_fn(move |cx| {
            let Instrumented { work, span } = &mut both;
            span.in_scope(|| work.as_mut().expect("it is only taken on drop").as_mut().poll(cx))
        })
    }

    #[inline]
    fn notify(&self, tell: fn(&Dispatch, &Id)) {
        if !self.0.is_disabled() {
            guarded(|| self.0.with_subscriber(|(id, subscriber)| tell(subscriber, id)));
        }
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        if !self.0.is_disabled() {
            guarded(|| drop(mem::replace(&mut self.0, tracing::Span::none())));
        }
    }
}

impl Drop for Entered<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.notify(Dispatch::exit);
    }
}

struct Instrumented<F> {
    work: Option<Pin<Box<F>>>,
    span: Span,
}

impl<F> Drop for Instrumented<F> {
    fn drop(&mut self) {
        self.span.in_scope(|| self.work = None);
    }
}
