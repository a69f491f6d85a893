use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The W3C asks that at least this many bytes of each header be passed on.
const TRACESTATE_BYTES: usize = 512;
const BAGGAGE_BYTES: usize = 8192;
/// The length of a `traceparent` of version 00, with which later versions begin.
const TRACEPARENT_BYTES: usize = 55;

/// The W3C trace context of a call. Each part is safe to send on as an HTTP header.
///
/// ```
/// use skills_core::TraceContext;
///
/// let parent = "00-5b8aa5a2d2c872e8321cf37308d69df2-051581bf3cb55c13-01";
/// let trace = TraceContext::new(parent, None, Some("tenant=7")).unwrap();
/// assert_eq!((trace.parent_id(), trace.baggage()), ("051581bf3cb55c13", Some("tenant=7")));
/// assert!(TraceContext::new("00-0-0-01", None, None).is_none());
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct TraceContext(pub(crate) Arc<Headers>);

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Headers {
    traceparent: String,
    tracestate: Option<String>,
    baggage: Option<String>,
}

impl TraceContext {
    /// It is `None` unless `traceparent` is valid. A `tracestate` or `baggage` that is no list
    /// of `key=value` is left out, and one of over 512 or 8,192 bytes loses its last members.
    pub fn new(traceparent: &str, tracestate: Option<&str>, baggage: Option<&str>) -> Option<Self> {
        Some(Self(Arc::new(Headers {
            traceparent: parent(traceparent.trim_ascii())?,
            tracestate: tracestate.and_then(|members| list(members, TRACESTATE_BYTES)),
            baggage: baggage.and_then(|members| list(members, BAGGAGE_BYTES)),
        })))
    }

    /// The `traceparent` header, in version 00.
    pub fn traceparent(&self) -> &str {
        &self.0.traceparent
    }

    /// The `tracestate` header.
    pub fn tracestate(&self) -> Option<&str> {
        self.0.tracestate.as_deref()
    }

    /// The `baggage` header.
    pub fn baggage(&self) -> Option<&str> {
        self.0.baggage.as_deref()
    }

    /// The trace, as 32 hexadecimal digits.
    pub fn trace_id(&self) -> &str {
        &self.0.traceparent[3..35]
    }

    /// The caller's span, as 16 hexadecimal digits.
    pub fn parent_id(&self) -> &str {
        &self.0.traceparent[36..52]
    }
}

fn parent(header: &str) -> Option<String> {
    let (known, rest) = header.split_at_checked(TRACEPARENT_BYTES)?;
    let fields: [&str; 4] = known.split('-').collect::<Vec<_>>().try_into().ok()?;
    let [version, trace_id, parent_id, flags] = fields;
    let is_valid = fields.map(str::len) == [2, 32, 16, 2]
        && known.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-'))
        && [trace_id, parent_id].iter().all(|id| id.bytes().any(|digit| digit != b'0'))
        && version != "ff"
        && (rest.is_empty() || version != "00" && rest.starts_with('-'));
    is_valid.then(|| format!("00-{trace_id}-{parent_id}-{flags}"))
}

fn list(header: &str, most_bytes: usize) -> Option<String> {
    let mut kept = String::new();
    let members = header.split(',').map(|member| member.trim_matches([' ', '\t']));
    for member in members.filter(|member| !member.is_empty()) {
        let comma = if kept.is_empty() { "" } else { "," };
        if kept.len() + comma.len() + member.len() > most_bytes {
            break;
        }
        let is_printable = member.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t'));
        member.split_once('=').filter(|(key, _)| is_printable && !key.is_empty())?;
        kept.extend([comma, member]);
    }
    (!kept.is_empty()).then_some(kept)
}

/// Baggage may be about a person, so it stays out of logs.
impl fmt::Debug for TraceContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TraceContext").field(&self.traceparent()).finish()
    }
}
