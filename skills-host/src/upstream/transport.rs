//! Carries an executor's attempts to the servers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use skills_core::extend::remote::{
    BoxFuture, Listing, RemoteRequest, RemoteResponse, SkillSource, Transport,
};
use skills_core::extend::{GRACE, LateEnd, WireError};
use skills_core::{CallError, Contract, Registry, codes};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};
use tokio_util::sync::DropGuard;

use super::catalog::{self, Catalog};
use super::connection::{Answer, Call, Request};
use super::result;
use super::supervisor::Supervisor;
use crate::admission::capacity::Permit;

/// How long a call waits for a server that is starting.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

pub(super) struct Source {
    pub(super) supervisors: Vec<Arc<Supervisor>>,
    pub(super) catalog: Arc<Catalog>,
    pub(super) _stop: DropGuard,
}

impl SkillSource for Source {
    fn skills(&self, taken: &Registry) -> Listing {
        self.catalog.listing(taken)
    }

    fn may_have(&self, name: &str) -> bool {
        self.supervisors.iter().any(|it| it.starts.load(Relaxed) == 0)
            || self.catalog.has_known(name)
    }
}

impl Transport for Source {
    fn send<'a>(&'a self, request: RemoteRequest<'a>) -> BoxFuture<'a, RemoteResponse> {
        let RemoteRequest { contract, input, trace, deadline, late_end, .. } = request;
        let mut attempt = Attempt { sent: None, contract, deadline, late_end };
        Box::pin(async move {
            let (server, tool) = catalog::read_address(request.address);
            let supervisor = &self.supervisors[server];
            let Some(permit) = supervisor.capacity.share(request.caller.id()).take(1).await else {
                return busy(supervisor.capacity.size());
            };
            let connection = match timeout(LONGEST_WAIT, supervisor.connection()).await {
                Ok(Ok(connection)) => connection,
                Ok(Err(cause)) => return RemoteResponse::NotSent(cause),
                Err(_) => {
                    let cause = format!("the MCP server `{}` is still starting", supervisor.server);
                    return RemoteResponse::NotSent(cause);
                }
            };
            let progress = request.progress.cloned();
            let call = connection.call(Request { tool, arguments: input, progress, trace });
            result::read(attempt.answer(call, permit).await, contract)
        })
    }

    fn arrivals(&self) -> u64 {
        self.supervisors.iter().map(|supervisor| supervisor.starts.load(Relaxed)).sum()
    }
}

fn busy(limit: usize) -> RemoteResponse {
    let message =
        format!("its server's limit of {limit} calls in flight leaves no room for this caller");
    let error = CallError::new(codes::RATE_LIMIT_EXCEEDED, message);
    RemoteResponse::Error(Box::new((&error.with_retry_after(Some(Duration::from_secs(1)))).into()))
}

/// Sees to a call that is given up before its answer.
struct Attempt<'a> {
    sent: Option<(Call, Permit)>,
    contract: &'a Contract,
    deadline: Instant,
    /// Set for a write.
    late_end: Option<oneshot::Sender<LateEnd>>,
}

impl Attempt<'_> {
    async fn answer(&mut self, call: Call, permit: Permit) -> Answer {
        let answer = (&mut self.sent.insert((call, permit)).0).await;
        (self.sent, self.late_end) = (None, None);
        answer
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let Some((mut call, permit)) = self.sent.take() else {
            let unsent = || CallError::new(codes::UNAVAILABLE, "the call was never sent");
            let end = || LateEnd::Failed(WireError::from(&unsent().with_retry_after(None)));
            return drop(self.late_end.take().map(|listener| listener.send(end())));
        };
        match Instant::now() >= self.deadline {
            // A cancelled tool is stopped where it stands and never answers, so a write that has
            // timed out gets its grace first.
            true => call.note_overdue(),
            false => call.cancel(),
        }
        let Some((listener, runtime)) = self.late_end.take().zip(Handle::try_current().ok()) else {
            return;
        };
        let contract = self.contract.clone();
        runtime.spawn(async move {
            let _permit = permit;
            let Ok(answer) = timeout(GRACE, call).await else { return };
            let _ = listener.send(match result::read(answer, &contract) {
                RemoteResponse::FromMcp(Ok(output), _) => {
                    LateEnd::Succeeded(String::from_utf8_lossy(&output).into_owned())
                }
                RemoteResponse::FromMcp(Err(error), _) | RemoteResponse::Error(error)
                    if error.code() != codes::TIMEOUT =>
                {
                    LateEnd::Failed(*error)
                }
                _ => LateEnd::Unknown,
            });
        });
    }
}
