//! A call that owns all it needs, so that it can go on between two requests or as a task.

use std::future::pending;
use std::mem;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Map, Value};
use skills_core::extend::log::Span;
use skills_core::extend::records::Tracker;
use skills_core::{Answer, CallError, Question, Reply, codes};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{NoReply, input_request, read_answer};
use crate::admission::CallPermit;
use crate::admission::capacity::Permit;
use crate::mcp::call::{AdmittedCall, Request};
use crate::mcp::catalog::{Catalog, Kind, Offer};
use crate::mcp::meta::RequestInfo;
use crate::mcp::progress::Listener;
use crate::mcp::{Grant, Server};

const NO_FORMS: &str =
    "this client cannot be asked: use one that supports elicitation, which a gateway does not";

/// The request that began a call.
pub(in crate::mcp) struct OwnedRequest {
    server: Server,
    catalog: Arc<Catalog>,
    grant: Grant,
    info: RequestInfo,
    offer: (Kind, String),
    pub(in crate::mcp) arguments: Bytes,
    pub(in crate::mcp) tracker: Tracker,
}

/// A call under way. It is cancelled when this is dropped.
pub(in crate::mcp) struct OpenCall {
    pub(in crate::mcp) begun_by: Arc<OwnedRequest>,
    /// The call holds its permit, and no longer than it runs.
    pub(in crate::mcp) permit: Weak<CallPermit>,
    reply: BoxFuture<'static, Reply>,
    is_spawned: bool,
    questions: mpsc::UnboundedReceiver<Box<Asked>>,
    /// The questions that wait for the client, each with its key and its place under the limit.
    pub(super) open: Vec<(String, Box<Asked>, Permit)>,
    keys_given: usize,
    cancel_on_drop: DropGuard,
    /// Who hears of progress, which is the latest request.
    listener: Arc<Mutex<Option<Listener>>>,
}

/// A question, and where its answer goes.
pub(in crate::mcp) struct Asked {
    pub(super) question: Question,
    pub(super) answer: oneshot::Sender<Answer>,
}

impl OwnedRequest {
    pub(in crate::mcp) fn request(&self) -> Request<'_> {
        let Self { server, catalog, grant, info, .. } = self;
        Request { server, catalog: Arc::clone(catalog), grant, info, progress: None, rmcp: None }
    }

    pub(in crate::mcp) fn offer(&self) -> &Offer {
        self.catalog.get(self.offer.0, &self.offer.1).expect("a catalog never changes")
    }
}

impl OpenCall {
    /// Takes over the request's permit. Nothing runs until the call is polled.
    pub(super) fn new(
        request: &Request<'_>,
        offer: &Offer,
        arguments: &[u8],
        admitted: &AdmittedCall,
    ) -> Result<Self, NoReply> {
        let permit = Arc::new(admitted.permit.as_ref()?.take_over());
        let begun_by = Arc::new(OwnedRequest {
            server: request.server.clone(),
            catalog: Arc::clone(&request.catalog),
            grant: request.grant.clone(),
            info: request.info.without_continuation(),
            offer: (offer.kind, offer.name.clone()),
            arguments: match std::ptr::eq(arguments, &*admitted.arguments) {
                true => admitted.arguments.clone(),
                false => Bytes::copy_from_slice(arguments),
            },
            tracker: Tracker::default(),
        });
        let ((sender, questions), listener) = (mpsc::unbounded_channel(), Arc::default());
        let (cancellation, weak) = (CancellationToken::new(), Arc::downgrade(&permit));
        let (owned, heard_by) = (Arc::clone(&begun_by), Arc::clone(&listener));
        Ok(Self {
            begun_by,
            permit: weak,
            cancel_on_drop: cancellation.clone().drop_guard(),
            reply: Box::pin(run(owned, permit, cancellation, sender, heard_by)),
            is_spawned: false,
            questions,
            open: Vec::new(),
            keys_given: 0,
            listener,
        })
    }

    pub(in crate::mcp) fn cancellation(&self) -> CancellationToken {
        self.cancel_on_drop.token().clone()
    }

    pub(super) fn listener(&self) -> Arc<Mutex<Option<Listener>>> {
        Arc::clone(&self.listener)
    }

    /// Lets the call go on while nobody polls it.
    pub(in crate::mcp) fn spawn(&mut self) {
        if !mem::replace(&mut self.is_spawned, true) {
            let running = mem::replace(&mut self.reply, Box::pin(pending()));
            let stopped = |_| CallError::new(codes::CANCELLED, "the server has stopped").into();
            let task = tokio::spawn(Span::current().instrument(running));
            self.reply = task.map(move |ended| ended.unwrap_or_else(stopped)).boxed();
        }
    }

    /// Closes the questions of a call that is spawned, and lets it run to its end or its timeout.
    pub(super) fn detach(self) {
        self.cancel_on_drop.disarm();
    }

    /// The reply, or else the next question. It is cancel-safe.
    pub(in crate::mcp) async fn next(&mut self) -> Result<Reply, Box<Asked>> {
        tokio::select! {
            biased;
            reply = &mut self.reply => Ok(reply),
            Some(asked) = self.questions.recv() => Err(asked),
        }
    }

    /// Adds a question to the open ones, with any that came at the same time. One that cannot be
    /// put to the client is refused.
    pub(in crate::mcp) fn keep(&mut self, first: Box<Asked>) {
        let OwnedRequest { server, grant, info, .. } = &*self.begun_by;
        let places = &server.0.questions.places;
        let mut next = Some(first);
        while let Some(asked) = next.take().or_else(|| self.questions.try_recv().ok()) {
            let place = match info.takes_forms {
                true => places.share(grant.caller.id()).try_take(1).ok_or_else(|| {
                    format!(
                        "the server's limit of {} open questions leaves no room for this caller",
                        places.size()
                    )
                }),
                false => Err(NO_FORMS.to_owned()),
            };
            self.keys_given += 1;
            let key = match (asked.question.name(), self.keys_given) {
                (name, 1) => name.to_owned(),
                (name, number) => format!("{name}_{number}"),
            };
            match place {
                Ok(place) => self.open.push((key, asked, place)),
                Err(reason) => drop(asked.answer.send(Answer::Unanswered(reason))),
            }
        }
    }

    /// Passes on the answers that are for open questions, and forgets the questions that have expired.
    pub(in crate::mcp) fn answer(&mut self, responses: &Map<String, Value>) {
        for (key, asked, place) in mem::take(&mut self.open) {
            match responses.get(&key).and_then(read_answer) {
                Some(answer) => drop(asked.answer.send(answer)),
                None if asked.answer.is_closed() => {}
                None => self.open.push((key, asked, place)),
            }
        }
    }

    /// The open questions, as `inputRequests`.
    pub(in crate::mcp) fn input_requests(&self) -> Map<String, Value> {
        let entry = |(key, asked, _): &(String, Box<Asked>, _)| {
            (key.clone(), input_request(&asked.question))
        };
        self.open.iter().map(entry).collect()
    }
}

async fn run(
    owned: Arc<OwnedRequest>,
    permit: Arc<CallPermit>,
    cancellation: CancellationToken,
    questions: mpsc::UnboundedSender<Box<Asked>>,
    listener: Arc<Mutex<Option<Listener>>>,
) -> Reply {
    let (request, server) = (owned.request(), owned.server.clone());
    let grace_over = owned.server.0.limiter.grace_over.cancelled();
    let call = request.describe(owned.offer(), &owned.arguments, &permit);
    let mut call = (owned.tracker.follow(call))
        .cancel_on(cancellation.run_until_cancelled(grace_over).map(drop))
        .on_ask(move |question| {
            let (draining, questions) = (server.0.limiter.draining.clone(), questions.clone());
            async move {
                let (answer, answered) = oneshot::channel();
                let _ = questions.send(Box::new(Asked { question, answer }));
                let reason = match draining.run_until_cancelled(answered).await {
                    Some(Ok(answer)) => return answer,
                    Some(Err(_)) => "the client has gone",
                    None => "the server is shutting down",
                };
                Answer::Unanswered(reason.to_owned())
            }
        });
    if owned.info.progress_token.is_some() {
        call = call.on_progress(move |report| listener.lock().as_ref().map_or((), |it| it(report)));
    }
    call.await
}
