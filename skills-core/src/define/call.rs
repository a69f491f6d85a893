//! A call that has been described and not yet made.

use std::any::Any;
use std::pin::Pin;
use std::time::{Duration, Instant};

use super::{RequestRef, Role};
use crate::{CallId, Caller, Context, Progress, Reply, TraceContext};

/// A future that a trait's method can return.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;
/// A future that completes when the caller cancels.
pub(crate) type Cancel<'a> = Option<BoxFuture<'a, ()>>;
/// A value of one of the executor's types, which this layer cannot name.
pub(crate) type Opaque<'a> = &'a (dyn Any + Send + Sync);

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
    pub(crate) request: R,
    pub(crate) origin: Origin<'a>,
    pub(crate) cancel: Cancel<'a>,
    pub(crate) caller: Option<Caller>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) deadline: Option<Instant>,
    pub(crate) trace: Option<TraceContext>,
    pub(crate) info: RequestRef<'a>,
    pub(crate) progress: Option<Box<dyn Fn(Progress) + Send + Sync>>,
    pub(crate) on_ask: Option<super::ask::Handler>,
    pub(crate) is_lenient: bool,
    pub(crate) relay: Option<&'a Relay>,
    pub(crate) late_writes: Option<Opaque<'a>>,
    pub(crate) tracker: Option<Opaque<'a>>,
    pub(crate) role: Option<Box<Role>>,
    #[cfg(feature = "runtime")]
    pub(crate) runtime: Option<&'a tokio::runtime::Handle>,
}

opaque_debug!(Call<'a, R>);

/// Where a call comes from: an [`Executor`](crate::Executor), or the [`Context`] of another skill.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'a>(pub(crate) OriginKind<'a>);

#[derive(Clone, Copy, Debug)]
pub(crate) enum OriginKind<'a> {
    Executor(Opaque<'a>),
    Skill(&'a Context),
}

impl<'a> From<&'a Context> for Origin<'a> {
    fn from(parent: &'a Context) -> Self {
        Self(OriginKind::Skill(parent))
    }
}

/// Identifies a call that another executor has begun, and sends here for one attempt.
#[derive(Clone, Copy, Debug)]
pub struct Relay {
    /// The id in that executor's reply.
    pub call_id: CallId,
    /// How many skills wait for this one.
    pub depth: usize,
    /// That executor has seen to the skill's `confirm`.
    pub is_confirmed: bool,
}

/// What a [`Call`] asks for.
pub trait Request<'a> {
    /// What awaiting the call gives.
    type Response;
}

impl<'a, R> Call<'a, R> {
    #[inline]
    pub(crate) fn new(origin: Origin<'a>, request: R) -> Self {
        Self {
            request,
            origin,
            cancel: None,
            caller: None,
            timeout: None,
            deadline: None,
            trace: None,
            info: RequestRef::default(),
            progress: None,
            on_ask: None,
            is_lenient: false,
            relay: None,
            late_writes: None,
            tracker: None,
            role: None,
            #[cfg(feature = "runtime")]
            runtime: None,
        }
    }

    /// Acts as this caller, in place of the owner or of the calling skill's caller.
    pub fn caller(mut self, caller: Caller) -> Self {
        self.caller = Some(caller);
        self
    }

    /// Gives up after this long. It never lengthens the contract's timeout.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Gives up at this time. It never lengthens the contract's timeout.
    pub fn deadline(mut self, deadline: impl Into<Instant>) -> Self {
        self.deadline = Some(deadline.into());
        self
    }

    /// Answers `CANCELLED` as soon as `signal` completes.
    pub fn cancel_on(mut self, signal: impl Future<Output = ()> + Send + 'a) -> Self {
        self.cancel = Some(Box::pin(signal));
        self
    }

    /// Makes the call part of a distributed trace, which the skill finds in [`Context::trace`].
    pub fn trace(mut self, trace: TraceContext) -> Self {
        self.trace = Some(trace);
        self
    }

    /// Passes on the request's `_meta`, a JSON object as text, for [`Context::meta`].
    pub fn meta(mut self, json: &'a str) -> Self {
        self.info.meta = json;
        self
    }

    /// Passes on headers of the request, as names and values, for [`Context::header`]. They may
    /// be credentials, so they are never logged or sent to a fleet.
    pub fn headers(mut self, headers: &'a [(String, String)]) -> Self {
        self.info.headers = headers;
        self
    }

    /// Runs the skill on this runtime, and keeps the policies and the deadline on the caller's.
    /// The caller then gets `TIMEOUT` on time even from an async skill that never yields.
    #[cfg(feature = "runtime")]
    pub fn run_on(mut self, runtime: &'a tokio::runtime::Handle) -> Self {
        self.runtime = Some(runtime);
        self
    }

    /// Listens to the skill's [`Context::progress`], on the thread that runs the skill.
    /// If the listener panics, that is logged and the skill goes on.
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.progress = Some(Box::new(listener));
        self
    }
}

impl<'a, I> Call<'a, Json<'_, I>> {
    /// Forgives what models get nearly right, such as `"3"` for `3`. The input is tried as it
    /// was sent, and then with each lossless repair that the schema makes unambiguous.
    pub fn lenient(mut self) -> Self {
        self.is_lenient = true;
        self
    }
}

/// A call by name with JSON text, which gives a [`Reply`].
pub struct Json<'a, I> {
    pub(crate) name: &'a str,
    pub(crate) input: I,
}

impl<'a, I: AsRef<[u8]> + Send + 'a> Request<'a> for Json<'a, I> {
    type Response = Reply;
}

opaque_debug!(Json<'a, I>);
