//! Asks in the revisions with a handshake, by a request to the client while its own one waits.

use std::collections::HashMap;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use rmcp::model::{
    CancelledNotification, CancelledNotificationParam, ClientJsonRpcMessage, CustomRequest,
    JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerRequest,
};
use rmcp::transport::common::server_side_http::session_id;
use serde_json::{Value, json};
use skills_core::{Answer, Caller, Reply};
use tokio::sync::oneshot;

use super::open_call::Asked;
use super::{METHOD, OpenCall, params, read_answer};
use crate::mcp::call::Request;
use crate::mcp::progress::Sink;

/// The requests that our transports have sent, by the id of the caller who may answer and their own.
#[derive(Default)]
pub(in crate::mcp) struct Elicitations(Mutex<HashMap<(String, RequestId), oneshot::Sender<Value>>>);

/// Withdraws a request that is dropped before its answer, so that the client closes its form.
struct Sent<'a>(&'a Elicitations, (String, RequestId), Sink<'a>);

impl Elicitations {
    /// Passes on a client's response. False if the message answers none of these requests.
    pub(in crate::mcp) fn deliver(&self, caller: &Caller, message: &ClientJsonRpcMessage) -> bool {
        let (id, result) = match message {
            JsonRpcMessage::Response(response) => (Some(&response.id), json!(response.result)),
            JsonRpcMessage::Error(error) => (error.id.as_ref(), Value::Null),
            _ => return false,
        };
        let waiting = id.and_then(|id| self.0.lock().remove(&(caller.id().to_owned(), id.clone())));
        waiting.map(|waiting| waiting.send(result)).is_some()
    }
}

impl Drop for Sent<'_> {
    fn drop(&mut self) {
        if self.0.0.lock().remove(&self.1).is_some() {
            let params = CancelledNotificationParam::new(Some(self.1.1.clone()), None);
            let notification = CancelledNotification::new(params).into();
            self.2.try_send(ServerJsonRpcMessage::notification(notification));
        }
    }
}

/// Runs the call to its end, and puts its questions to the client meanwhile.
pub(super) async fn run(request: &Request<'_>, mut call: OpenCall) -> Reply {
    let mut asking = FuturesUnordered::new();
    loop {
        tokio::select! {
            biased;
            next = call.next() => match next {
                Ok(reply) => return reply,
                Err(asked) => call.keep(asked),
            },
            Some(()) = asking.next() => {}
        }
        asking.extend(call.open.drain(..).map(|(_, asked, place)| async move {
            ask(request, *asked).await;
            drop(place);
        }));
    }
}

async fn ask(request: &Request<'_>, Asked { question, mut answer }: Asked) {
    let result = tokio::select! {
        result = send(request, CustomRequest::new(METHOD, Some(params(&question))).into()) => result,
        () = answer.closed() => return,
    };
    let failed = || Answer::Unanswered("the client could not show it".to_owned());
    let _ = answer.send(result.as_ref().and_then(read_answer).unwrap_or_else(failed));
}

/// The client's result, if it gives one.
async fn send(request: &Request<'_>, question: ServerRequest) -> Option<Value> {
    let (sink, sent) = (request.progress?, &request.server.0.questions.sent);
    if let Sink::Rmcp(peer) = sink {
        return peer.send_request(question).await.ok().map(|result| json!(result));
    }
    let (id, (sender, result)) = (RequestId::String(session_id()), oneshot::channel());
    let key = (request.grant.caller.id().to_owned(), id.clone());
    sent.0.lock().insert(key.clone(), sender);
    let _sent = Sent(sent, key, sink);
    sink.send(ServerJsonRpcMessage::request(question, id)).await.then_some(())?;
    result.await.ok()
}
