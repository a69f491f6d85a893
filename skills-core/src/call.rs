//! A call that has been described and not yet made.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::time::Instant;

use crate::__host::remote::Relay;
use crate::caller::OWNER;
use crate::executor::{LateWrites, Target, Types, panic};
use crate::log::log;
use crate::redact::Secrets;
use crate::{Caller, Context, Executor, Progress, Reply, TraceContext};

pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;
/// What completes when the caller gives up.
pub(crate) type Cancel<'a> = Option<BoxFuture<'a, ()>>;
pub(crate) type ProgressSink = Arc<dyn Fn(Progress) + Send + Sync>;

/// A call, which is made when it is awaited and cancelled when it is dropped. A write, which is a
/// call of a skill that is not `read_only`, then has 5 s more to end.
///
/// ```
/// # use std::time::Duration;
/// # use skills_core::{Caller, Executor};
/// # async fn example(executor: Executor, stop: tokio::sync::Notify) {
/// let reply = executor
///     .call_json("text_repeat@1", r#"{"text": "ab", "times": 2}"#)
///     .caller(Caller::new("billing"))
///     .timeout(Duration::from_secs(2))
///     .cancel_on(stop.notified())
///     .await;
/// # }
/// ```
#[must_use = "a call does nothing until it is awaited"]
pub struct Call<'a, R> {
    request: R,
    terms: Terms<'a>,
    cancel: Cancel<'a>,
}

/// Where a call comes from: an [`Executor`], or the [`Context`] of another skill.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub(crate) executor: &'a Executor,
    pub(crate) parent: Option<&'a Context>,
}

impl<'a> From<&'a Executor> for Origin<'a> {
    fn from(executor: &'a Executor) -> Self {
        Self { executor, parent: None }
    }
}

impl<'a> From<&'a Context> for Origin<'a> {
    fn from(parent: &'a Context) -> Self {
        Self { executor: &parent.0.executor, parent: Some(parent) }
    }
}

/// Who makes a call, and by when.
#[derive(Clone)]
pub struct Terms<'a> {
    pub(crate) origin: Origin<'a>,
    pub(crate) caller: Option<Caller>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) deadline: Option<Instant>,
    pub(crate) progress: Option<ProgressSink>,
    pub(crate) is_lenient: bool,
    pub(crate) runtime: Option<&'a Handle>,
    pub(crate) trace: Option<TraceContext>,
    pub(crate) relay: Option<&'a Relay>,
    /// Only a typed call has them.
    pub(crate) types: Option<&'static Types>,
    /// The secrets of the call that this one serves, if it has no parent to ask, as an undo step has none.
    pub(crate) secrets: Option<Arc<Secrets>>,
    pub(crate) late_writes: Option<LateWrites>,
    /// An undo step waits for a thread before its timeout starts.
    pub(crate) is_undo: bool,
}

/// What is asked for, which decides what awaiting the call gives.
pub trait Request<'a> {
    type Response;

    fn send(self, terms: Terms<'a>, cancel: Cancel<'a>) -> BoxFuture<'a, Self::Response>;
}

impl<'a, R> Call<'a, R> {
    pub(crate) fn new(origin: Origin<'a>, request: R) -> Self {
        Self { request, terms: Terms::new(origin), cancel: None }
    }

    /// Acts as this caller, in place of the owner or of the calling skill's caller.
    pub fn caller(mut self, caller: Caller) -> Self {
        self.terms.caller = Some(caller);
        self
    }

    /// Gives up after this long. It never lengthens the contract's timeout.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.terms.timeout = Some(timeout);
        self
    }

    /// Gives up at this time. It never lengthens the contract's timeout.
    pub fn deadline(mut self, deadline: impl Into<Instant>) -> Self {
        self.terms.deadline = Some(deadline.into());
        self
    }

    /// Answers `CANCELLED` as soon as `signal` completes.
    pub fn cancel_on(mut self, signal: impl Future<Output = ()> + Send + 'a) -> Self {
        self.cancel = Some(Box::pin(signal));
        self
    }

    /// Makes the call part of a distributed trace, which the skill finds in [`Context::trace`].
    pub fn trace(mut self, trace: TraceContext) -> Self {
        self.terms.trace = Some(trace);
        self
    }

    /// Runs the skill on this runtime, and keeps the policies and the deadline on the caller's.
    /// The caller then gets `TIMEOUT` on time even from an async skill that never yields.
    pub fn run_on(mut self, runtime: &'a Handle) -> Self {
        self.terms.runtime = Some(runtime);
        self
    }

    /// Listens to the skill's [`Context::progress`], on the thread that runs the skill.
    /// If the listener panics, that is logged and the skill goes on.
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.terms.progress = Some(Arc::new(move |progress| {
            if let Err(cause) = panic::catch(|| listener(progress)) {
                log!(error, cause, "a listener to progress panicked");
            }
        }));
        self
    }
}

impl<'a, I> Call<'a, Json<'_, I>> {
    /// Forgives what models get nearly right, such as `"3"` for `3`. The input is tried as it
    /// was sent, and then with each lossless repair that the schema makes unambiguous.
    pub fn lenient(mut self) -> Self {
        self.terms.is_lenient = true;
        self
    }
}

/// Makes the call one attempt for another executor, which sees to retries and the fallback.
pub fn relayed<'a, R>(mut call: Call<'a, R>, relay: &'a Relay) -> Call<'a, R> {
    call.terms.relay = Some(relay);
    call
}

/// Tells `collector` of each write that is still running when the call is answered or dropped.
pub fn collecting<'a, R>(mut call: Call<'a, R>, collector: &LateWrites) -> Call<'a, R> {
    call.terms.late_writes = Some(collector.clone());
    call
}

impl<'a, R: Request<'a>> IntoFuture for Call<'a, R> {
    type Output = R::Response;
    type IntoFuture = BoxFuture<'a, R::Response>;

    #[inline(always)]
    fn into_future(self) -> Self::IntoFuture {
        self.request.send(self.terms, self.cancel)
    }
}

impl<'a> Terms<'a> {
    #[inline]
    pub(crate) fn new(origin: Origin<'a>) -> Self {
        Self {
            origin,
            caller: None,
            timeout: None,
            deadline: None,
            progress: None,
            is_lenient: false,
            runtime: None,
            trace: None,
            relay: None,
            types: None,
            secrets: None,
            late_writes: None,
            is_undo: false,
        }
    }

    #[inline]
    pub(crate) fn caller(&self) -> &Caller {
        (self.caller.as_ref()).or(self.origin.parent.map(Context::caller)).unwrap_or_else(|| &OWNER)
    }

    pub(crate) fn trace(&self) -> Option<&TraceContext> {
        self.trace.as_ref().or_else(|| self.origin.parent?.trace())
    }

    /// The secrets of the calls that this one is nested in.
    #[inline]
    pub(crate) fn outer_secrets(&self) -> Option<&Arc<Secrets>> {
        self.origin.parent.map_or(&self.secrets, |parent| &parent.0.secrets).as_ref()
    }

    /// Who wants to hear of a write that outlasts this call.
    pub(crate) fn late_writes(&self) -> Option<&LateWrites> {
        self.late_writes.as_ref().or_else(|| self.origin.parent?.0.late_writes.as_ref())
    }

    /// The same terms, with a collector of only this call's late writes. Boxed, so that the futures
    /// of other calls stay small.
    #[cold]
    pub(crate) fn with_own_collector(&self) -> Box<Self> {
        let late_writes = Some(LateWrites::within(self.late_writes(), self.depth()));
        Box::new(Self { late_writes, ..self.clone() })
    }

    /// Keeps the options that borrow nothing. The function makes terms of them again, with an
    /// origin and a runtime that live longer.
    pub(crate) fn into_options(
        self,
    ) -> impl for<'b> FnOnce(Origin<'b>, Option<&'b Handle>) -> Terms<'b> + Send + use<> {
        let Self { caller, timeout, deadline, progress, trace, secrets, late_writes, .. } = self;
        move |origin, runtime| {
            let plain = Terms::new(origin);
            Terms {
                caller,
                timeout,
                deadline,
                progress,
                runtime,
                trace,
                secrets,
                late_writes,
                ..plain
            }
        }
    }

    /// How many skills wait for this call.
    #[inline]
    pub(crate) fn depth(&self) -> usize {
        let nested = self.origin.parent.map(|parent| parent.0.depth + 1);
        nested.or(self.relay.map(|relay| relay.depth)).unwrap_or(0)
    }

    /// The earliest of the deadlines that were set or inherited.
    #[inline]
    pub(crate) fn deadline(&self, now: Instant) -> Option<Instant> {
        if let (None, None) = (self.timeout, self.origin.parent) {
            return self.deadline;
        }
        let own = self.timeout.and_then(|timeout| now.checked_add(timeout));
        let inherited = self.origin.parent.map(Context::due);
        [own, self.deadline, inherited].into_iter().flatten().min()
    }
}

/// A call by name with JSON text, which gives a [`Reply`].
pub struct Json<'a, I> {
    pub(crate) name: &'a str,
    pub(crate) input: I,
}

impl<'a, I: AsRef<[u8]> + Send + 'a> Request<'a> for Json<'a, I> {
    type Response = Reply;

    #[inline(always)]
    fn send(self, terms: Terms<'a>, cancel: Cancel<'a>) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            crate::executor::dispatch(
                Target::Named(self.name),
                Ok(self.input.as_ref()),
                &terms,
                cancel,
            )
            .await
        })
    }
}
