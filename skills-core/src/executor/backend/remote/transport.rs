//! What the executor needs of a fleet's transport.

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

/// Carries attempts to workers.
pub trait Transport: Send + Sync + 'static {
    /// Sends the request at most once. To drop the future cancels the attempt.
    fn send<'a>(&'a self, request: WorkerRequest<'a>) -> BoxFuture<'a, WorkerResponse>;

    /// A count that rises when workers have come within reach, which ends a breaker's cooldown.
    fn arrivals(&self) -> u64;

    /// Waits for what dropped attempts have left to do.
    fn drain(&self) -> BoxFuture<'_, ()>;
}

/// One attempt, with a valid input.
pub struct WorkerRequest<'a> {
    /// The version that is asked for.
    pub contract: &'a Contract,
    /// If not, any worker that serves its minor will do.
    pub is_exact: bool,
    /// That of the route.
    pub address: &'a str,
    /// JSON text.
    pub input: &'a [u8],
    /// The call's id and depth, which the worker adopts.
    pub relay: Relay,
    /// Who calls.
    pub caller: &'a Caller,
    /// The idempotency key, unless that is the call's id.
    pub key: Option<&'a Key>,
    /// The skills that are suspended here, which the call must not reach there as steps either.
    pub suspended: &'a [String],
    /// The trace that the call is part of.
    pub trace: Option<&'a TraceContext>,
    /// Who listens to progress.
    pub progress: Option<&'a ProgressListener>,
    /// When the attempt is given up.
    pub deadline: Instant,
    /// The most bytes of output that are worth fetching.
    pub output_limit: usize,
    /// Is sent the end of a write, even if the attempt is dropped or times out first.
    pub late_end: Option<oneshot::Sender<LateEnd>>,
}

opaque_debug!(WorkerRequest<'a>);

/// The unvalidated result of a request.
#[derive(Debug)]
pub enum WorkerResponse {
    /// The worker's output.
    Output(Vec<u8>),
    /// The worker's error.
    Error(Box<WireError>),
    /// The output is past the limit, and was not fetched.
    TooLarge,
    /// No worker serves what was asked for, so nothing has run.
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
