//! Sends one attempt to a worker, and checks all that comes back.

use std::sync::Arc;

use skills_schema::compare::covers;
use skills_schema::validation::Wording;
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::define::{Key, Relay};
use crate::executor::backend::remote::FleetLink;
use crate::executor::backend::remote::transport::{WorkerRequest, WorkerResponse};
use crate::executor::{CallOptions, Cause, Failure, LateEnd, payload};
use crate::registry::Entry;
use crate::{CallId, Contract, codes};

/// A valid input for a remote skill.
pub(crate) struct RemoteJob<'a> {
    /// The minor that callers are shown, and then the older ones.
    pub(crate) minors: &'a [Arc<Entry>],
    pub(crate) input: &'a [u8],
    pub(crate) call_id: CallId,
    pub(crate) key: Option<&'a Key>,
    pub(crate) options: &'a CallOptions<'a>,
    pub(crate) deadline: Instant,
}

/// Whether a request may have been delivered. It lives outside the future, which may be dropped.
#[derive(Default)]
pub(crate) struct Delivery {
    pub(crate) may_have_arrived: bool,
    /// Tells how a write ends on its worker, if somebody waits for that.
    pub(crate) late_end: Option<oneshot::Receiver<LateEnd>>,
}

impl RemoteJob<'_> {
    /// Asks for the newest minor and, if its last worker has just gone, for older ones that will do.
    pub(in crate::executor) async fn send(
        &self,
        link: &FleetLink,
        delivery: &mut Delivery,
    ) -> Result<String, Failure> {
        let (options, newest) = (self.options, &self.minors[0]);
        let (contract, limits) = (newest.written(), options.executor.limits());
        if let Some(&types) = options.types {
            let refused = |message| Failure::not_now(codes::UNAVAILABLE, message, None);
            newest.missing_fields.check(types, contract).map_err(refused)?;
        }
        // The call has come past the `confirm` of this contract, or is an undo step.
        let is_confirmed = contract.confirm.is_some() || options.is_undo();
        let older = self.minors[1..].iter().take_while(|minor| self.suits(minor, contract));
        for minor in std::iter::once(newest).chain(older) {
            let is_awaited = !contract.read_only && options.late_writes().is_some();
            let (late_end, receiver) = is_awaited.then(oneshot::channel).unzip();
            *delivery = Delivery { may_have_arrived: true, late_end: receiver };
            let request = WorkerRequest {
                contract: minor.written(),
                input: self.input,
                relay: Relay { call_id: self.call_id, depth: options.depth(), is_confirmed },
                caller: options.caller(),
                key: self.key,
                trace: options.trace(),
                progress: options.progress.as_ref(),
                deadline: self.deadline,
                output_limit: limits.output_bytes,
                late_end,
            };
            let response = link.transport.send(request).await;
            delivery.may_have_arrived = !matches!(
                response,
                WorkerResponse::NoWorker
                    | WorkerResponse::NotSent(_)
                    | WorkerResponse::Forbidden(_)
            );
            return Err(match response {
                WorkerResponse::NoWorker => continue,
                WorkerResponse::Output(output) => {
                    return payload::accept_output(output, newest, contract, limits);
                }
                WorkerResponse::Error(error) => super::error::validate(*error, contract),
                WorkerResponse::TooLarge => {
                    let limit = limits.output_bytes;
                    let message = format!("the skill's output is past the limit of {limit} bytes");
                    Failure::exhausted(message, contract)
                }
                WorkerResponse::NotSent(cause) => Failure::unavailable(cause, contract),
                WorkerResponse::Forbidden(message) => Failure::refused(codes::FORBIDDEN, message),
                WorkerResponse::Lost(cause) => Failure::lost(cause, contract),
            });
        }
        let message = format!("no worker of `{}` {} is alive", contract.name, contract.version);
        Err(Failure::not_now(codes::UNAVAILABLE, message, None).caused_by(Cause::Malfunction))
    }

    /// Whether an older minor can serve: it may accept less, promise less, or lack an output field.
    fn suits(&self, minor: &Entry, newest: &Contract) -> bool {
        let (older, limits) = (minor.written(), self.options.executor.limits());
        older.read_only >= newest.read_only
            && older.is_repeatable() >= newest.is_repeatable()
            && minor.validators(older).is_ok_and(|validators| {
                validators.input.read_input(self.input, limits, Wording::None, |_| Ok(())).is_ok()
            })
            && (older.output_schema == newest.output_schema
                || covers(&newest.output_schema, &older.output_schema))
    }
}
