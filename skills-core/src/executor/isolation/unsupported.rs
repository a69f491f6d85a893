//! Isolation rests on Unix process groups. Elsewhere, start-up says so and stops.

use skills_contract::policy::Isolation;
use tokio::time::Instant;

use super::Target;
use super::failure::Failure;
use super::payload::Input;
use crate::call::{Cancel, Terms};
use crate::executor::slots::Slot;
use crate::job::Returned;
use crate::{
    Builder, CallError, CallId, Caller, Context, Contract, Limits, Reply, SetupError, TraceContext,
};

const UNSUPPORTED: &str = "it is isolated, which needs Linux or another Unix";

pub(super) struct Pool;
pub(super) enum Lease {}
pub(super) enum Uplink {}

pub(super) fn problem(_: Isolation) -> Option<String> {
    Some(UNSUPPORTED.to_owned())
}

/// Does nothing on this system, where no skill can be isolated.
pub fn worker_entry(_setup: impl AsyncFnOnce() -> Result<Builder, SetupError> + Send) {}

/// Does nothing on this system, where there are no workers.
pub fn kill_workers() {}

impl Pool {
    pub(super) fn new(_: String, _: Isolation, _: &Limits) -> Self {
        Self
    }

    pub(super) fn warm_up(&self) {}

    pub(super) async fn lease(&self, _: Slot, contract: &Contract) -> Result<Box<Lease>, Failure> {
        Err(Failure::unavailable(UNSUPPORTED.to_owned(), contract))
    }
}

impl Lease {
    pub(super) fn call(
        self: Box<Self>,
        _: &[u8],
        _: Context,
        _: Option<Instant>,
    ) -> std::future::Ready<Returned> {
        match *self {}
    }
}

impl Uplink {
    pub(super) fn keep_undo(
        &self,
        _: CallId,
        _: &str,
        _: Input<'_>,
        _: Option<&Caller>,
        _: Option<&TraceContext>,
    ) {
        match *self {}
    }

    pub(super) fn commit(&self, _: CallId) {
        match *self {}
    }

    pub(super) async fn undo(&self, _: CallId) -> Vec<CallError> {
        match *self {}
    }

    pub(super) async fn forward(
        &self,
        _: Target<'_>,
        _: Input<'_>,
        _: &Terms<'_>,
        _: Cancel<'_>,
    ) -> Reply {
        match *self {}
    }
}
