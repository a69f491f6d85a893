//! One call: from a request to the executor, and back.

use std::future::pending;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_nats::service::error::Error as ServiceError;
use async_nats::service::{NATS_SERVICE_ERROR, NATS_SERVICE_ERROR_CODE};
use async_nats::{HeaderMap, Message, Subject};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use skills_core::__host::log::log;
use skills_core::__host::remote::{Complaint, Relay, relayed};
use skills_core::__host::{LateWrites, collecting, refusal};
use skills_core::{CallError, Caller, Progress, Reply, codes};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use super::Shared;
use super::endpoint::Endpoint;
use super::heartbeat::{CallKey, Heartbeat};
use crate::fleet::payloads::Payload;
use crate::fleet::subjects;
use crate::fleet::wire::{self, Note, Terms};

/// Reports past these are dropped while the connection lags.
const QUEUED_REPORTS: usize = 256;
const REPORT_BYTES: usize = 1 << 10;
/// A larger input or output is worth a task of its own, which another thread can check.
const SMALL: usize = 16 << 10;
const LONGEST_FETCH: Duration = Duration::from_secs(60);

static GUEST: LazyLock<Caller> = LazyLock::new(|| Caller::new(subjects::GUEST));

struct Call {
    shared: Arc<Shared>,
    endpoint: Arc<Endpoint>,
    request: Message,
    reply: Subject,
    terms: Option<Terms<'static>>,
    arrived: Instant,
}

/// What is left to do for a request.
pub(super) type Work = BoxFuture<'static, ()>;

/// If there is room the call is seated by the time that this returns, so a drain waits for it.
pub(super) fn accept(
    shared: &Arc<Shared>,
    endpoint: &Arc<Endpoint>,
    mut request: Message,
) -> Option<Work> {
    let Some(reply) = request.reply.take().filter(|reply| subjects::is_inbox(reply)) else {
        let skill = endpoint.skill.as_str();
        log!(debug, skill, "a request whose reply goes to no inbox is dropped");
        return None;
    };
    let (shared, endpoint) = (Arc::clone(shared), Arc::clone(endpoint));
    let mut call = Call { shared, endpoint, request, reply, terms: None, arrived: Instant::now() };
    let bytes = match call.read_terms() {
        Ok(bytes) => bytes,
        Err(refusal) => return Some(Box::pin(async move { call.complain(&refusal).await })),
    };
    let heartbeat = if call.terms.is_some() { Heartbeat::NotYet } else { Heartbeat::Never };
    let key = CallKey(call.reply.clone());
    let Some(cancellation) = call.shared.in_flight.begin(key.clone(), heartbeat) else {
        log!(debug, "a request whose reply subject is in use is dropped");
        return None;
    };
    // Waiting here would hide the calls behind this one from beats, deadlines and cancellations.
    let (seats, caller) = (&call.shared.seats, call.caller());
    let share = seats.capacity.share(caller.id());
    let seat = seats.try_take(&share, bytes);
    let is_light = bytes.max(call.endpoint.output_bytes.load(Relaxed)) <= SMALL
        && !call.terms.as_ref().is_some_and(|terms| terms.progress);
    let mut work: Work = Box::pin(async move {
        let seat = match seat {
            Some(seat) => Ok(seat),
            None => Box::pin(call.shared.seats.take(&share, bytes)).await,
        };
        let seat = match seat {
            Ok(seat) => seat,
            Err(refusal) => {
                Box::pin(call.complain(&refusal)).await;
                return drop(call.shared.in_flight.end(&key));
            }
        };
        let late_writes = call.endpoint.is_write.then(|| seat.late_writes());
        let result = call.run(caller, cancellation.or(pending()), late_writes).await;
        let may_end_late = result.as_ref().is_err_and(|error| wire::may_end_late(error.code()));
        call.answer(result).await;
        call.shared.in_flight.end(&key);
        if may_end_late && call.terms.as_ref().is_some_and(|terms| terms.late) {
            Box::pin(call.tell_late_end(seat.late_writes())).await;
        }
    });
    if !is_light {
        tokio::spawn(work);
        return None;
    }
    // The first poll checks the input and yields. Among other calls, each yield would end the round.
    (&mut work).now_or_never().is_none().then_some(work)
}

impl Call {
    /// Gives the size of the input.
    fn read_terms(&mut self) -> Result<usize, CallError> {
        let refuse = |message| refusal(codes::INVALID_INPUT, message, None);
        self.terms = Terms::of(&self.request)
            .map_err(|_| refuse("the header Skills-Call cannot be read".to_owned()))?;
        let limit = self.shared.executor.limits().input_bytes;
        match self.stored() {
            Some(bytes) if bytes > limit => {
                Err(refuse(format!("the input is past the worker's limit of {limit} bytes")))
            }
            stored => Ok(stored.unwrap_or(self.request.payload.len())),
        }
    }

    fn stored(&self) -> Option<usize> {
        self.terms.as_ref()?.stored
    }

    /// A sender is believed only on the subject that its NATS permissions must allow for that.
    fn caller(&self) -> Caller {
        let is_vouched = self.request.subject.rsplit('.').next() == Some(subjects::VOUCHED);
        let named = self.terms.as_ref().filter(|_| is_vouched).and_then(Terms::caller);
        named.unwrap_or_else(|| GUEST.clone())
    }

    async fn run(
        &self,
        caller: Caller,
        cancelled: impl Future<Output = ()> + Send,
        late_writes: Option<&LateWrites>,
    ) -> Result<String, CallError> {
        let Self { shared, request, terms, .. } = self;
        let fetched = match self.stored() {
            Some(bytes) => Some(Box::pin(self.fetch(bytes)).await?),
            None => None,
        };
        let relay = terms.as_ref().map(|terms| Relay { call_id: terms.id, depth: terms.depth });

        let input = fetched.as_deref().unwrap_or(&request.payload);
        let mut call = (shared.executor.call_json(&self.endpoint.skill, input))
            .caller(caller)
            .run_on(&shared.skills_runtime)
            .cancel_on(cancelled);
        if let Some(trace) = wire::trace(request) {
            call = call.trace(trace);
        }
        if let Some(collector) = late_writes {
            call = collecting(call, collector);
        }
        let Some((terms, relay)) = terms.as_ref().zip(relay.as_ref()) else {
            return call.await.into_result();
        };
        let left = Duration::from_millis(terms.timeout_ms).saturating_sub(self.arrived.elapsed());
        let call = relayed(call, relay).timeout(left);
        if !terms.progress {
            return call.await.into_result();
        }
        let (reports, reported) = mpsc::channel(QUEUED_REPORTS);
        let call = call.on_progress(move |report| drop(reports.try_send(report)));
        Box::pin(self.with_progress(call.into_future(), reported)).await.into_result()
    }

    async fn fetch(&self, bytes: usize) -> Result<Vec<u8>, CallError> {
        let input = Payload::input(&self.reply);
        let cause = match timeout(LONGEST_FETCH, input.get(&self.shared.connection, bytes)).await {
            Ok(Ok(Some(input))) => return Ok(input),
            Ok(Ok(None)) => "it is larger than was stated".to_owned(),
            Ok(Err(error)) => error.to_string(),
            Err(error) => error.to_string(),
        };
        let message = "the worker could not fetch the input";
        let call_id = self.terms.as_ref().map(|terms| tracing::field::display(terms.id));
        log!(warn, skill = self.endpoint.skill.as_str(), call_id, cause, "{message}");
        Err(refusal(codes::UNAVAILABLE, message, Some(Duration::from_secs(1))))
    }

    async fn with_progress(
        &self,
        call: impl Future<Output = Reply>,
        mut reported: mpsc::Receiver<Progress>,
    ) -> Reply {
        let mut call = std::pin::pin!(call);
        let reply = loop {
            tokio::select! {
                reply = &mut call => break reply,
                Some(report) = reported.recv() => self.report(report).await,
            }
        };
        reported.close();
        while let Ok(report) = reported.try_recv() {
            self.report(report).await;
        }
        reply
    }

    async fn report(&self, mut report: Progress) {
        report.message.truncate(report.message.floor_char_boundary(REPORT_BYTES));
        self.send(Note::Progress.headers(), json(&report)).await;
    }

    async fn answer(&self, result: Result<String, CallError>) {
        let room = self.shared.connection.client.max_payload();
        let output = match result {
            // Its sender would neither fetch the object nor delete it.
            Ok(output) if output.len() > room && self.terms.is_none() => {
                let message = format!(
                    "the skill has run, but its output is past the {room} bytes of a reply to a plain request"
                );
                let error = refusal(codes::RESOURCE_EXHAUSTION, message, None);
                return Box::pin(self.complain(&error)).await;
            }
            Ok(output) => output,
            Err(error) => return Box::pin(self.complain(&error)).await,
        };
        self.endpoint.output_bytes.store(output.len(), Relaxed);
        self.endpoint.count(self.arrived.elapsed(), None);
        if output.len() <= room {
            self.send(HeaderMap::new(), output.into()).await;
        } else {
            Box::pin(self.store(output.as_bytes())).await;
        }
    }

    /// An output that is too large to send leaves the caller in doubt.
    async fn tell_late_end(&self, writes: &LateWrites) {
        let (headers, end) = (Note::Late.headers(), json(&writes.wait().await));
        if wire::size(&headers) + end.len() <= self.shared.connection.client.max_payload() {
            self.send(headers, end).await;
        }
    }

    async fn store(&self, output: &[u8]) {
        let stored = Payload::output(&self.reply).put(&self.shared.connection, output).await;
        let note = stored.map(|()| Note::Stored).unwrap_or_else(|error| {
            log!(error, skill = self.endpoint.skill.as_str(), %error, "an output could not be stored");
            Note::Unstored
        });
        self.send(note.headers(), Bytes::new()).await;
    }

    /// The headers and the statistics have only the code, since a message may quote the input.
    async fn complain(&self, error: &CallError) {
        let complaint = Complaint::from(error);
        let number = if complaint.is_fault() { 500 } else { 400 };
        let mut headers = HeaderMap::new();
        headers.insert(NATS_SERVICE_ERROR, error.code());
        headers.insert(NATS_SERVICE_ERROR_CODE, number.to_string());
        let summary = ServiceError { status: error.code().to_owned(), code: number };
        self.endpoint.count(self.arrived.elapsed(), Some(summary));

        let mut payload = json(&complaint);
        if wire::size(&headers) + payload.len() > self.shared.connection.client.max_payload() {
            payload = json(&complaint.in_brief());
        }
        self.send(headers, payload).await;
    }

    async fn send(&self, headers: HeaderMap, payload: Bytes) {
        self.shared.send(self.reply.clone(), headers, payload).await;
    }
}

fn json(value: &impl serde::Serialize) -> Bytes {
    serde_json::to_vec(value).expect("it is plain data").into()
}
