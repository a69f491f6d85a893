//! Contexts for unit tests, which call a skill's function directly.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::CallOptions;
use super::context::AttemptState;
use crate::define::RequestInfo;
use crate::{CallId, Caller, Context, Executor};

impl Context {
    /// A context with an hour to spare, for calling a skill's function directly in a unit test. It
    /// needs no Tokio runtime, and a nested call gets `SKILL_NOT_FOUND`.
    ///
    /// ```standalone_crate
    /// use skills_core::prelude::*;
    ///
    /// /// Names the caller and its tenant.
    /// #[skill(read_only)]
    /// fn caller_name(#[inject] cx: &Context) -> String {
    ///     format!("{} of {}", cx.caller().id(), cx.header("x-tenant").unwrap_or("nobody"))
    /// }
    ///
    /// let cx = Context::without_executor(Caller::new("ada")).with_header("X-Tenant", "acme");
    /// assert_eq!(caller_name(&cx), "ada of acme");
    /// ```
    pub fn without_executor(caller: Caller) -> Self {
        let empty = Executor::builder().only([""; 0]).build();
        Self::for_test(&empty.expect("without skills there are no problems"), caller)
    }

    /// As [`without_executor`](Self::without_executor), but nested calls reach these skills.
    pub fn for_test(executor: &Executor, caller: Caller) -> Self {
        let options = CallOptions { caller: Some(caller), ..CallOptions::new(executor) };
        let context = Self::new(&options, CallId::next(), None, None);
        context.state().set_deadline(Instant::now() + Duration::from_secs(3600));
        context
    }

    /// Gives a test's context a [header](Self::header).
    ///
    /// # Panics
    ///
    /// If the context has been cloned, or is that of a real call.
    #[must_use]
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.test_request().add_header(name.into(), value.into());
        self
    }

    /// Gives a test's context a key of [`meta`](Self::meta).
    ///
    /// # Panics
    ///
    /// If the context has been cloned, or is that of a real call.
    #[must_use]
    pub fn with_meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.test_request().add_meta(key.into(), value.into());
        self
    }

    fn test_request(&mut self) -> &mut RequestInfo {
        let state = Arc::get_mut(&mut self.0).and_then(|it| (it as &mut dyn Any).downcast_mut());
        let state: &mut AttemptState =
            state.expect("only a test's context can be changed, and only before it is cloned");
        &mut state.request
    }
}
