use std::ffi::OsStr;
use std::fmt;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::call::{Call, Json, ProgressSink, Terms};
use crate::children::Children;
use crate::executor::LateWrites;
use crate::redact::Secrets;
use crate::{CallId, Caller, Executor, TraceContext};

/// The call that a skill is serving. Take it as `#[inject] cx: &Context`.
///
/// ```standalone_crate
/// use skills_core::prelude::*;
/// use skills_core::Internal;
///
/// /// Greets the caller.
/// #[skill]
/// async fn caller_greet(#[inject] cx: &Context) -> String {
///     format!("Hello, {}.", cx.caller().id())
/// }
///
/// /// Greets the caller loudly.
/// #[skill]
/// async fn caller_hail(#[inject] cx: &Context) -> Result<String, Internal> {
///     // A nested call inherits the caller and the deadline.
///     Ok(CallerGreetSkill::call(cx, ()).await?.to_uppercase())
/// }
/// ```
#[derive(Clone)]
pub struct Context(pub(crate) Arc<Scope>);

pub(crate) struct Scope {
    pub(crate) executor: Executor,
    pub(crate) call_id: CallId,
    pub(crate) caller: Caller,
    deadline: OnceLock<Instant>,
    pub(crate) depth: usize,
    /// The registry entry of the skill, unless the context is for a test.
    pub(crate) entry: Option<usize>,
    trace: Option<TraceContext>,
    /// A nested call has failed by the doing of callers, which excuses a fault that follows.
    pub(crate) has_excuse: AtomicBool,
    pub(crate) progress: Option<ProgressSink>,
    /// Those of this call, and of the calls that it is nested in.
    pub(crate) secrets: Option<Arc<Secrets>>,
    pub(crate) late_writes: Option<LateWrites>,
    /// The write that a registered pipeline is at.
    pub(crate) running_step: Mutex<Option<&'static str>>,
    children: Children,
    /// Made when somebody waits for it or cancels, which few calls do.
    cancellation: OnceLock<CancellationToken>,
}

/// How far a skill has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// The work that is done, in any unit.
    pub done: u64,
    /// All the work, in the same unit, where it is known.
    pub total: Option<u64>,
    /// What is going on. It may be empty.
    pub message: String,
}

impl Context {
    /// A context with an hour to spare, for calling a skill's function directly in a unit test.
    pub fn for_test(executor: &Executor, caller: Caller) -> Self {
        let terms = Terms { caller: Some(caller), ..Terms::new(executor.into()) };
        let context = Self::new(&terms, CallId::next(), 0, None, None);
        context.set_deadline(Instant::now() + Duration::from_secs(3600));
        context
    }

    pub(crate) fn new(
        terms: &Terms<'_>,
        call_id: CallId,
        depth: usize,
        entry: Option<usize>,
        secrets: Option<Arc<Secrets>>,
    ) -> Self {
        Self(Arc::new(Scope {
            executor: terms.origin.executor.clone(),
            call_id,
            caller: terms.caller().clone(),
            deadline: OnceLock::new(),
            depth,
            entry,
            trace: terms.trace().cloned(),
            has_excuse: AtomicBool::new(false),
            progress: terms.progress.clone(),
            secrets,
            late_writes: terms.late_writes().cloned(),
            running_step: Mutex::default(),
            children: Children::default(),
            cancellation: OnceLock::new(),
        }))
    }

    /// For a new context, which nobody has waited on yet.
    pub(crate) fn cancelled_by(self, token: CancellationToken) -> Self {
        let _ = self.0.cancellation.set(token);
        self
    }

    pub(crate) fn cancellation(&self) -> &CancellationToken {
        self.0.cancellation.get_or_init(CancellationToken::new)
    }

    /// The skill has returned, or is given up for good.
    #[inline]
    pub(crate) fn end(&self) {
        self.0.children.end();
    }

    /// The clock starts after any wait for admission, when the context exists already.
    pub(crate) fn set_deadline(&self, deadline: Instant) {
        let _ = self.0.deadline.set(deadline);
    }

    /// Whether the executor would take this output now.
    pub(crate) fn would_accept(&self, output: &[u8]) -> bool {
        !self.is_cancelled()
            && self.0.entry.is_some_and(|entry| self.0.executor.accepts_output(entry, output))
    }

    pub(crate) fn due(&self) -> Instant {
        *self.0.deadline.get().expect("the deadline is set before the skill runs")
    }

    /// The id of this call, as in its reply.
    pub fn call_id(&self) -> CallId {
        self.0.call_id
    }

    /// Who made this call.
    pub fn caller(&self) -> &Caller {
        &self.0.caller
    }

    /// The distributed trace that this call is part of, to pass on to other services.
    pub fn trace(&self) -> Option<&TraceContext> {
        self.0.trace.as_ref()
    }

    /// When the caller gets `TIMEOUT`.
    pub fn deadline(&self) -> std::time::Instant {
        self.due().into_std()
    }

    /// The time until the deadline.
    pub fn remaining(&self) -> Duration {
        self.due().saturating_duration_since(Instant::now())
    }

    /// Whether nobody waits for the result any more. A thread cannot be stopped
    /// from outside, so a sync skill that works for long should ask now and then.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancellation.get().is_some_and(CancellationToken::is_cancelled)
            || self.remaining().is_zero()
    }

    /// Waits until the call has timed out or been given up. A write then has 5 s to clean up or
    /// to finish. The future of a `read_only` skill is dropped at once, so there this serves the
    /// tasks that it has spawned.
    pub async fn cancelled(&self) {
        self.cancellation().cancelled().await;
    }

    /// Tells a caller who [listens](Call::on_progress) how far the work has come.
    pub fn progress(&self, done: u64, total: Option<u64>, message: impl fmt::Display) {
        if let Some(sink) = self.0.progress.as_ref().filter(|_| !self.is_cancelled()) {
            let mut message = message.to_string();
            self.0.secrets.iter().for_each(|secrets| secrets.hide_in(&mut message));
            sink(Progress { done, total, message });
        }
    }

    /// Calls another skill by name, as the same caller and within the same deadline.
    pub fn call_json<'a, I: AsRef<[u8]>>(
        &'a self,
        name: &'a str,
        input: I,
    ) -> Call<'a, Json<'a, I>> {
        Call::new(self.into(), Json { name, input })
    }

    /// A command whose process group is killed when the call ends: when the
    /// skill returns, when a read is given up, when a write's grace is over, or when this program
    /// dies. It inherits none of the framework's credentials.
    ///
    /// For an async skill, `tokio::process::Command::from` converts it. Killing needs Unix and `/bin/sh`.
    ///
    /// ```standalone_crate
    /// use skills_core::prelude::*;
    ///
    /// /// Names the system.
    /// #[skill(read_only)]
    /// fn system_name(#[inject] cx: &Context) -> Result<String, Internal> {
    ///     Ok(String::from_utf8(cx.command("uname").arg("-s").output()?.stdout)?)
    /// }
    /// ```
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.0.children.command(program.as_ref())
    }

    /// Waits for a nested call, or any other future, in a sync skill.
    ///
    /// # Panics
    ///
    /// In an async skill, which should `.await` instead, and outside a Tokio runtime.
    pub fn block_on<F: IntoFuture>(&self, future: F) -> F::Output {
        tokio::runtime::Handle::current().block_on(future.into_future())
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Context")
            .field("call_id", &self.0.call_id)
            .field("caller", &self.0.caller))
        .finish_non_exhaustive()
    }
}
