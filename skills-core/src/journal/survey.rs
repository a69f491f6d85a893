//! Tells which records of unfinished work nobody works on.

use ahash::{AHashMap, AHashSet};

use super::key_record::{KeyRecord, State};
use super::work::{Kind, Stored, Work};
use super::{Error, Journal, Table};
use crate::log::log;

/// What a record of unfinished work needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Its holder still works on it.
    Active,
    /// It waits for recovery or for an operator.
    Idle,
    /// It is a call's own record, and that of the call's pipeline says more.
    Covered,
    /// It is a keyed call's, whose process died before it had the key or after it had stored the outcome.
    Obsolete,
}

/// All unfinished work.
pub(crate) struct Survey {
    pub(crate) records: Vec<(Stored<Work>, Standing)>,
    /// The names of the records that cannot be read. Each is logged, and stays where it is.
    pub(crate) unreadable: Vec<String>,
}

impl dyn Journal + '_ {
    pub(crate) async fn survey(&self) -> Result<Survey, Error> {
        let (mut all, mut unreadable) = (Vec::new(), Vec::new());
        for (name, record) in self.unfinished().await? {
            match Stored::<Work>::read(&name, record) {
                Ok(stored) => all.push(stored),
                Err(error) => {
                    log!(error, "{error}");
                    unreadable.push(name);
                }
            }
        }
        let pipelines = all.iter().filter(|it| it.value.kind == Kind::Pipeline);
        let pipelines: AHashSet<_> = pipelines.map(|it| it.value.call_id).collect();
        let (mut surveyed, mut known) = (Vec::new(), AHashMap::new());
        for stored in all {
            let work = &stored.value;
            let standing = match &work.holder {
                _ if work.kind.is_call() && pipelines.contains(&work.call_id) => Standing::Covered,
                None => Standing::Idle,
                Some(holder)
                    if !self
                        .is_abandoned(Table::Unfinished, &stored, holder, &mut known)
                        .await? =>
                {
                    Standing::Active
                }
                Some(_) if self.is_obsolete(work).await? => Standing::Obsolete,
                Some(_) => Standing::Idle,
            };
            surveyed.push((stored, standing));
        }
        Ok(Survey { records: surveyed, unreadable })
    }

    async fn is_obsolete(&self, work: &Work) -> Result<bool, Error> {
        // After that long, the key's record may have expired.
        let is_recent = work.started.elapsed().unwrap_or_default() < Table::OUTCOME_LIFETIME;
        let Some(name) = work.key_name().filter(|_| work.kind.is_call() && is_recent) else {
            return Ok(false);
        };
        let first =
            self.read::<KeyRecord>(Table::Outcomes, name).await?.and_then(|it| it.value.first);
        Ok(!first.is_some_and(|first| {
            first.call_id == work.call_id
                && matches!(first.state, State::Running(_) | State::InDoubt)
        }))
    }
}
