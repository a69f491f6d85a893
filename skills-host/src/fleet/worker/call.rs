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
use skills_core::extend::fleet::{Relay, relayed, with_key, with_suspended};
use skills_core::extend::log::log;
use skills_core::extend::{LateWrites, WireError};
use skills_core::{Answer, CallError, Caller, Progress, Reply, TraceContext, codes};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use super::Shared;
use super::endpoint::Endpoint;
use super::heartbeat::{CallKey, Heartbeat};
use crate::fleet::payloads::Payload;
use crate::fleet::subjects;
use crate::fleet::wire::{self, CallHeader, Note};

/// Further progress reports are dropped while the connection lags.
const QUEUED_REPORTS: usize = 256;
const REPORT_BYTES: usize = 1 << 10;
/// A call with a larger input or output gets its own task, so that another thread can validate it.
const SMALL: usize = 16 << 10;
const LONGEST_FETCH: Duration = Duration::from_secs(60);
const CANNOT_ASK: &str = "a fleet's worker cannot ask anybody: it runs a skill with `confirm` only \
                          for a caller that is no guest and has asked, as `--remote` does";

static GUEST: LazyLock<Caller> = LazyLock::new(|| Caller::new(subjects::GUEST));

struct Call {
    shared: Arc<Shared>,
    endpoint: Arc<Endpoint>,
    input: Bytes,
    reply: Subject,
    header: Option<CallHeader<'static>>,
    trace: Option<TraceContext>,
    /// The sender is trusted only on the `vouched` subject, which NATS permissions can restrict.
    is_vouched: bool,
    arrived: Instant,
}

/// What is left to do for a request.
pub(super) type Work = BoxFuture<'static, ()>;

/// Starts a call. If there is room it has its permit by the time this returns, so a drain waits for it.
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
    // The rest of the request is freed at once, while its memory is still in the cache.
    let mut call = Call {
        shared: Arc::clone(shared),
        endpoint: Arc::clone(endpoint),
        input: std::mem::take(&mut request.payload),
        reply,
        header: None,
        trace: wire::trace(&request),
        is_vouched: subjects::is_vouched(&request.subject),
        arrived: Instant::now(),
    };
    let bytes = match call.read_header(request) {
        Ok(bytes) => bytes,
        Err(refusal) => return Some(Box::pin(async move { call.send_error(&refusal).await })),
    };
    let heartbeat = if call.header.is_some() { Heartbeat::NotYet } else { Heartbeat::Never };
    let key = CallKey(call.reply.clone());
    let Some(cancellation) = call.shared.in_flight.begin(key.clone(), heartbeat) else {
        log!(debug, "a request whose reply subject is in use is dropped");
        return None;
    };
    // Only a free permit is taken here. A wait would delay the registration of the requests behind
    // this one, and with it their heartbeats, deadlines and cancellations.
    let (limiter, caller) = (&call.shared.limiter, call.caller());
    let share = limiter.capacity.share(caller.id());
    let permit = limiter.try_take(&share, bytes);
    let is_light = bytes.max(call.endpoint.output_bytes.load(Relaxed)) <= SMALL
        && !call.header.as_ref().is_some_and(|header| header.progress);
    let mut work: Work = Box::pin(async move {
        let permit = match permit {
            Some(permit) => Ok(permit),
            None => Box::pin(call.shared.limiter.take(&share, bytes)).await,
        };
        let permit = match permit {
            Ok(permit) => permit,
            Err(refusal) => {
                Box::pin(call.send_error(&refusal)).await;
                return drop(call.shared.in_flight.end(&key));
            }
        };
        let late_writes = call.endpoint.is_write.then(|| permit.late_writes());
        let result = call.run(caller, cancellation.or(pending()), late_writes).await;
        let may_end_late = result.as_ref().is_err_and(|error| wire::may_end_late(error.code()));
        call.answer(result).await;
        call.shared.in_flight.end(&key);
        if may_end_late && call.header.as_ref().is_some_and(|header| header.late) {
            Box::pin(call.send_late_end(permit.late_writes())).await;
        }
    });
    if !is_light {
        tokio::spawn(work);
        return None;
    }
    // The first poll checks the input and yields. It is made here because `FuturesUnordered` stops
    // polling its other calls after two yields.
    (&mut work).now_or_never().is_none().then_some(work)
}

impl Call {
    /// Parses the `Skills-Call` header, and gives the size of the input.
    fn read_header(&mut self, request: Message) -> Result<usize, CallError> {
        let refuse = |message| CallError::new(codes::INVALID_INPUT, message);
        self.header = CallHeader::of(&request)
            .map_err(|_| refuse("the header Skills-Call cannot be read".to_owned()))?;
        let limit = self.shared.executor.limits().input_bytes;
        match self.stored() {
            Some(bytes) if bytes > limit => {
                Err(refuse(format!("the input is past the worker's limit of {limit} bytes")))
            }
            stored => Ok(stored.unwrap_or(self.input.len())),
        }
    }

    fn stored(&self) -> Option<usize> {
        self.header.as_ref()?.stored
    }

    fn caller(&self) -> Caller {
        let named = self.header.as_ref().filter(|_| self.is_vouched).and_then(CallHeader::caller);
        let suspended = self.header.as_ref().map_or(&[][..], |header| &header.suspended);
        with_suspended(named.unwrap_or_else(|| GUEST.clone()), suspended)
    }

    async fn run(
        &self,
        caller: Caller,
        cancelled: impl Future<Output = ()> + Send,
        late_writes: Option<&LateWrites>,
    ) -> Result<String, CallError> {
        let Self { shared, header, .. } = self;
        let fetched = match self.stored() {
            Some(bytes) => Some(Box::pin(self.fetch(bytes)).await?),
            None => None,
        };
        let is_confirmed =
            header.as_ref().is_some_and(|header| header.confirmed) && self.is_vouched;
        let relay =
            header.as_ref().map(|it| Relay { call_id: it.id, depth: it.depth, is_confirmed });

        let input = fetched.as_deref().unwrap_or(&self.input);
        let mut call = (shared.executor.call_json(&self.endpoint.skill, input))
            .caller(caller)
            .run_on(&shared.skills_runtime)
            .cancel_on(cancelled);
        if shared.executor.takes_context(&self.endpoint.skill) {
            call = call.on_ask(async |_| Answer::Unanswered(CANNOT_ASK.to_owned()));
        }
        if let Some(trace) = &self.trace {
            call = call.trace(trace.clone());
        }
        if let Some(collector) = late_writes {
            call = call.collect_late_writes(collector);
        }
        let Some((header, relay)) = header.as_ref().zip(relay.as_ref()) else {
            return call.await.into_result();
        };
        let left = Duration::from_millis(header.timeout_ms).saturating_sub(self.arrived.elapsed());
        let mut call = relayed(call, relay).timeout(left);
        // A guest could otherwise pass another caller's key to the skill.
        if let Some(key) = header.key.as_deref().filter(|_| self.is_vouched) {
            call = with_key(call, key.clone());
        }
        if !header.progress {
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
        let call_id = self.header.as_ref().map(|header| tracing::field::display(header.id));
        log!(warn, skill = self.endpoint.skill.as_str(), call_id, cause, "{message}");
        Err(CallError::new(codes::UNAVAILABLE, message)
            .with_retry_after(Some(Duration::from_secs(1))))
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
            // The sender of a plain request would neither fetch a stored output nor delete it.
            Ok(output) if output.len() > room && self.header.is_none() => {
                let message = format!(
                    "the skill has run, but its output is past the {room} bytes of a reply to a plain request"
                );
                let error = CallError::new(codes::RESOURCE_EXHAUSTION, message);
                return Box::pin(self.send_error(&error)).await;
            }
            Ok(output) => output,
            // The skill has just been disabled or removed. Its caller still lists it, and would
            // take this code for a broken contract, although nothing has run.
            Err(error) if error.code() == codes::SKILL_NOT_FOUND && error.step().is_none() => {
                let error =
                    CallError::new(codes::SUSPENDED, "the skill is switched off on its worker");
                return Box::pin(self.send_error(&error)).await;
            }
            Err(error) => return Box::pin(self.send_error(&error)).await,
        };
        self.endpoint.output_bytes.store(output.len(), Relaxed);
        self.endpoint.count(self.arrived.elapsed(), None);
        if output.len() <= room {
            self.send(HeaderMap::new(), output.into()).await;
        } else {
            Box::pin(self.store(output.as_bytes())).await;
        }
    }

    /// Reports how a late write ended. If that is too large for a message, the caller stays in doubt.
    async fn send_late_end(&self, writes: &LateWrites) {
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

    /// Only the error's code goes in the headers and statistics, since its message may quote input.
    async fn send_error(&self, error: &CallError) {
        let remote_error = WireError::for_fleet(error);
        let number = if remote_error.is_fault() { 500 } else { 400 };
        let mut headers = HeaderMap::new();
        headers.insert(NATS_SERVICE_ERROR, error.code());
        headers.insert(NATS_SERVICE_ERROR_CODE, number.to_string());
        let summary = ServiceError { status: error.code().to_owned(), code: number };
        self.endpoint.count(self.arrived.elapsed(), Some(summary));

        let mut payload = json(&remote_error);
        if wire::size(&headers) + payload.len() > self.shared.connection.client.max_payload() {
            payload = json(&remote_error.in_brief());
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
