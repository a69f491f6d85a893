//! The headers of a call and of its replies, and a worker's announcements. A call's payload is always the skill's own JSON.

use std::borrow::Cow;
use std::time::Duration;

use async_nats::service::NATS_SERVICE_ERROR;
use async_nats::{HeaderMap, HeaderName, HeaderValue, Message};
use serde::{Deserialize, Serialize};
use skills_core::extend::LateEnd;
use skills_core::extend::fleet::Key;
use skills_core::extend::remote::RemoteRequest;
use skills_core::{CallId, Caller, TraceContext, Version, codes};
use tokio::time::Instant;

/// How often a worker tells the caller that a call is still running.
pub(super) const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

const CALL_HEADER: HeaderName = HeaderName::from_static("Skills-Call");
const NOTE: HeaderName = HeaderName::from_static("Skills-Note");
const TRACE: [&str; 3] = ["traceparent", "tracestate", "baggage"];

/// The `Skills-Call` header: who calls, and for how long. Fields that a later release adds are ignored.
#[derive(Serialize, Deserialize)]
pub(super) struct CallHeader<'a> {
    pub(super) id: CallId,
    /// The time that is left, and not a deadline, so that the two clocks need not agree.
    pub(super) timeout_ms: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) depth: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    owner: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    caller: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    scopes: Cow<'a, [String]>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) progress: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) key: Option<Cow<'a, Key>>,
    /// The skills that are suspended at the caller, which this call must not reach as steps.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) suspended: Cow<'a, [String]>,
    /// A reply of `TIMEOUT` or `CANCELLED` is to be followed by a [`Note::Late`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) late: bool,
    /// The sender has seen to the skill's `confirm`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) confirmed: bool,
    /// The size of an input that is in the object store.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) stored: Option<usize>,
}

/// What a worker says of itself when it comes or goes, and when it is asked.
#[derive(Serialize, Deserialize)]
pub(super) struct Announcement {
    pub(super) worker: String,
    /// The name and the version of each.
    pub(super) skills: Vec<(String, Version)>,
    pub(super) is_leaving: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The headers of a call.
pub(super) fn headers(request: &RemoteRequest<'_>, is_stored: bool) -> HeaderMap {
    let RemoteRequest { caller, relay, .. } = request;
    let remaining = request.deadline.saturating_duration_since(Instant::now());
    let header = CallHeader {
        id: relay.call_id,
        // Rounded up, so that the call times out at the caller before it does at the worker.
        timeout_ms: remaining.as_millis() as u64 + 1,
        depth: relay.depth,
        owner: caller.is_owner(),
        caller: (!caller.is_owner()).then(|| caller.id().into()),
        scopes: caller.scopes().into(),
        progress: request.progress.is_some(),
        key: request.key.map(Cow::Borrowed),
        suspended: request.suspended.into(),
        late: request.late_end.is_some(),
        confirmed: relay.is_confirmed,
        stored: is_stored.then_some(request.input.len()),
    };
    let mut headers = HeaderMap::new();
    headers.insert(CALL_HEADER, serde_json::to_string(&header).expect("the header is plain data"));
    if let Some(trace) = request.trace {
        let values = [Some(trace.traceparent()), trace.tracestate(), trace.baggage()];
        let present =
            TRACE.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?)));
        present.for_each(|(name, value)| headers.insert(name, value));
    }
    headers
}

/// How much of the server's message size the headers take.
pub(super) fn size(headers: &HeaderMap) -> usize {
    let line = |(name, values): (&HeaderName, &Vec<HeaderValue>)| {
        let name: &str = name.as_ref();
        values.iter().map(|value| name.len() + value.as_str().len() + ": \r\n".len()).sum::<usize>()
    };
    "NATS/1.0\r\n\r\n".len() + headers.iter().map(line).sum::<usize>()
}

impl CallHeader<'static> {
    /// `None` for a plain request without the header, as NATS's own tools send.
    pub(super) fn of(message: &Message) -> serde_json::Result<Option<Self>> {
        let header = message.headers.as_ref().and_then(|headers| headers.get(CALL_HEADER));
        header.map(|header| serde_json::from_str(header.as_str())).transpose()
    }

    /// The caller that the sender claims to act for.
    pub(super) fn caller(&self) -> Option<Caller> {
        let named = self.caller.as_deref().map(Caller::new);
        let caller = if self.owner { Caller::owner() } else { named? };
        Some(if self.scopes.is_empty() { caller } else { caller.with_scopes(&*self.scopes) })
    }
}

pub(super) fn trace(message: &Message) -> Option<TraceContext> {
    let header = |name| Some(message.headers.as_ref()?.get(name)?.as_str());
    let [parent, state, baggage] = TRACE;
    TraceContext::new(header(parent)?, header(state), header(baggage))
}

/// The `Skills-Note` header, which marks a reply that is neither an output nor an error.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Note {
    /// A heartbeat: the call is still running.
    Alive,
    /// The payload tells how far the skill has come.
    Progress,
    /// The output is in the object store.
    Stored,
    /// The skill has run, and its output could not be stored.
    Unstored,
    /// The payload tells how a write ended after its call was answered.
    Late,
}

impl Note {
    const ALL: [Self; 5] = [Self::Alive, Self::Progress, Self::Stored, Self::Unstored, Self::Late];

    fn name(self) -> &'static str {
        ["alive", "progress", "stored", "unstored", "late"][self as usize]
    }

    pub(super) fn of(message: &Message) -> Option<Self> {
        let sent = message.headers.as_ref()?.get(NOTE)?.as_str();
        Self::ALL.into_iter().find(|note| note.name() == sent)
    }

    pub(super) fn headers(self) -> HeaderMap {
        HeaderMap::from_iter([(NOTE, self.name().parse().expect("it is one word"))])
    }
}

/// Whether a write whose call has failed with this code may still be running.
pub(super) fn may_end_late(code: &str) -> bool {
    [codes::TIMEOUT, codes::CANCELLED].contains(&code)
}

/// What a reply says about the end of a write, if anything.
pub(super) fn late_end(reply: &Message) -> Option<LateEnd> {
    let code = reply.headers.as_ref().and_then(|headers| headers.get(NATS_SERVICE_ERROR));
    match (Note::of(reply), code) {
        (Some(Note::Late), _) => serde_json::from_slice(&reply.payload).ok(),
        (None, Some(code)) => {
            let error =
                serde_json::from_slice(&reply.payload).map_or(LateEnd::Unknown, LateEnd::Failed);
            (!may_end_late(code.as_str())).then_some(error)
        }
        // An ordinary output, which the worker may have sent before the cancellation reached it.
        (None, None) => String::from_utf8(reply.payload.to_vec()).ok().map(LateEnd::Succeeded),
        (Some(_), _) => None,
    }
}
