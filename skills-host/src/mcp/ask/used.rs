//! Remembers which confirmations have been answered, so that none counts twice.

use std::collections::HashMap;
use std::time::SystemTime;

use parking_lot::Mutex;
use rmcp::ErrorData;
use skills_core::extend::log::log;
use skills_core::extend::records;
use skills_core::journal::{Error, Table};
use skills_core::{Caller, Executor, Question};

use crate::admission::capacity::{Capacity, Permit};

/// How many answers that the journal has not taken are remembered, for all callers together.
const MOST_UNRECORDED: usize = 4096;

/// What an answer to a confirmation turns out to be.
#[derive(Debug, PartialEq)]
pub(super) enum Use {
    Recorded,
    /// It is the first that this process knows of, and only this process will know of it.
    Unrecorded,
    Repeated,
}

pub(super) struct Used {
    places: Capacity,
    /// By the id of a state, a time by which that has expired.
    unrecorded: Mutex<HashMap<String, (SystemTime, Permit)>>,
}

impl Used {
    pub(super) fn new() -> Self {
        Self { places: Capacity::new(MOST_UNRECORDED), unrecorded: Mutex::default() }
    }

    /// Notes that a confirmation has been answered. An answer that can be noted nowhere is refused.
    pub(super) async fn add(
        &self,
        executor: &Executor,
        caller: &Caller,
        id: &str,
    ) -> Result<Use, ErrorData> {
        match record(executor, caller, id).await {
            Ok(true) if !self.unrecorded.lock().contains_key(id) => Ok(Use::Recorded),
            Ok(_) => Ok(Use::Repeated),
            Err(error) => {
                log!(warn, %error, "the answer to a confirmation cannot be recorded");
                self.remember(caller, id, SystemTime::now()).ok_or_else(|| {
                    let message = "the answer cannot be recorded, so it does not count, and this \
                                   request ran nothing: try again";
                    ErrorData::internal_error(message, None)
                })
            }
        }
    }

    /// `None` if the caller's share is full.
    fn remember(&self, caller: &Caller, id: &str, now: SystemTime) -> Option<Use> {
        let mut unrecorded = self.unrecorded.lock();
        if unrecorded.contains_key(id) {
            return Some(Use::Repeated);
        }
        unrecorded.retain(|_, (expiry, _)| now < *expiry);
        let place = self.places.share(caller.id()).try_take(1)?;
        unrecorded.insert(id.to_owned(), (now + Question::LONGEST_WAIT, place));
        Some(Use::Unrecorded)
    }
}

/// False if the journal has the record already.
async fn record(executor: &Executor, caller: &Caller, id: &str) -> Result<bool, Error> {
    let (journal, name) = (executor.journal(), format!("confirmed-{id}"));
    if !records::has_room(executor, caller) {
        let is_used = journal.get(Table::Outcomes, &name).await?.is_some();
        return if is_used { Ok(false) } else { Err(Error::new("the caller's share is full")) };
    }
    records::count_stored(executor, caller, 0);
    Ok(journal.put(Table::Outcomes, &name, None, "{}").await?.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_has_a_share_of_the_unrecorded_answers_until_they_expire() {
        let (used, now) = (Used::new(), SystemTime::now());
        let (ann, bob) = (&Caller::new("ann"), &Caller::new("bob"));
        assert!((0..MOST_UNRECORDED).any(|id| used.remember(ann, &id.to_string(), now).is_none()));
        assert_eq!(used.remember(ann, "0", now), Some(Use::Repeated));
        assert_eq!(used.remember(bob, "b", now), Some(Use::Unrecorded));
        assert_eq!(used.remember(ann, "a", now + Question::LONGEST_WAIT), Some(Use::Unrecorded));
    }
}
