//! Carries an executor's attempts to the servers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use skills_core::extend::remote::{
    BoxFuture, Listing, RemoteRequest, RemoteResponse, SkillSource, Transport,
};
use skills_core::extend::{GRACE, LateEnd, WireError};
use skills_core::{CallError, Contract, codes};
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
    fn skills(&self, taken: &[&str]) -> Listing {
        self.catalog.listing(taken)
    }

    fn may_have(&self, name: &str) -> bool {
        let are_all_known = self.supervisors.iter().all(|it| it.starts.load(Relaxed) > 0);
        self.catalog.has_known(name) || !are_all_known && !self.catalog.is_alias(name)
    }

    fn other_name(&self, name: &str) -> Option<String> {
        self.catalog.other_name(name)
    }
}

impl Transport for Source {
    fn send<'a>(&'a self, request: RemoteRequest<'a>) -> BoxFuture<'a, RemoteResponse> {
        let RemoteRequest { contract, input, trace, deadline, late_end, .. } = request;
        let mut attempt = Attempt { sent: None, permit: None, contract, deadline, late_end };
        Box::pin(async move {
            let (server, tool) = catalog::read_address(request.address);
            let supervisor = &self.supervisors[server];
            attempt.permit = supervisor.capacity.share(request.caller.id()).take(1).await;
            if attempt.permit.is_none() {
                return busy(supervisor.capacity.size());
            }
            let mut tries = 1..;
            loop {
                let connection = match timeout(LONGEST_WAIT, supervisor.connection()).await {
                    Ok(Ok(connection)) => connection,
                    Ok(Err(cause)) => return RemoteResponse::NotSent(cause),
                    Err(_) => {
                        let cause =
                            format!("the MCP server `{}` is still starting", supervisor.server);
                        return RemoteResponse::NotSent(cause);
                    }
                };
                // The server may have come back with other tools while the call has waited.
                if !self.catalog.offers(request.address, contract) {
                    return RemoteResponse::NotSent("the tool has changed meanwhile".to_owned());
                }
                let progress = request.progress.cloned();
                let call = connection.call(Request { tool, arguments: input, progress, trace });
                match attempt.answer(call).await {
                    // As after a session that has expired unused.
                    Answer::NotSent(_) if connection.end().is_some() && tries.next() == Some(1) => {
                    }
                    answer => return result::read(answer, contract),
                }
            }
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
    sent: Option<Call>,
    permit: Option<Permit>,
    contract: &'a Contract,
    deadline: Instant,
    /// Set for a write.
    late_end: Option<oneshot::Sender<LateEnd>>,
}

impl Attempt<'_> {
    async fn answer(&mut self, call: Call) -> Answer {
        let answer = self.sent.insert(call).await;
        self.sent = None;
        self.late_end.take_if(|_| !matches!(answer, Answer::NotSent(_) | Answer::TooLarge));
        answer
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let Some(call) = self.sent.take() else {
            if let Some(listener) = self.late_end.take() {
                let unsent = CallError::new(codes::UNAVAILABLE, "the call was never sent");
                let _ =
                    listener.send(LateEnd::Failed(WireError::from(&unsent.with_retry_after(None))));
            }
            return;
        };
        if Instant::now() >= self.deadline {
            call.note_overdue();
        }
        // A server stops a cancelled tool where it stands, and never answers. So a write has its
        // grace before it is dropped, which cancels it.
        let Some((listener, runtime)) = self.late_end.take().zip(Handle::try_current().ok()) else {
            return;
        };
        let (contract, permit) = (self.contract.clone(), self.permit.take());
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
