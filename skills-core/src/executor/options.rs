//! Converts a [`Call`] into the options that the executor works with.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::time::Instant;

use crate::define::call::{BoxFuture, Cancel, Opaque, OriginKind, Relay, Request};
use crate::define::caller::OWNER;
use crate::define::{RequestRef, Role, Types};
use crate::executor::LateWrites;
use crate::executor::ask::Asker;
use crate::executor::tracker::Tracker;
use crate::log::log;
use crate::redact::Secrets;
use crate::{Call, Caller, Context, Executor, Origin, Progress, TraceContext, panic};

/// Receives a skill's reports of progress.
pub(crate) type ProgressListener = Arc<dyn Fn(Progress) + Send + Sync>;

/// Who makes a call, how, and by when.
#[derive(Clone)]
pub struct CallOptions<'a> {
    pub(crate) executor: &'a Executor,
    /// The context of the skill that makes the call, if one does.
    pub(crate) parent: Option<&'a Context>,
    pub(crate) caller: Option<Caller>,
    pub(crate) timeout: Option<Duration>,
    /// In the call's own [time](Self::now).
    pub(crate) deadline: Option<Instant>,
    pub(crate) progress: Option<ProgressListener>,
    pub(crate) asker: Option<Arc<Asker>>,
    /// The `confirm` that a person has agreed to, for a pipeline's step or a fallback.
    pub(crate) confirmed: Option<Arc<str>>,
    pub(crate) is_lenient: bool,
    pub(crate) runtime: Option<&'a Handle>,
    pub(crate) trace: Option<TraceContext>,
    pub(crate) info: RequestRef<'a>,
    pub(crate) relay: Option<&'a Relay>,
    /// The caller's types, if this is a typed call.
    pub(crate) types: Option<&'static Types>,
    /// The secrets to hide in a call without a parent, such as those of an undo step's pipeline.
    pub(crate) secrets: Option<Arc<Secrets>>,
    pub(crate) late_writes: Option<LateWrites>,
    pub(crate) tracker: Option<&'a Tracker>,
    pub(crate) role: Option<Box<Role>>,
}

opaque_debug!(CallOptions<'a>);

/// A request that the executor can carry out.
#[doc(hidden)]
pub trait Dispatch<'a>: Request<'a> {
    fn send(self, options: CallOptions<'a>, cancel: Cancel<'a>) -> BoxFuture<'a, Self::Response>;
}

impl<'a> From<&'a Executor> for Origin<'a> {
    fn from(executor: &'a Executor) -> Self {
        Self(OriginKind::Executor(executor))
    }
}

impl<'a> Origin<'a> {
    #[inline(always)]
    pub(crate) fn options(self) -> CallOptions<'a> {
        match self.0 {
            OriginKind::Executor(executor) => CallOptions::new(downcast(executor)),
            OriginKind::Skill(parent) => CallOptions::nested(parent),
        }
    }
}

#[inline(always)]
pub(super) fn downcast<T: Any>(value: Opaque<'_>) -> &T {
    value.downcast_ref().expect("only the executor stores these values")
}

impl<'a, R> Call<'a, R> {
    /// Tells `collector` of each write that is still running when the call is answered or dropped.
    pub fn collect_late_writes(mut self, collector: &'a LateWrites) -> Self {
        self.late_writes = Some(collector);
        self
    }
}

impl<'a, R: Dispatch<'a>> IntoFuture for Call<'a, R> {
    type Output = R::Response;
    type IntoFuture = BoxFuture<'a, R::Response>;

    #[inline(always)]
    fn into_future(self) -> Self::IntoFuture {
        let inherited = self.origin.options();
        let tracker = self.tracker.map(downcast);
        let collects_secrets =
            inherited.parent.is_none() && !inherited.executor.0.interceptors.is_empty();
        let options = CallOptions {
            caller: self.caller,
            timeout: self.timeout,
            deadline: self.deadline.map(|it| Instant::from_std(it) - inherited.lag(Instant::now())),
            progress: self.progress.map(catching_panics),
            asker: self.on_ask.map(|handler| Asker::new(handler, inherited.asker())),
            is_lenient: self.is_lenient,
            runtime: self.runtime,
            trace: self.trace,
            info: self.info,
            relay: self.relay,
            late_writes: self.late_writes.map(downcast::<LateWrites>).cloned(),
            secrets: collects_secrets.then(|| added_secrets(tracker)),
            tracker,
            role: self.role,
            ..inherited
        };
        self.request.send(options, self.cancel)
    }
}

fn added_secrets(tracker: Option<&Tracker>) -> Arc<Secrets> {
    match tracker {
        Some(tracker) => Arc::clone(tracker.added_secrets.get_or_init(Secrets::for_interceptors)),
        None => Secrets::for_interceptors(),
    }
}

fn catching_panics(listener: Box<dyn Fn(Progress) + Send + Sync>) -> ProgressListener {
    Arc::new(move |progress| {
        if let Err(cause) = panic::catch(|| listener(progress)) {
            log!(error, cause, "a listener to progress panicked");
        }
    })
}

impl<'a> CallOptions<'a> {
    #[inline]
    pub(crate) fn new(executor: &'a Executor) -> Self {
        Self {
            executor,
            parent: None,
            caller: None,
            timeout: None,
            deadline: None,
            progress: None,
            asker: None,
            confirmed: None,
            is_lenient: false,
            runtime: None,
            trace: None,
            info: RequestRef::default(),
            relay: None,
            types: None,
            secrets: None,
            late_writes: None,
            tracker: None,
            role: None,
        }
    }

    /// For a call that a skill makes.
    #[inline]
    pub(crate) fn nested(parent: &'a Context) -> Self {
        Self { parent: Some(parent), ..Self::new(&parent.state().executor) }
    }

    #[inline]
    pub(crate) fn caller(&self) -> &Caller {
        self.caller.as_ref().or(self.parent.map(Context::caller)).unwrap_or_else(|| &OWNER)
    }

    /// An undo step waits for a thread before its timeout starts.
    #[inline]
    pub(crate) fn is_undo(&self) -> bool {
        matches!(self.role.as_deref(), Some(Role::Undo { .. }))
    }

    #[inline]
    pub(crate) fn asker(&self) -> Option<&Arc<Asker>> {
        self.asker.as_ref().or_else(|| self.parent?.state().asker.as_ref())
    }

    pub(crate) fn trace(&self) -> Option<&TraceContext> {
        self.trace.as_ref().or_else(|| self.parent?.trace())
    }

    /// The `_meta` and the headers that were set or inherited.
    pub(crate) fn request(&self) -> RequestRef<'a> {
        self.parent.map_or(self.info, |parent| self.info.or(parent.0.request().borrowed()))
    }

    /// The secrets of the calls that this one is nested in.
    #[inline]
    pub(crate) fn outer_secrets(&self) -> Option<&Arc<Secrets>> {
        self.parent.map_or(&self.secrets, |parent| &parent.state().secrets).as_ref()
    }

    /// The collector that is told of a write that outlasts this call.
    pub(crate) fn late_writes(&self) -> Option<&LateWrites> {
        self.late_writes.as_ref().or_else(|| self.parent?.state().late_writes.as_ref())
    }

    /// A new collector for only this call's late writes, which passes them on to the present one.
    pub(crate) fn own_collector(&self) -> LateWrites {
        LateWrites::within(self.late_writes(), self.depth())
    }

    /// How many skills wait for this call.
    #[inline]
    pub(crate) fn depth(&self) -> usize {
        let nested = self.parent.map(|parent| parent.state().depth + 1);
        nested.or(self.relay.map(|relay| relay.depth)).unwrap_or(0)
    }

    /// The earliest of the deadlines that were set or inherited.
    #[inline]
    pub(crate) fn deadline(&self, now: Instant) -> Option<Instant> {
        if let (None, None) = (self.timeout, self.parent) {
            return self.deadline;
        }
        let own = self.timeout.and_then(|timeout| now.checked_add(timeout));
        let inherited = self.parent.map(|parent| parent.state().due());
        [own, self.deadline, inherited].into_iter().flatten().min()
    }
}
