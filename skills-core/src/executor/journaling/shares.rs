//! Keeps one caller's keyed replies from filling the journal for all.

use std::collections::VecDeque;
use std::time::Duration;

use ahash::AHashMap;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::executor::Failure;
use crate::journal::Table;
use crate::{Caller, codes};

const HOUR: Duration = Duration::from_secs(3600);
/// What a record is taken to cost in a store beside its value.
const OVERHEAD: usize = 256;

/// The bytes that this process has stored for each caller, by the hour, oldest first.
#[derive(Default)]
pub(in crate::executor) struct Shares(Mutex<VecDeque<(Instant, AHashMap<u64, u64>)>>);

impl Shares {
    /// Refuses a new key of a caller who holds half of the store. The owner has no limit.
    pub(super) fn admit(&self, caller: &Caller, capacity: u64) -> Result<(), Failure> {
        let Some(key) = caller.key() else { return Ok(()) };
        let mut hours = self.0.lock();
        hours.retain(|(begun, _)| begun.elapsed() < Table::OUTCOME_LIFETIME + HOUR);
        if hours.iter().filter_map(|(_, bytes)| bytes.get(&key)).sum::<u64>() < capacity / 2 {
            return Ok(());
        }
        let message = format!(
            "this caller's keyed replies of the last day fill its share of the journal, {} MiB",
            (capacity / 2) >> 20
        );
        Err(Failure::not_now(codes::RATE_LIMIT_EXCEEDED, message, None))
    }

    pub(super) fn count(&self, caller: &Caller, bytes: usize) {
        let Some(key) = caller.key() else { return };
        let mut hours = self.0.lock();
        if hours.back().is_none_or(|(begun, _)| begun.elapsed() >= HOUR) {
            hours.push_back((Instant::now(), AHashMap::new()));
        }
        let (_, by_caller) = hours.back_mut().expect("it has the present hour");
        *by_caller.entry(key).or_default() += (bytes + OVERHEAD) as u64;
    }
}
