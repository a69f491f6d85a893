//! Fault injection, with which a test kit delays calls or answers in a skill's place.

use std::time::Duration;

use crate::{Builder, CallError, CallId, Contract};

/// A call, or one attempt of it, that is about to begin with a valid input.
#[derive(Debug)]
#[non_exhaustive]
pub struct InjectionPoint<'a> {
    /// The contract of the skill that is called.
    pub contract: &'a Contract,
    /// The id that the reply will have.
    pub call_id: CallId,
    /// The call that made this one. An undo step has none.
    pub parent: Option<CallId>,
    /// Whether this is one attempt. An error in its place leads to the skill's retries and fallback.
    pub is_attempt: bool,
    /// Whether the skill [is foreign](crate::Registry::is_foreign).
    pub is_foreign: bool,
}

/// What is done at an [`InjectionPoint`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Injection {
    /// The call goes on.
    None,
    /// The call goes on after this long.
    Delay(Duration),
    /// The skill does not run, and this JSON is its output. It is not validated.
    Output(String),
    /// The skill does not run, and fails with this code.
    Error(String),
}

pub(crate) struct FaultInjector(Box<dyn Fn(InjectionPoint<'_>) -> Injection + Send + Sync>);

impl FaultInjector {
    /// The answer that takes the skill's place, if one does.
    pub(crate) async fn answer(
        &self,
        point: InjectionPoint<'_>,
    ) -> Option<Result<String, CallError>> {
        let contract = point.contract;
        match self.0(point) {
            Injection::None => None,
            Injection::Delay(delay) => {
                tokio::time::sleep(delay).await;
                None
            }
            Injection::Output(output) => Some(Ok(output)),
            Injection::Error(code) => {
                let retryable = contract.error_code(&code).is_some_and(|error| error.retryable);
                let mut error = CallError::new(code, "the test kit answered in the skill's place");
                error.0.retryable = retryable;
                Some(Err(error))
            }
        }
    }
}

impl Builder {
    /// For tests: asks `inject` before every call and every attempt. The executor then has no rate
    /// limits, breakers or waits between retries, so that no test depends on the one before it.
    ///
    /// ```
    /// use skills_core::extend::Injection;
    ///
    /// let builder = skills_core::Executor::builder().inject_faults(|point| {
    ///     match point.contract.name.as_str() {
    ///         "card_charge" => Injection::Error("TIMEOUT".into()),
    ///         _ => Injection::None,
    ///     }
    /// });
    /// ```
    pub fn inject_faults(
        mut self,
        inject: impl Fn(InjectionPoint<'_>) -> Injection + Send + Sync + 'static,
    ) -> Self {
        self.fault_injector = Some(FaultInjector(Box::new(inject)));
        self
    }
}
