//! Middleware: a program's own code around each call.

use serde_json::Value;
use tokio::sync::oneshot;

use crate::define::BoxFuture;
use crate::{Builder, CallError, CallId, Caller, Contract, PendingCall, codes, panic};

/// An output as JSON text, or an error.
type CallResult = Result<String, CallError>;

pub(in crate::executor) type Interceptor =
    Box<dyn Fn(Request, Next) -> BoxFuture<'static, CallResult> + Send + Sync>;

/// A call with a valid input, as an [interceptor](Builder::intercept) sees it.
#[derive(Debug)]
pub struct Request(pub(super) PendingCall);

/// The later interceptors, the policies and the skill.
#[derive(Debug)]
pub struct Next(oneshot::Sender<(Request, oneshot::Sender<CallResult>)>);

impl Builder {
    /// Adds middleware around every call whose input is valid, nested calls and undo steps too.
    ///
    /// Interceptors run in the order in which they were added, after the guard and a suspension,
    /// and before the rate limit and the other policies. One may pass the call on, pass on another
    /// input, change the result, or answer by itself. A changed input is validated and guarded
    /// again, and each result is held to the contract. An interceptor's time counts against the
    /// caller's deadline, but not the skill's timeout.
    ///
    /// ```
    /// let builder = skills_core::Executor::builder().intercept(async |call, next| {
    ///     let (skill, started) = (call.contract().id(), std::time::Instant::now());
    ///     let result = next.run(call).await;
    ///     println!("{skill} took {:?}", started.elapsed());
    ///     result
    /// });
    /// ```
    pub fn intercept<F>(
        mut self,
        interceptor: impl FnOnce(Request, Next) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, CallError>> + Send + 'static,
    {
        self.interceptors
            .push(Box::new(move |call, next| Box::pin(interceptor.clone()(call, next))));
        self
    }
}

impl Request {
    /// The contract of the skill that is called.
    pub fn contract(&self) -> &Contract {
        self.0.contract()
    }

    /// Who makes the call.
    pub fn caller(&self) -> &Caller {
        self.0.caller()
    }

    /// The id that the reply will have.
    pub fn call_id(&self) -> CallId {
        self.0.call_id()
    }

    /// The input as JSON text, secrets included.
    pub fn json(&self) -> &str {
        &self.0.input
    }

    /// The input, with `"[secret]"` for each [`Secret`](crate::Secret), so that it can be logged.
    pub fn redacted_input(&self) -> Value {
        self.0.input()
    }

    /// The same call with this JSON text as its input.
    #[must_use]
    pub fn with_json(self, input: impl Into<String>) -> Self {
        Self(PendingCall { input: input.into(), ..self.0 })
    }
}

impl Next {
    /// Passes the call on, and gives its output as JSON text. To drop the future gives the call
    /// up, and so does the interceptor's return.
    ///
    /// # Errors
    ///
    /// The error that the caller would get.
    pub async fn run(self, call: Request) -> Result<String, CallError> {
        let (reply, replied) = oneshot::channel();
        let _ = self.0.send((call, reply));
        let ended = |_| Err(CallError::new(codes::CANCELLED, "the call has ended"));
        replied.await.unwrap_or_else(ended)
    }
}

/// Runs one interceptor, and `rest` with the input that it passes on. The error describes a panic.
///
/// The rest of a call borrows from it, and an interceptor's future borrows nothing. So [`Next`]
/// only sends the input here, and both are polled side by side.
pub(super) async fn run<F: Future<Output = CallResult>>(
    interceptor: &Interceptor,
    call: Request,
    rest: impl FnOnce(String) -> F,
) -> Result<CallResult, String> {
    let (next, passed_on) = oneshot::channel::<(Request, oneshot::Sender<_>)>();
    let serving = async {
        if let Ok((Request(call), mut reply)) = passed_on.await {
            tokio::select! {
                biased;
                () = reply.closed() => {}
                result = rest(call.input) => drop(reply.send(result)),
            }
        }
        std::future::pending().await
    };
    tokio::select! {
        biased;
        result = panic::catch_async(|| interceptor(call, Next(next))) => result,
        never = serving => never,
    }
}
