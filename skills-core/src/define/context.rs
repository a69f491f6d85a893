use std::any::{Any, TypeId};
use std::ffi::OsStr;
use std::fmt;
use std::pin::{Pin, pin};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::RequestInfo;
use super::ask::{AskError, Wanted};
use super::call::{BoxFuture, Call, Json};
use crate::{CallId, Caller, TraceContext};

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
pub struct Context(pub(crate) Arc<dyn ContextState>);

/// The executor's state behind a [`Context`]. Each method is documented on `Context`.
pub(crate) trait ContextState: Any + Send + Sync {
    fn call_id(&self) -> CallId;
    fn caller(&self) -> &Caller;
    fn idempotency_key(&self) -> &str;
    fn trace(&self) -> Option<&TraceContext>;
    fn request(&self) -> &RequestInfo;
    fn resource_changed(&self, uri: &str);
    fn deadline(&self) -> Instant;
    fn remaining(&self) -> Duration;
    fn is_cancelled(&self) -> bool;
    fn cancelled(&self) -> BoxFuture<'_, ()>;
    fn progress(&self, done: u64, total: Option<u64>, message: &dyn fmt::Display);
    fn ask<'a>(&'a self, message: String, of: Wanted<'a>) -> BoxFuture<'a, Result<(), AskError>>;
    fn command(&self, program: &OsStr) -> Command;
    fn block_on(&self, work: Pin<&mut dyn Future<Output = ()>>);
    /// The value for an `#[inject]` parameter of this type.
    fn provided(&self, id: TypeId) -> Option<&dyn Any>;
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
    /// `done` and `total` as another server has reported them.
    #[serde(skip)]
    pub(crate) unrounded: Option<(f64, Option<f64>)>,
}

impl Progress {
    /// A report from elsewhere, whose amounts may have fractions. The fields are rounded down.
    pub fn new(done: f64, total: Option<f64>, message: impl Into<String>) -> Self {
        let (message, unrounded) = (message.into(), Some((done, total)));
        Self { done: done as u64, total: total.map(|it| it as u64), message, unrounded }
    }

    /// `done` and `total`, with their fractions.
    pub fn amounts(&self) -> (f64, Option<f64>) {
        self.unrounded.unwrap_or((self.done as f64, self.total.map(|total| total as f64)))
    }
}

impl Context {
    /// The id of this call, as in its reply.
    pub fn call_id(&self) -> CallId {
        self.0.call_id()
    }

    /// Who made this call.
    pub fn caller(&self) -> &Caller {
        self.0.caller()
    }

    /// A key that stays the same when this write is tried again, to pass on to a service that takes one.
    ///
    /// It is the caller's [own key](Call::idempotency_key), one derived from the key of the call
    /// that this one is nested in, or else the call's id. But for the owner's, a key that is not
    /// derived has a prefix for its caller. After its work has been undone, it has a new suffix.
    pub fn idempotency_key(&self) -> &str {
        self.0.idempotency_key()
    }

    /// The distributed trace that this call is part of, to pass on to other services.
    pub fn trace(&self) -> Option<&TraceContext> {
        self.0.trace()
    }

    /// The `_meta` of the request that this call came in, or an empty map. The client wrote it,
    /// so it proves nothing about the caller.
    pub fn meta(&self) -> &Map<String, Value> {
        self.0.request().meta()
    }

    /// A header of the request that this call came in, by its name in any letter case. A server
    /// passes on only the headers that it was told to.
    ///
    /// ```standalone_crate
    /// use skills_core::prelude::*;
    ///
    /// /// Names the caller's tenant.
    /// #[skill(read_only)]
    /// fn tenant_name(#[inject] cx: &Context) -> Option<String> {
    ///     cx.header("X-Tenant").map(str::to_owned)
    /// }
    /// ```
    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.request().header(name)
    }

    /// Tells the clients that follow the resource at `uri` to read it again.
    pub fn resource_changed(&self, uri: impl AsRef<str>) {
        self.0.resource_changed(uri.as_ref());
    }

    /// When the caller gets `TIMEOUT`.
    pub fn deadline(&self) -> Instant {
        self.0.deadline()
    }

    /// The time until the deadline.
    pub fn remaining(&self) -> Duration {
        self.0.remaining()
    }

    /// Whether nobody waits for the result any more. A thread cannot be stopped
    /// from outside, so a sync skill that works for long should ask now and then.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Waits until the call has timed out or been given up. A write then has 5 s to clean up or
    /// to finish. The future of a `read_only` skill is dropped at once, so there this serves the
    /// tasks that it has spawned.
    pub async fn cancelled(&self) {
        self.0.cancelled().await;
    }

    /// Tells a caller who [listens](Call::on_progress) how far the work has come.
    pub fn progress(&self, done: u64, total: Option<u64>, message: impl fmt::Display) {
        self.0.progress(done, total, &message);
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
        self.0.command(program.as_ref())
    }

    /// Waits for a nested call, or any other future, in a sync skill.
    ///
    /// # Panics
    ///
    /// In an async skill, which should `.await` instead, and outside a Tokio runtime.
    pub fn block_on<F: IntoFuture>(&self, future: F) -> F::Output {
        let mut output = None;
        self.0.block_on(pin!(async { output = Some(future.await) }));
        output.expect("the future has completed")
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Context").field("call_id", &self.call_id()).field("caller", self.caller()))
            .finish_non_exhaustive()
    }
}
