//! What is behind the [`Context`] of one attempt.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::pin::Pin;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::children::Children;
use crate::define::ask::{AskError, Wanted};
use crate::define::context::ContextState;
use crate::define::{BoxFuture, Key, RequestInfo};
use crate::executor::LateWrites;
use crate::executor::ask::Asker;
use crate::executor::journaling::keys;
use crate::executor::options::{CallOptions, ProgressListener, downcast};
use crate::redact::Secrets;
use crate::{CallId, Caller, Context, Contract, Executor, Progress, TraceContext};

pub(crate) struct AttemptState {
    pub(crate) executor: Executor,
    call_id: CallId,
    caller: Caller,
    /// Set when the attempt starts to run, so that waiting for admission uses up none of its time.
    deadline: OnceLock<Instant>,
    /// How many skills wait for this one.
    pub(crate) depth: usize,
    /// The registry entry of the skill, unless the context is for a test.
    pub(crate) entry: Option<usize>,
    trace: Option<TraceContext>,
    pub(super) request: RequestInfo,
    /// A nested call failed because of the caller or the load, which excuses a fault here.
    pub(super) has_excuse: AtomicBool,
    pub(crate) progress: Option<ProgressListener>,
    pub(super) asker: Option<Arc<Asker>>,
    /// Those of this call, and of the calls that it is nested in.
    pub(crate) secrets: Option<Arc<Secrets>>,
    pub(crate) late_writes: Option<LateWrites>,
    /// If the skill is a pipeline, the step that is running, where that is a write.
    pub(crate) running_step: Mutex<Option<&'static str>>,
    /// Set before the skill runs if the call has a key, and otherwise on first use.
    pub(super) key: OnceLock<Key>,
    /// How many keys have been derived for each kind of nested write.
    pub(super) nested_writes: Mutex<BTreeMap<String, u32>>,
    children: Children,
    /// Made on first use, since most calls are neither cancelled nor ask about it.
    pub(super) cancellation: OnceLock<CancellationToken>,
}

impl Context {
    /// The executor that runs this call, for a skill that [adds](Executor::add) or lists skills.
    /// Make nested calls through the context, so that they have its caller and its deadline.
    pub fn executor(&self) -> &Executor {
        &self.state().executor
    }

    pub(super) fn new(
        options: &CallOptions<'_>,
        call_id: CallId,
        entry: Option<usize>,
        secrets: Option<Arc<Secrets>>,
    ) -> Self {
        Self(Arc::new(AttemptState {
            executor: options.executor.clone(),
            call_id,
            caller: options.caller().clone(),
            deadline: OnceLock::new(),
            depth: options.depth(),
            entry,
            trace: options.trace().cloned(),
            request: options.request().to_info(),
            has_excuse: AtomicBool::new(false),
            progress: options.progress.clone(),
            asker: options.asker().cloned(),
            secrets,
            late_writes: options.late_writes().cloned(),
            running_step: Mutex::default(),
            key: OnceLock::new(),
            nested_writes: Mutex::default(),
            children: Children::default(),
            cancellation: OnceLock::new(),
        }))
    }

    #[inline]
    pub(crate) fn state(&self) -> &AttemptState {
        downcast(&*self.0)
    }

    /// The contract of the skill that is running, as it was when the call began.
    pub(crate) fn own_contract(&self) -> Option<&Contract> {
        Some(self.executor().registry().contract(self.state().entry?))
    }

    /// Kills the skill's child processes, once it has returned or is given up for good.
    #[inline]
    pub(super) fn end(&self) {
        self.state().children.end();
    }
}

impl AttemptState {
    pub(super) fn cancellation(&self) -> &CancellationToken {
        self.cancellation.get_or_init(CancellationToken::new)
    }

    pub(super) fn key(&self) -> &Key {
        self.key.get_or_init(|| keys::implicit(self.call_id, &self.caller))
    }

    pub(super) fn set_deadline(&self, deadline: Instant) {
        let _ = self.deadline.set(deadline);
    }

    pub(super) fn due(&self) -> Instant {
        *self.deadline.get().expect("the deadline is set before the skill runs")
    }

    /// How long the call has waited for people, by which its deadline has moved.
    pub(super) fn lag(&self, now: Instant) -> Duration {
        self.asker.as_ref().map_or(Duration::ZERO, |asker| asker.clock.lag(now))
    }

    /// Whether the executor would take this output now.
    pub(crate) fn would_accept(&self, output: &[u8]) -> bool {
        !self.is_cancelled()
            && self.entry.is_some_and(|entry| self.executor.accepts_output(entry, output))
    }
}

impl ContextState for AttemptState {
    fn call_id(&self) -> CallId {
        self.call_id
    }

    fn caller(&self) -> &Caller {
        &self.caller
    }

    fn idempotency_key(&self) -> &str {
        &self.key().text
    }

    fn trace(&self) -> Option<&TraceContext> {
        self.trace.as_ref()
    }

    fn request(&self) -> &RequestInfo {
        &self.request
    }

    fn resource_changed(&self, uri: &str) {
        self.executor.resource_changed(uri);
    }

    fn deadline(&self) -> std::time::Instant {
        (self.due() + self.lag(Instant::now())).into_std()
    }

    fn remaining(&self) -> Duration {
        let now = Instant::now();
        (self.due() + self.lag(now)).saturating_duration_since(now)
    }

    fn is_cancelled(&self) -> bool {
        self.cancellation.get().is_some_and(CancellationToken::is_cancelled)
            || self.remaining().is_zero()
    }

    fn cancelled(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.cancellation().cancelled())
    }

    fn progress(&self, done: u64, total: Option<u64>, message: &dyn fmt::Display) {
        if let Some(listener) = self.progress.as_ref().filter(|_| !self.is_cancelled()) {
            let mut message = message.to_string();
            self.secrets.iter().for_each(|secrets| secrets.hide_in(&mut message));
            listener(Progress { done, total, message, unrounded: None });
        }
    }

    fn ask<'a>(&'a self, message: String, of: Wanted<'a>) -> BoxFuture<'a, Result<(), AskError>> {
        Box::pin(self.fill_in(message, of))
    }

    fn command(&self, program: &OsStr) -> Command {
        self.children.command(program)
    }

    fn block_on(&self, work: Pin<&mut dyn Future<Output = ()>>) {
        Handle::current().block_on(work);
    }

    fn provided(&self, id: TypeId) -> Option<&dyn Any> {
        self.executor.0.provided.get_by_id(id)
    }
}
