//! Isolation needs Unix process groups. On other systems it is a start-up error.

use skills_contract::policy::Isolation;
use tokio::time::Instant;

use crate::define::{Cancel, JobResult};
use crate::executor::{CallOptions, Input, Slot};
use crate::registry::Target;
use crate::{Builder, CallError, CallId, Context, Limits, Reply, SetupError};

const UNSUPPORTED: &str = "it is isolated, which needs Linux or another Unix";

pub(crate) struct Pool;
pub(crate) enum Lease {}
pub(crate) enum ParentLink {}

pub(crate) fn problem(_: Isolation) -> Option<String> {
    Some(UNSUPPORTED.to_owned())
}

/// Does nothing on this system, where no skill can be isolated.
pub fn worker_entry(_setup: impl AsyncFnOnce() -> Result<Builder, SetupError> + Send) {}

/// Does nothing on this system, where there are no workers.
pub fn kill_workers() {}

impl Pool {
    pub(crate) fn new(_: String, _: Isolation, _: &Limits) -> Self {
        Self
    }

    pub(crate) fn warm_up(&self) {}

    pub(crate) async fn lease(&self, _: Slot) -> Result<Box<Lease>, String> {
        Err(UNSUPPORTED.to_owned())
    }
}

impl Lease {
    pub(crate) fn call(
        self: Box<Self>,
        _: &[u8],
        _: Context,
        _: Option<Instant>,
    ) -> std::future::Ready<JobResult> {
        match *self {}
    }
}

impl ParentLink {
    pub(crate) fn keep_undo(&self, _: CallId, _: &str, _: Input<'_>) {
        match *self {}
    }

    pub(crate) fn resource_changed(&self, _: &str) {
        match *self {}
    }

    pub(crate) async fn order(&self, _: CallId, _: super::RunOrder) -> Vec<CallError> {
        match *self {}
    }

    pub(crate) async fn forward(
        &self,
        _: Target<'_>,
        _: Input<'_>,
        _: &CallOptions<'_>,
        _: Cancel<'_>,
    ) -> Reply {
        match *self {}
    }
}
