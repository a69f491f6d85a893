//! The error that a caller gets.

use std::any::Any;
use std::borrow::Cow;
use std::convert::Infallible;
use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use crate::{CallId, Detail};

/// Why a call failed: always a code and a message, and for a typed call also
/// the skill's own error `E` where it gave one.
///
/// ```
/// use skills_core::{Executor, codes};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let executor = Executor::builder().build().unwrap();
/// let reply = executor.call_json("no_such_skill", "{}").await;
/// assert_eq!(reply.error().unwrap().code(), codes::SKILL_NOT_FOUND);
/// # }
/// ```
pub struct CallError<E = Infallible>(pub(crate) Box<ErrorData>, PhantomData<fn() -> E>);

pub(crate) struct ErrorData {
    pub(crate) code: Cow<'static, str>,
    pub(crate) message: String,
    pub(crate) retryable: bool,
    pub(crate) retry_after: Option<Duration>,
    pub(crate) details: Vec<Detail>,
    pub(crate) step: Option<String>,
    pub(crate) undo_failures: Vec<CallError>,
    pub(crate) call_id: CallId,
    pub(crate) blame: Blame,
    /// A skill that is not safe to repeat may have done its work.
    pub(crate) may_have_run: bool,
    /// A remote worker took the attempt, and never answered.
    pub(crate) is_lost: bool,
    pub(crate) declared: Option<Box<dyn Any + Send + Sync>>,
}

/// Who is to blame for an error. `executor::blame` decides it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blame {
    /// It is no fault: a refusal, a cancellation or an ordinary declared error.
    Nobody,
    /// A fault that counts against the skill.
    Skill,
    /// A fault that callers caused, which health and the breaker do not count.
    Callers,
}

impl CallError {
    /// An error of an [interceptor](crate::Builder::intercept), or of an interface of your own.
    /// The code is one of the [`codes`](crate::codes), or one that the skill declares.
    pub fn new(code: impl Into<Cow<'static, str>>, message: impl Into<String>) -> Self {
        let data = ErrorData {
            code: code.into(),
            message: message.into(),
            retryable: false,
            retry_after: None,
            details: Vec::new(),
            step: None,
            undo_failures: Vec::new(),
            call_id: CallId::next(),
            blame: Blame::Nobody,
            may_have_run: false,
            is_lost: false,
            declared: None,
        };
        Self(Box::new(data), PhantomData)
    }

    /// Makes the error retryable, and tells the caller how long to wait, if that is known.
    #[must_use]
    pub fn with_retry_after(mut self, wait: Option<Duration>) -> Self {
        self.0.retryable = true;
        if let Some(wait) = wait {
            // Rounded up, so that a caller who waits this long is not early.
            let millis = u64::try_from(wait.as_nanos().div_ceil(1_000_000)).unwrap_or(u64::MAX);
            self.0.message += &format!("; try again in {millis} ms");
            self.0.retry_after = Some(Duration::from_millis(millis));
        }
        self
    }

    /// The same error in other words. It keeps its code, its details and its step.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.0.message = message.into();
        self
    }

    pub(crate) fn at_step(mut self, step: &str) -> Self {
        self.0.message = format!("at step `{step}`: {}", self.0.message);
        self.0.step = Some(step.to_owned());
        self
    }

    pub(crate) fn note_in_doubt(&mut self) {
        self.0.message += "; the step is in doubt, since its end was not seen within its grace";
        self.0.may_have_run = true;
        self.0.retryable = false;
    }

    pub(crate) fn note_undo_failure(&mut self, failure: Self) {
        self.0.message += &format!("; undoing failed too, with {failure}");
        self.0.undo_failures.push(failure);
    }

    pub(crate) fn note_may_have_run(&mut self, what: &str) {
        let note = format!("; {what} may have run, and it is not idempotent");
        // A server behind a gateway may have said so already.
        if !self.0.message.contains(&note) {
            self.0.message += &note;
        }
        self.0.may_have_run = true;
        self.0.retryable = false;
    }
}

impl<E> CallError<E> {
    /// One of the [`codes`](crate::codes), or one that the skill declares.
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// What went wrong, in words that are safe to show to the caller.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether the same call is safe to make again and may then succeed.
    pub fn retryable(&self) -> bool {
        self.0.retryable
    }

    /// How long to wait before calling again, where a rate limit or a breaker knows.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// Each mistake in a refused input, up to 100.
    pub fn details(&self) -> &[Detail] {
        &self.0.details
    }

    /// Finds the call, and the cause of its failure, in the log.
    pub fn call_id(&self) -> CallId {
        self.0.call_id
    }

    /// The skill at which a pipeline stopped.
    pub fn step(&self) -> Option<&str> {
        self.0.step.as_deref()
    }

    /// The errors of a pipeline's undo steps, each with its own [`step`](Self::step).
    pub fn undo_failures(&self) -> &[CallError] {
        &self.0.undo_failures
    }

    /// The skill's own error, if it gave a declared one in this process.
    pub fn declared(&self) -> Option<&E>
    where
        E: Any,
    {
        self.downcast_ref()
    }

    /// Like [`declared`](Self::declared), where the type is not known from the call.
    pub fn downcast_ref<T: Any>(&self) -> Option<&T> {
        self.0.declared.as_ref()?.downcast_ref()
    }

    pub(crate) fn cast<T>(self) -> CallError<T> {
        CallError(self.0, PhantomData)
    }
}

impl<E> fmt::Display for CallError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code(), self.message())
    }
}

impl<E> fmt::Debug for CallError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallError")
            .field("code", &self.code())
            .field("message", &self.message())
            .field("retryable", &self.retryable())
            .field("call_id", &self.call_id())
            .finish_non_exhaustive()
    }
}

impl<E> std::error::Error for CallError<E> {}
