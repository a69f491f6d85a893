//! What the executor needs to call skills whose bodies are elsewhere.

use std::sync::Arc;
use std::time::Duration;

use skills_contract::RateLimit;
use tokio::sync::{oneshot, watch};
use tokio::time::Instant;

use crate::define::{BoxFuture, Key, Relay, WireError};
use crate::executor::LateEnd;
use crate::executor::backend::remote::skill::RemoteSkill;
use crate::executor::options::ProgressListener;
use crate::{Caller, Contract, TraceContext};

/// The remote skills as they are now, and whenever they change.
pub type Listing = watch::Receiver<Arc<[RemoteSkill]>>;

/// A set of skills whose bodies are elsewhere, and which may change. Give it to
/// [`Builder::source`](crate::Builder::source).
///
/// The executor holds their calls to their contracts as it does for its own skills. Each skill also
/// has a circuit breaker.
///
/// ```
/// use std::sync::Arc;
///
/// use skills_core::extend::remote::*;
/// use skills_core::{Contract, Executor};
///
/// /// Answers each call with its input.
/// struct Mirror(Listing);
///
/// impl SkillSource for Mirror {
///     fn skills(&self, _taken: &[&str]) -> Listing {
///         self.0.clone()
///     }
/// }
///
/// impl Transport for Mirror {
///     fn send<'a>(&'a self, request: RemoteRequest<'a>) -> BoxFuture<'a, RemoteResponse> {
///         Box::pin(async move { RemoteResponse::Output(request.input.to_vec()) })
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let skill = RemoteSkill::new(Contract::new("input_echo", "Gives its input back."), "echo")?;
/// let (_changes, listing) = tokio::sync::watch::channel([skill].into());
/// let executor = Executor::builder().source(Arc::new(Mirror(listing))).build()?;
/// assert_eq!(executor.call_json("input_echo", "{}").await.json(), Some("{}"));
/// # Ok(()) }
/// ```
pub trait SkillSource: Transport {
    /// Called once, when the executor is built. `taken` has the names of the program's own skills and
    /// of those of earlier sources. A skill with one of them is left out.
    fn skills(&self, taken: &[&str]) -> Listing;

    /// Whether a skill of this name may be missing only for now. Overrides may then name it.
    fn may_have(&self, _name: &str) -> bool {
        false
    }

    /// A name that this skill may have had in another run. A suspension of that name holds for it too.
    fn other_name(&self, _name: &str) -> Option<String> {
        None
    }
}

/// Carries attempts to where the skills run.
pub trait Transport: Send + Sync + 'static {
    /// Sends the request at most once. To drop the future cancels the attempt.
    fn send<'a>(&'a self, request: RemoteRequest<'a>) -> BoxFuture<'a, RemoteResponse>;

    /// A count that rises when the skills have come within reach again, which ends a breaker's cooldown.
    fn arrivals(&self) -> u64 {
        0
    }

    /// Waits for what dropped attempts have left to do.
    fn drain(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// One attempt, with a valid input.
#[non_exhaustive]
pub struct RemoteRequest<'a> {
    /// The skill that is asked for.
    pub contract: &'a Contract,
    /// The address that the [`RemoteSkill`] was given.
    pub address: &'a str,
    /// JSON text.
    pub input: &'a [u8],
    /// Who calls.
    pub caller: &'a Caller,
    /// The trace that the call is part of.
    pub trace: Option<&'a TraceContext>,
    /// Who listens to progress.
    pub progress: Option<&'a ProgressListener>,
    /// When the attempt is given up.
    pub deadline: Instant,
    /// The most bytes of output that are worth fetching.
    pub output_limit: usize,
    /// Is sent the end of a write whose attempt was dropped or timed out. A write whose end is not
    /// sent within its grace is in doubt.
    pub late_end: Option<oneshot::Sender<LateEnd>>,
    /// In a fleet: if not, any worker that serves the contract's minor will do.
    #[doc(hidden)]
    pub is_exact: bool,
    /// In a fleet: the call's id and depth, which the worker adopts.
    #[doc(hidden)]
    pub relay: Relay,
    /// In a fleet: the idempotency key, unless that is the call's id.
    #[doc(hidden)]
    pub key: Option<&'a Key>,
    /// In a fleet: the skills that are suspended here, which the call must not reach there as steps either.
    #[doc(hidden)]
    pub suspended: &'a [String],
}

opaque_debug!(RemoteRequest<'a>);

/// The result of a request. The executor holds it to the contract.
#[derive(Debug)]
#[non_exhaustive]
pub enum RemoteResponse {
    /// The output, as JSON text.
    Output(Vec<u8>),
    /// An error whose code is reserved, or declared by the contract.
    Error(Box<WireError>),
    /// An output or an error, and the result of an MCP tool that it was read from. That becomes
    /// the reply's [`mcp_result`](crate::Reply::mcp_result).
    FromMcp(Result<Vec<u8>, Box<WireError>>, String),
    /// The output is past the limit, and was not fetched.
    TooLarge,
    /// No worker of the fleet serves what was asked for, so nothing has run.
    #[doc(hidden)]
    NoWorker,
    /// Why the request did not leave, for the log.
    NotSent(String),
    /// Why the request may not be sent, for the caller.
    Forbidden(String),
    /// Why nobody knows whether the skill has run, for the log.
    Lost(String),
}

/// Counts calls against a contract's rate limit together with other executors.
pub trait SharedRateLimiter: Send + Sync + 'static {
    /// Counts one call of a skill that has this limit here.
    fn admit<'a>(&'a self, contract: &'a Contract, limit: RateLimit)
    -> BoxFuture<'a, RateDecision>;
}

/// The answer of a [`SharedRateLimiter`].
#[derive(Debug)]
pub enum RateDecision {
    /// The call has been counted.
    Granted,
    /// The shared limit, which may be tighter, is used up for no longer than this.
    Wait(RateLimit, Duration),
    /// Why the count cannot be had. The call is refused.
    Unknown(String),
}
