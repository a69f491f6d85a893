//! What the journal holds under an idempotency key.

use serde::{Deserialize, Serialize};

use super::work::Holder;
use super::{Error, Journal, Table};
use crate::define::WireError;
use crate::redact::Secrets;
use crate::{CallError, CallId, codes};

#[derive(Serialize, Deserialize)]
pub(crate) struct KeyRecord {
    /// How often the work of this key has been undone.
    pub(crate) undone: u32,
    /// `None` if the key is free.
    pub(crate) first: Option<FirstCall>,
}

/// The call that holds a key.
#[derive(Serialize, Deserialize)]
pub(crate) struct FirstCall {
    pub(crate) call_id: CallId,
    /// The fingerprint of its input.
    pub(crate) input: String,
    /// The hash of its program's options.
    pub(crate) options: String,
    pub(crate) state: State,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Running(Holder),
    Succeeded {
        output: String,
        answered_by: Option<String>,
    },
    /// It succeeded, and for this reason its output is not stored.
    Withheld(String),
    Failed(WireError),
    InDoubt,
}

impl State {
    pub(crate) fn of_output(
        output: String,
        answered_by: Option<String>,
        secrets: Option<&Secrets>,
    ) -> Self {
        match secrets.is_some_and(|secrets| secrets.occur_in(&output)) {
            true => Self::Withheld("it repeats a secret".to_owned()),
            false => Self::Succeeded { output, answered_by },
        }
    }

    /// `None` for a refusal or a retryable error, which frees the key. Secrets must be hidden already.
    pub(crate) fn of_error(error: &CallError) -> Option<Self> {
        let is_refusal = codes::RESERVED.contains(&error.code()) && !error.0.may_have_run;
        // The next try would take a step that is not undone for its own.
        let is_final = !error.undo_failures().is_empty() || !is_refusal && !error.retryable();
        is_final.then(|| Self::Failed(error.into()))
    }
}

/// Changes a key's record, whoever holds it. `change` tells whether it has changed anything.
async fn update(
    store: &dyn Journal,
    name: &str,
    change: impl Fn(&mut KeyRecord) -> bool,
) -> Result<(), Error> {
    loop {
        let (revision, mut record) = match store.read(Table::Outcomes, name).await? {
            Some(stored) => (Some(stored.revision), stored.value),
            None => (None, KeyRecord { undone: 0, first: None }),
        };
        if !change(&mut record)
            || store.write(Table::Outcomes, name, revision, &record).await?.is_some()
        {
            return Ok(());
        }
    }
}

/// Frees a key whose work has been taken back, so that its next call runs under a renewed key.
pub(crate) async fn renew(store: &dyn Journal, name: &str) -> Result<(), Error> {
    let change = |record: &mut KeyRecord| {
        *record = KeyRecord { undone: record.undone + 1, first: None };
        true
    };
    update(store, name, change).await
}

/// Gives a key the outcome of the call `call_id`, if that call still holds it. `None` frees it.
pub(crate) async fn conclude(
    store: &dyn Journal,
    name: &str,
    call_id: CallId,
    state: Option<State>,
) -> Result<(), Error> {
    let change = |record: &mut KeyRecord| {
        let Some(first) = record.first.take_if(|first| first.call_id == call_id) else {
            return false;
        };
        record.first = state.clone().map(|state| FirstCall { state, ..first });
        true
    };
    update(store, name, change).await
}

/// Frees a key that holds the error of the call `call_id`. An output, as of a fallback, stays.
pub(crate) async fn forget_error(
    store: &dyn Journal,
    name: &str,
    call_id: CallId,
) -> Result<(), Error> {
    let is_its_error =
        |first: &mut FirstCall| first.call_id == call_id && matches!(first.state, State::Failed(_));
    update(store, name, |record| record.first.take_if(is_its_error).is_some()).await
}

/// How often the work of a key has been undone.
pub(crate) async fn times_undone(store: &dyn Journal, name: &str) -> Result<u32, Error> {
    let record = store.read::<KeyRecord>(Table::Outcomes, name).await?;
    Ok(record.map_or(0, |record| record.value.undone))
}
