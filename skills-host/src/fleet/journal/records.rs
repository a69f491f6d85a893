//! A table of records, in one stream. A record's revision is its message's sequence number.
//!
//! Only a write can be conditional. So a record is deleted by writing an empty message, a *marker*,
//! in its place, and then removing that. Whoever meets a marker that was left behind removes it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use async_nats::jetstream::message::StreamMessage;
use bytes::Bytes;
use parking_lot::Mutex;
use skills_core::journal::{Record, Revision};

use super::stream::{Stream, name_of};
use crate::fleet::Fallible;

/// How long the stream's size is estimated before it is asked for again.
const ESTIMATE_LIFETIME: Duration = Duration::from_secs(1);
/// What a message is taken to cost beside its payload.
const OVERHEAD: u64 = 384;

pub(super) struct Records {
    pub(super) stream: Stream,
    usage: Mutex<Option<Usage>>,
}

#[derive(Clone, Copy)]
struct Usage {
    bytes: u64,
    max_bytes: u64,
    asked: Instant,
}

impl Records {
    pub(super) fn new(stream: Stream) -> Self {
        Self { stream, usage: Mutex::default() }
    }

    pub(super) async fn get(&self, name: &str) -> Fallible<Option<Record>> {
        self.stream.get(name).await?.as_ref().map_or(Ok(None), record)
    }

    pub(super) async fn put(
        &self,
        name: &str,
        expected: Option<Revision>,
        value: &str,
    ) -> Fallible<Option<Revision>> {
        let payload = Bytes::copy_from_slice(value.as_bytes());
        if payload.len() <= self.stream.room() {
            self.reserve(value.len() as u64 + OVERHEAD, expected.is_none()).await?;
        }
        if let Some(expected) = expected {
            return self.replace(name, expected, payload).await;
        }
        for _ in 0..8 {
            if let Some(revision) = self.stream.put(name, Some(0), payload.clone()).await? {
                return Ok(Some(revision));
            }
            match self.stream.get(name).await? {
                Some(marker) if marker.payload.is_empty() => {
                    self.stream.remove_through(&marker).await?
                }
                Some(_) => return Ok(None),
                None => {}
            }
        }
        Err("others keep changing the record".into())
    }

    pub(super) async fn delete(&self, name: &str, expected: Revision) -> Fallible<bool> {
        let Some(marker) = self.replace(name, expected, Bytes::new()).await? else {
            return Ok(false);
        };
        // The record is deleted even if its marker stays.
        let _ = self.stream.remove(marker).await;
        Ok(true)
    }

    pub(super) async fn all(&self) -> Fallible<Vec<(String, Record)>> {
        let mut all = Vec::new();
        let visit = |messages| {
            all.extend(messages);
            Ok(true)
        };
        self.stream.walk(visit).await?;
        all.sort_by_key(|message| message.sequence);
        let newest: HashMap<_, _> = all.iter().map(|message| (name_of(message), message)).collect();
        let mut records = Vec::new();
        for (name, message) in newest {
            match record(message)? {
                Some(record) => records.push((name.to_owned(), record)),
                None => self.stream.remove_through(message).await?,
            }
        }
        Ok(records)
    }

    async fn replace(
        &self,
        name: &str,
        expected: Revision,
        payload: Bytes,
    ) -> Fallible<Option<u64>> {
        // To the server, 0 means that there is no message.
        if expected == 0 { Ok(None) } else { self.stream.put(name, Some(expected), payload).await }
    }

    /// A full stream refuses changes too, and at the very limit a 2.9 server drops its oldest
    /// message. So new records stop well before that, and changes a little before.
    async fn reserve(&self, bytes: u64, is_new: bool) -> Fallible<()> {
        let limit = |usage: &Usage| {
            if is_new { capacity(usage.max_bytes) } else { usage.max_bytes / 16 * 15 }
        };
        let take = |usage: &mut Usage| {
            let fits = usage.bytes + bytes <= limit(usage);
            usage.bytes += if fits { bytes } else { 0 };
            fits
        };
        // The estimate counts no deletion, so only the server's own figure refuses a write.
        if self
            .usage
            .lock()
            .as_mut()
            .is_some_and(|it| it.asked.elapsed() < ESTIMATE_LIFETIME && take(it))
        {
            return Ok(());
        }
        let info = self.stream.info().await?;
        let (bytes, max_bytes) = (info.state.bytes, info.config.max_bytes as u64);
        if take(self.usage.lock().insert(Usage { bytes, max_bytes, asked: Instant::now() })) {
            return Ok(());
        }
        Err(format!("the stream {} is full: raise its `max_bytes`", info.config.name).into())
    }
}

/// How much of a stream new records may fill.
pub(super) fn capacity(max_bytes: u64) -> u64 {
    max_bytes / 4 * 3
}

/// `None` for a marker.
fn record(message: &StreamMessage) -> Fallible<Option<Record>> {
    let value = String::from_utf8(message.payload.to_vec())?;
    Ok((!value.is_empty()).then_some(Record { value, revision: message.sequence }))
}
