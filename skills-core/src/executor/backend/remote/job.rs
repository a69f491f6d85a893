//! Sends one attempt to where the skill runs, and checks all that comes back.

use skills_schema::validation::Wording;
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::define::{Key, Relay, WireError};
use crate::executor::backend::remote::skill::CompiledRoute;
use crate::executor::backend::remote::transport::{RemoteRequest, RemoteResponse, Transport};
use crate::executor::{CallOptions, Cause, Failure, LateEnd, payload};
use crate::registry::Entry;
use crate::{CallId, codes};

/// A valid input for a remote skill.
pub(crate) struct RemoteJob<'a> {
    pub(crate) transport: &'a dyn Transport,
    /// What callers are shown and held to.
    pub(crate) shown: &'a Entry,
    pub(crate) input: &'a [u8],
    pub(crate) call_id: CallId,
    pub(crate) key: Option<&'a Key>,
    pub(crate) options: &'a CallOptions<'a>,
    pub(crate) deadline: Instant,
    pub(crate) suspended: Vec<String>,
}

/// Whether a request may have been delivered. It lives outside the future, which may be dropped.
#[derive(Default)]
pub(crate) struct Delivery {
    pub(crate) may_have_arrived: bool,
    /// Tells how a write ends on its worker, if somebody waits for that.
    pub(crate) late_end: Option<oneshot::Receiver<LateEnd>>,
    pub(crate) mcp_result: Option<String>,
}

impl RemoteJob<'_> {
    /// `None` if the route has no worker, so that nothing has run.
    pub(in crate::executor) async fn send(
        &self,
        route: &CompiledRoute,
        delivery: &mut Delivery,
    ) -> Option<Result<String, Failure>> {
        let (options, contract) = (self.options, self.shown.written());
        let limits = options.executor.limits();
        // The call has come past the `confirm` of this contract, or is an undo step.
        let is_confirmed = contract.confirm.is_some() || options.is_undo();
        let is_awaited =
            !contract.read_only && (options.late_writes().is_some() || !self.shown.is_of_fleet);
        let (late_end, receiver) = is_awaited.then(oneshot::channel).unzip();
        *delivery = Delivery { may_have_arrived: true, late_end: receiver, mcp_result: None };
        let request = RemoteRequest {
            contract: route.entry.written(),
            address: &route.address,
            is_exact: route.is_exact(),
            input: self.input,
            relay: Relay { call_id: self.call_id, depth: options.depth(), is_confirmed },
            caller: options.caller(),
            key: self.key,
            suspended: &self.suspended,
            trace: options.trace(),
            progress: options.progress.as_ref(),
            deadline: self.deadline,
            output_limit: limits.output_bytes,
            late_end,
        };
        let response = self.transport.send(request).await;
        delivery.may_have_arrived = !matches!(
            response,
            RemoteResponse::NoWorker | RemoteResponse::NotSent(_) | RemoteResponse::Forbidden(_)
        );
        let check = |outcome: Result<_, Box<WireError>>| {
            let accept =
                |output, by: &Entry| payload::accept_output(output, by, by.written(), limits);
            match accept(outcome.map_err(|it| super::error::validate(*it, contract))?, self.shown)?
            {
                output if route.has_own_output => accept(output.into_bytes(), &route.entry),
                output => Ok(output),
            }
        };
        Some(Err(match response {
            RemoteResponse::NoWorker => return None,
            RemoteResponse::Output(output) => return Some(check(Ok(output))),
            RemoteResponse::Error(error) => return Some(check(Err(error))),
            RemoteResponse::FromMcp(outcome, original) => {
                let is_output = outcome.is_ok();
                let checked = check(outcome);
                let stands = |failure: &Failure| !is_output && failure.cause == Cause::Declared;
                delivery.mcp_result = checked.as_ref().err().is_none_or(stands).then_some(original);
                return Some(checked);
            }
            RemoteResponse::TooLarge => {
                let limit = limits.output_bytes;
                let message = format!("the skill's output is past the limit of {limit} bytes");
                Failure::exhausted(message, contract)
            }
            RemoteResponse::NotSent(cause) => Failure::unavailable(cause, contract),
            RemoteResponse::Forbidden(message) => Failure::refused(codes::FORBIDDEN, message),
            RemoteResponse::Lost(cause) => Failure::lost(cause, contract),
        }))
    }

    /// Whether a version can take the call. An older one may ask for more scopes, accept fewer
    /// inputs, or lack a field of the output that a typed call needs.
    pub(in crate::executor) fn suits(&self, route: &CompiledRoute) -> Result<(), Failure> {
        let (entry, contract) = (&route.entry, route.entry.written());
        let refused = |message| Failure::not_now(codes::UNAVAILABLE, message, None);
        self.options.caller().may_call(contract)?;
        if let Some(&types) = self.options.types {
            entry.missing_fields.check(types, contract).map_err(refused)?;
        }
        let takes_input = !route.has_own_input
            || entry.validators(contract).is_ok_and(|validators| {
                let limits = self.options.executor.limits();
                validators.input.read_input(self.input, limits, Wording::None, |_| Ok(())).is_ok()
            });
        let too_old = || refused(format!("version {} does not take this input", contract.version));
        takes_input.then_some(()).ok_or_else(too_old)
    }
}
