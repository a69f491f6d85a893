//! Asks by answering a request with `input_required`, which the client repeats with the answer.
//!
//! A confirmation comes before all else, so its call simply ends, and any server that shares the
//! journal takes it up again. After any other question the call is parked in this process.

use std::pin::pin;
use std::time::SystemTime;

use rmcp::ErrorData;
use rmcp::model::{ClientCapabilities, ElicitationCapability};
use serde_json::{Map, Value, json};
use skills_core::{Answer, Question, Reply};
use tokio::time::sleep;

use super::open_call::Asked;
use super::state::{Seal, State};
use super::used::Use;
use super::{Interim, NoReply, OpenCall, input_request, read_answer};
use crate::mcp::call::{AdmittedCall, Request};
use crate::mcp::catalog::Offer;
use crate::mcp::tasks;

const CONFIRM: &str = "confirm";

/// One request's part of a call.
pub(super) struct Round<'a> {
    request: &'a Request<'a>,
    offer: &'a Offer,
    seal: Seal<'a>,
    /// The answer to the confirmation of an earlier round, and the hash of what that showed.
    confirmed: Option<(&'a str, Answer)>,
    /// A confirmation may be left to a later request, since its use can be recorded.
    may_defer: bool,
    /// Answers that came before their questions. They serve for forms, and never to confirm.
    unasked: Option<&'a Map<String, Value>>,
}

/// The call that the request begins or continues.
pub(super) async fn begin<'a>(
    request: &'a Request<'a>,
    offer: &'a Offer,
    arguments: &'a [u8],
    admitted: &AdmittedCall,
) -> Result<(OpenCall, Round<'a>), NoReply> {
    let (executor, caller) = (&request.catalog.executor, &request.grant.caller);
    let seal = Seal { executor, caller, skill: &offer.id, arguments };
    let mut round = Round { request, offer, seal, confirmed: None, may_defer: true, unasked: None };
    let start = || OpenCall::new(request, offer, arguments, admitted);
    let Some(continuation) = &request.info.continuation else { return Ok((start()?, round)) };
    let Some(state) = &continuation.state else {
        return Ok((start()?, Round { unasked: Some(&continuation.responses), ..round }));
    };
    let State { id, shown } = round.seal.open(state, SystemTime::now()).ok_or_else(expired)?;
    let Some(shown) = shown else {
        let mut call = request.server.0.questions.parked.take(id).ok_or_else(not_parked)?;
        call.answer(&continuation.responses);
        return Ok((call, round));
    };
    let call = start()?;
    if let Some(answer) = continuation.responses.get(CONFIRM).and_then(read_answer) {
        // A refusal uses the state up too, so that it cannot be turned into a yes.
        match request.server.0.questions.used.add(executor, caller, id).await? {
            Use::Repeated => {
                let message = "this confirmation has been used, so the call may have run \
                               already; this request ran nothing";
                return Err(ErrorData::invalid_params(message, None).into());
            }
            // Another server may have taken this yes, so it is asked for again.
            Use::Unrecorded if matches!(answer, Answer::Accept(_)) => round.may_defer = false,
            Use::Recorded | Use::Unrecorded => round.confirmed = Some((shown, answer)),
        }
    }
    // A state that is not used up could be sent again and again, so the call counts as a new one.
    if round.confirmed.is_none() {
        request.server.0.rates.admit(request.grant).map_err(NoReply::Refused)?;
    }
    Ok((call, round))
}

fn not_parked() -> ErrorData {
    let message = "the question has expired, has been answered or is another server's, so the \
                   call may have run; this request did not run it again";
    ErrorData::invalid_params(message, None)
}

fn expired() -> ErrorData {
    let message = "the question has expired, or was not asked of this caller for these arguments; \
                   this request ran nothing, though an earlier one with the same answer may have";
    ErrorData::invalid_params(message, None)
}

impl Round<'_> {
    /// Runs the call until it ends, has a question for the client, or becomes a task.
    pub(super) async fn run(mut self, mut call: OpenCall) -> Result<Reply, NoReply> {
        let (server, mut deferred) = (self.request.server, None);
        let mut may_become_task = self.request.may_become_task(self.offer);
        let mut is_long = pin!(async { sleep(server.0.task_after).await });
        while call.open.is_empty() {
            tokio::select! {
                biased;
                next = call.next() => match (next, deferred.take()) {
                    (Ok(reply), Some(question)) if !reply.is_ok() => return Err(self.confirm_first(&question)),
                    (Ok(reply), _) => return Ok(reply),
                    (Err(asked), _) => deferred = self.take(asked, &mut call),
                },
                () = &mut is_long, if may_become_task && deferred.is_none() => {
                    may_become_task = false;
                    call = match tasks::start(call).await {
                        Ok(task) => return Err(NoReply::Interim(Box::new(Interim::Task(task)))),
                        Err(call) => call,
                    };
                }
            }
        }
        let (state, id) = self.seal.issue(None, SystemTime::now());
        let result = input_required(call.input_requests(), &state);
        server.0.questions.parked.add(id, call);
        Err(result)
    }

    /// Answers a question, keeps it for the client, or defers it and gives it back.
    fn take(&mut self, asked: Box<Asked>, call: &mut OpenCall) -> Option<Question> {
        if asked.question.is_deferrable() {
            let confirmed = self.confirmed.take();
            if let Some((_, answer)) =
                confirmed.filter(|it| it.0 == self.seal.hash_of(&asked.question))
            {
                let _ = asked.answer.send(answer);
                return None;
            }
            if self.may_defer {
                let _ = asked.answer.send(Answer::Defer);
                return Some(asked.question);
            }
        }
        call.keep(asked);
        let are_forms = call.open.iter().all(|(_, asked, _)| !asked.question.is_confirmation());
        self.unasked.take().filter(|_| are_forms).into_iter().for_each(|it| call.answer(it));
        None
    }

    fn confirm_first(&self, question: &Question) -> NoReply {
        if !self.request.info.takes_forms {
            let mut needed = ClientCapabilities::default();
            needed.elicitation = Some(ElicitationCapability::new());
            let mut error = ErrorData::missing_required_client_capability(needed);
            error.message =
                "the call needs a person's confirmation: use a client that supports elicitation"
                    .into();
            return error.into();
        }
        let (state, _) = self.seal.issue(Some(question), SystemTime::now());
        input_required(Map::from_iter([(CONFIRM.to_owned(), input_request(question))]), &state)
    }
}

fn input_required(requests: Map<String, Value>, state: &str) -> NoReply {
    let result =
        json!({"resultType": "input_required", "inputRequests": requests, "requestState": state});
    NoReply::Interim(Box::new(Interim::Input(result)))
}
