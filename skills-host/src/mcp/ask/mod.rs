//! Runs a call that may ask a person or become a task, and so may outlive its request.
//!
//! The revisions with a handshake send a question to the client in mid-call (`elicit`). Later ones
//! answer the request with it, and the client repeats the request with the answer (`rounds`).

mod elicit;
mod open_call;
mod parked;
mod rounds;
mod state;
mod used;

use std::future::pending;

use rmcp::ErrorData;
use rmcp::model::{CreateTaskResult, InputRequiredResult};
use serde::Serialize;
use serde_json::{Value, json};
use skills_core::extend::WireError;
use skills_core::{Answer, CallError, Question, Reply};

pub(super) use self::elicit::Elicitations;
pub(super) use self::open_call::{OpenCall, OwnedRequest};
pub(super) use self::state::Continuation;
use super::call::{AdmittedCall, Request};
use super::catalog::Offer;
use super::progress;
use crate::admission::capacity::Capacity;

const METHOD: &str = "elicitation/create";

/// The questions of a server that wait for their answers.
pub(super) struct Questions {
    /// They get only a part of the calls in flight, so that there is room to read their answers.
    places: Capacity,
    parked: parked::Parked,
    used: used::Used,
    pub(super) sent: Elicitations,
}

/// What answers a request in place of its skill's reply.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Interim {
    /// A result that asks for input. It is JSON, so that our transports send each form as it is.
    Input(Value),
    Task(CreateTaskResult),
    Error(ErrorData),
}

/// Why a request has no reply of its skill.
pub(super) enum NoReply {
    Refused(CallError),
    Interim(Box<Interim>),
}

impl Questions {
    pub(super) fn new(max_in_flight: u16) -> Self {
        let places = Capacity::new(max_in_flight.div_ceil(2).into());
        Self {
            places,
            parked: Default::default(),
            used: used::Used::new(),
            sent: Default::default(),
        }
    }
}

impl From<&CallError> for NoReply {
    fn from(refusal: &CallError) -> Self {
        Self::Refused(WireError::from(refusal).into())
    }
}

impl From<ErrorData> for NoReply {
    fn from(error: ErrorData) -> Self {
        Self::Interim(Box::new(Interim::Error(error)))
    }
}

impl Interim {
    /// As the response of an rmcp handler, for a method that cannot become a task.
    pub(super) fn into_response<R: From<InputRequiredResult>>(self) -> Result<R, ErrorData> {
        match self {
            Self::Input(result) => serde_json::from_value(result)
                .map(<R as From<InputRequiredResult>>::from)
                .map_err(|error| ErrorData::internal_error(error.to_string(), None)),
            Self::Task(_) => unreachable!("only the call of a tool becomes a task"),
            Self::Error(error) => Err(error),
        }
    }
}

impl Request<'_> {
    /// Whether the call needs more than to be run and answered.
    #[inline]
    pub(super) fn may_stay_open(&self, offer: &Offer) -> bool {
        self.info.continuation.is_some()
            || offer.takes_context && (self.info.takes_forms || offer.contract.confirm.is_some())
            || self.may_become_task(offer)
    }

    pub(super) async fn run_open(
        &self,
        offer: &Offer,
        arguments: &[u8],
        admitted: &AdmittedCall,
    ) -> Result<Reply, NoReply> {
        let (call, round) = rounds::begin(self, offer, arguments, admitted).await?;
        let (cancellation, listener) = (call.cancellation(), call.listener());
        let answering = async {
            match self.info.revision.has_initialize() {
                true => Ok(elicit::run(self, call).await),
                false => round.run(call).await,
            }
        };
        let answering = async {
            let Some((sink, token)) = self.progress.zip(self.info.progress_token.clone()) else {
                return answering.await;
            };
            let listening = |new| {
                *listener.lock() = Some(new);
                answering
            };
            progress::relay(listening, sink, token).await
        };
        let cancelling = async {
            self.cancelled(admitted).await;
            cancellation.cancel();
            pending().await
        };
        tokio::select! {
            biased;
            never = cancelling => never,
            answer = answering => answer,
        }
    }
}

/// The `params` of the request that shows a question.
fn params(question: &Question) -> Value {
    json!({"message": question.message(), "requestedSchema": question.form()})
}

/// The entry for a question in `inputRequests`.
fn input_request(question: &Question) -> Value {
    json!({"method": METHOD, "params": params(question)})
}

/// Reads a client's answer to a question. `None` if it is not one.
pub(super) fn read_answer(result: &Value) -> Option<Answer> {
    match (result["action"].as_str()?, &result["content"]) {
        ("accept", Value::Null) => Some(Answer::yes()),
        ("accept", fields) => Some(Answer::Accept(fields.clone())),
        ("decline", _) => Some(Answer::Decline),
        ("cancel", _) => Some(Answer::Unanswered("the person dismissed it".to_owned())),
        _ => None,
    }
}
