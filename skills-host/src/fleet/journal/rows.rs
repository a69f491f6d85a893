//! The rows, as one message for each batch: the time of its newest row (8 bytes), the length of its
//! labels (4), its labels and its entries.
//!
//! A process adds rows to its last batch while that is small, by writing the same subject again.
//! So a search has few messages to fetch, and a write that is tried twice doubles no row.

use std::collections::HashMap;

use async_nats::jetstream::message::StreamMessage;
use parking_lot::Mutex;
use skills_core::journal::{Filter, Row};
use tokio::sync::Notify;

use super::stream::Stream;
use crate::fleet::Fallible;
use crate::row_batch::{Batch, Damaged, Queue, Search};

pub(super) struct Rows {
    pub(super) stream: Stream,
    pub(super) queue: Mutex<Queue>,
    /// Notified when a row enters the empty queue.
    pub(super) waiting: Notify,
    last: tokio::sync::Mutex<Last>,
}

#[derive(Default)]
struct Last {
    batch: Batch,
    number: u64,
    is_unwritten: bool,
}

impl Rows {
    pub(super) fn new(stream: Stream) -> Self {
        let queue = Mutex::new(Queue::with_batches_of(stream.room() / 2));
        Self { stream, queue, waiting: Notify::new(), last: Default::default() }
    }

    pub(super) fn append(&self, row: &Row<'_>) {
        if self.queue.lock().push(row) {
            self.waiting.notify_one();
        }
    }

    pub(super) async fn flush(&self, process: &str) -> Fallible<()> {
        let mut last = self.last.lock().await;
        self.write(&mut last, process).await?;
        let batches = self.queue.lock().close_batch();
        for _ in 0..batches {
            let Some(batch) = self.queue.lock().pop(self.stream.room() - 12) else { break };
            match last.batch.merged_with(&batch).filter(|all| all.size() < self.stream.room() / 2) {
                Some(merged) => last.batch = merged,
                None => (last.batch, last.number) = (batch, last.number + 1),
            }
            last.is_unwritten = true;
            self.write(&mut last, process).await?;
        }
        Ok(())
    }

    async fn write(&self, last: &mut Last, process: &str) -> Fallible<()> {
        if last.is_unwritten {
            let Batch { newest, labels, entries } = &last.batch;
            let length = (labels.len() as u32).to_le_bytes();
            let payload = [&newest.to_le_bytes()[..], &length, labels, entries].concat();
            self.stream.put(&format!("{process}-{}", last.number), None, payload.into()).await?;
            last.is_unwritten = false;
        }
        Ok(())
    }

    pub(super) async fn find(&self, filter: &Filter) -> Fallible<Vec<Row<'static>>> {
        let (mut search, mut bytes_seen) = (Search::new(filter), HashMap::new());
        let visit = |messages: Vec<StreamMessage>| {
            let mut goes_on = false;
            for message in messages {
                let (newest, rest) = message.payload.split_first_chunk().ok_or(Damaged)?;
                let (length, rest) = rest.split_first_chunk().ok_or(Damaged)?;
                let (labels, entries) =
                    rest.split_at_checked(u32::from_le_bytes(*length) as usize).ok_or(Damaged)?;
                if search.reaches(u64::from_le_bytes(*newest)) {
                    goes_on = true;
                    // A batch that has grown during the search comes a second time.
                    let seen = bytes_seen.entry(message.subject.to_string()).or_insert(0);
                    search.add(labels, entries.get(*seen..).unwrap_or_default())?;
                    *seen = entries.len().max(*seen);
                }
            }
            Ok(goes_on)
        };
        self.stream.walk(visit).await?;
        Ok(search.finish())
    }
}
