//! Undoes what dead processes have left, and carries out an operator's decisions.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use futures_util::{FutureExt, StreamExt, stream};

use super::run_record::RunRecord;
use crate::executor::undo::UndoCaller;
use crate::journal::key_record::{self, State};
use crate::journal::survey::Standing;
use crate::journal::work::{Kind, Stored, UndoState, Work};
use crate::journal::{Error, Event, Row, Settlement, Table, Trouble};
use crate::log::log;
use crate::registry::Target;
use crate::{CallError, CallId, Caller, Executor, codes};

/// How many runs are undone together.
const MOST_AT_ONCE: usize = 16;

impl Executor {
    /// Undoes the pipelines whose process has died, if it was of the same program, and lists those
    /// that need an operator. It gives the number that it has wholly undone. Any number of
    /// processes may call it, at any time. `serve` does so every few seconds.
    ///
    /// # Errors
    ///
    /// If the store cannot be read or written.
    pub async fn recover(&self) -> Result<usize, Error> {
        let store = &**self.journal();
        let mut all = store.survey().await?.records;
        // A gateway would take over a run while no worker is there to undo it.
        let current = self.current();
        let is_for_workers = |work: &Work| {
            let index =
                current.registry().position(Target::Pinned(&work.skill, work.version.major));
            !work.kind.is_call() && index.is_some_and(|it| current.registry().entries[it].is_remote)
        };
        all.retain(|(Stored { value: work, .. }, standing)| {
            matches!(standing, Standing::Idle | Standing::Obsolete)
                && work.holder.is_some()
                && !is_for_workers(work)
                && self.may_recover(work)
        });
        let recovering =
            Vec::from_iter(all.into_iter().map(|(work, it)| self.recover_one(work, it).boxed()));
        let ends: Vec<_> = stream::iter(recovering).buffer_unordered(MOST_AT_ONCE).collect().await;
        ends.into_iter().map(|is_undone| is_undone.map(usize::from)).sum()
    }

    /// Whether this process is like the one that began the work. The first run of another is logged.
    fn may_recover(&self, work: &Work) -> bool {
        let Some(difference) = work.difference(&**self.journal()) else { return true };
        if !work.kind.is_call() && !self.0.has_warned_of_skipped_run.swap(true, Relaxed) {
            let (call_id, skill) = (work.call_id, &*work.skill);
            let cause = format!("it was made {difference}");
            log!(warn, skill, %call_id, %cause, "a call that did not end is not recovered by this process");
        }
        false
    }

    async fn recover_one(
        &self,
        mut stored: Stored<Work>,
        standing: Standing,
    ) -> Result<bool, Error> {
        let store = &**self.journal();
        if standing == Standing::Obsolete {
            return store
                .delete(Table::Unfinished, &stored.name, stored.revision)
                .await
                .map(|_| false);
        }
        if stored.value.kind == Kind::PipelineCall {
            return self.release_call(stored.value.call_id).await.map(|()| false);
        }
        let (current, work) = (self.current(), &mut stored.value);
        let registry = current.registry();
        let find =
            |skill: &str| registry.position(Target::Named(skill)).map(|it| registry.contract(it));
        let missing = work.undos.iter().find(|undo| find(&undo.skill).is_none());
        if work.needs_operator() {
            work.holder = None;
            let running = work.undos.iter_mut().filter(|undo| undo.state == UndoState::Running);
            running.for_each(|undo| undo.state = UndoState::InDoubt);
        } else if let Some(undo) = missing {
            // It keeps its dead holder, so that a server which has the skill takes it over.
            if work.missing_skill.replace(undo.skill.clone()).is_some() {
                return Ok(false);
            }
        } else {
            for undo in work.undos.iter_mut().filter(|undo| undo.state == UndoState::Running) {
                let is_repeatable = find(&undo.skill).is_some_and(|it| it.is_repeatable());
                undo.state = if is_repeatable { UndoState::Pending } else { UndoState::InDoubt };
            }
            let caller = work.caller.clone().into();
            let left = self.take_over_and_undo(stored, caller, Event::Recovery).await?;
            return Ok(left.is_some_and(|(work, _)| work.is_done()));
        }
        if store
            .write(Table::Unfinished, &stored.name, Some(stored.revision), &stored.value)
            .await?
            .is_some()
        {
            self.report(&stored.value, Event::Recovery, None);
        }
        Ok(false)
    }

    /// Runs the pending undo steps, and gives what is left and their errors. `None` if another
    /// process is quicker.
    async fn take_over_and_undo(
        &self,
        mut stored: Stored<Work>,
        caller: Caller,
        event: Event,
    ) -> Result<Option<(Work, Vec<CallError>)>, Error> {
        stored.value.missing_skill = None;
        let executor = self.clone();
        let undoing = self.spawn_to_end(async move {
            let Some(record) = RunRecord::take_over(&executor, stored).await? else {
                return Ok(None);
            };
            let (failures, _) = UndoCaller::new(&executor, caller).undo_all(&record).await;
            let work = record.work.lock().clone();
            if work.is_done() && work.kind == Kind::Pipeline {
                for (key, holder) in work.failed_keys.iter().filter(|_| event == Event::Settlement)
                {
                    key_record::forget_error(&**executor.journal(), key, *holder).await?;
                }
                executor.release_call(work.call_id).await?;
            }
            record.close().await.map_err(|error| Error::new(error.message()))?;
            executor.report(&work, event, None);
            Ok(Some((work, failures)))
        });
        undoing.expect("it runs on a runtime").await.map_err(Error::new)?
    }

    /// Copies the name of a pipeline's key to the record of its run, in which an undo step has
    /// failed. The call's own record goes with its answer, and settling must still free the key.
    pub(in crate::executor) async fn note_call_key(&self, record: &RunRecord) {
        let call_id = record.work.lock().call_id;
        match self.journal().read::<Work>(Table::Unfinished, &call_id.to_string()).await {
            Ok(call) => {
                let name = call.and_then(|call| call.value.running?.key_name);
                record.work.lock().failed_keys.extend(name.map(|name| (name, call_id)));
            }
            Err(cause) => log!(warn, %call_id, %cause, "settling this call will not free its key"),
        }
    }

    /// Frees the key of a pipeline that has nothing left to undo. The key is not renewed, so that
    /// the next try replays each step that stands.
    async fn release_call(&self, call_id: CallId) -> Result<(), Error> {
        let (store, name) = (&**self.journal(), call_id.to_string());
        let Some(call) = store.read::<Work>(Table::Unfinished, &name).await? else { return Ok(()) };
        if let Some(key) = call.value.key_name() {
            key_record::conclude(store, key, call_id, None).await?;
        }
        store.remove(&name).await
    }

    /// Carries out an operator's decision about an [unsettled](crate::journal::Unsettled) call.
    ///
    /// # Errors
    ///
    /// If there is no such call, a process still works on it, this one cannot undo it as its own
    /// process would have, or an undo step fails. What is not undone stays listed.
    pub async fn settle(&self, call_id: CallId, settlement: Settlement) -> Result<(), Error> {
        let store = &**self.journal();
        let mut records = store.survey().await?.records;
        records.retain(|(it, standing)| {
            it.value.call_id == call_id && *standing != Standing::Obsolete
        });
        if records.is_empty() {
            return Err(Error::new(format!(
                "the call {call_id} is neither in doubt nor waiting to be undone"
            )));
        }
        if records.iter().any(|(_, standing)| *standing == Standing::Active) {
            return Err(Error::new(format!("a process still works on the call {call_id}")));
        }
        // The call's own record comes last, and its pipelines newest first.
        records.sort_by_key(|(it, _)| (it.value.kind.is_call(), Reverse(it.value.started)));
        let caller = match settlement {
            Settlement::Keep => return self.keep(records).await,
            Settlement::Undo => None,
            Settlement::UndoAs(caller) => Some(caller),
        };
        records.retain(|(_, standing)| *standing != Standing::Covered);
        records.iter().try_for_each(|(it, _)| self.check_undo(&it.value, caller.as_ref()))?;
        for (mut record, _) in records {
            if record.value.kind == Kind::PipelineCall {
                return self.release_call(call_id).await;
            }
            let work = &mut record.value;
            if let Some(key) = work.running.take().and_then(|running| running.key_name) {
                key_record::renew(store, &key).await?;
            }
            work.undos.iter_mut().for_each(|undo| undo.state = UndoState::Pending);
            let caller = caller.clone().unwrap_or_else(|| work.caller.clone().into());
            let left = self.take_over_and_undo(record, caller, Event::Settlement).await?;
            let (left, failures) = left.ok_or_else(|| changed(call_id))?;
            if let Some(unsettled) = left.describe() {
                // The record has only the codes, since a message may quote a payload.
                let mut message = format!("the call {call_id} stays listed: {}", unsettled.reason);
                message.extend(failures.iter().map(|error| format!("; {}", error.message())));
                return Err(Error::new(message));
            }
        }
        Ok(())
    }

    fn check_undo(&self, work: &Work, caller: Option<&Caller>) -> Result<(), Error> {
        const BY_HAND: &str = "call its undo steps yourself, and then settle it as kept";
        let first = Caller::from(work.caller.clone());
        let is_other = |it: &Caller| (it.id(), it.is_owner()) != (first.id(), first.is_owner());
        let problem = if work.undos.is_empty() {
            return Ok(());
        } else if let Some(difference) = work.difference(&**self.journal()) {
            format!("can be undone only as its server was run, and it was made {difference}")
        } else if caller.is_some_and(is_other) {
            "was made by another caller".to_owned()
        } else if work.had_context && caller.is_none() {
            format!("had a caller with extensions or headers, which are not stored: {BY_HAND}")
        } else if work.undos.iter().any(|undo| undo.input.is_none()) {
            format!(
                "has an undo step whose input holds a secret or is too large, and is not stored: {BY_HAND}"
            )
        } else {
            return Ok(());
        };
        Err(Error::new(format!("the call {} {problem}", work.call_id)))
    }

    async fn keep(&self, records: Vec<(Stored<Work>, Standing)>) -> Result<(), Error> {
        let store = &**self.journal();
        for (Stored { name, revision, value: work }, _) in &records {
            if let Some(key) = work.key_name() {
                key_record::conclude(store, key, work.call_id, Some(State::InDoubt)).await?;
            }
            if !store.delete(Table::Unfinished, name, *revision).await? {
                return Err(changed(work.call_id));
            }
        }
        self.report(&records[0].0.value, Event::Settlement, Some("kept"));
        Ok(())
    }

    /// Tells the log and the journal what has become of a call. Without an `outcome`, that follows
    /// from what is left of its work.
    fn report(&self, work: &Work, event: Event, outcome: Option<&str>) {
        let (caller, call_id, skill) =
            (Caller::from(work.caller.clone()), work.call_id, &*work.skill);
        let call = match event {
            Event::Settlement => "a call that is being settled",
            _ => "a call that did not end",
        };
        let outcome = match (outcome, work.describe()) {
            (Some(outcome), _) => outcome,
            (None, None) => {
                log!(warn, skill, %call_id, caller = caller.id(), "{call} is undone");
                "undone"
            }
            (None, Some(left)) => {
                let reason = left.reason;
                log!(error, skill, %call_id, caller = caller.id(), %reason, "{call} needs an operator");
                if left.trouble == Trouble::InDoubt { codes::IN_DOUBT } else { "not_undone" }
            }
        };
        self.append_row(&Row {
            time: SystemTime::now(),
            call_id,
            parent: None,
            caller: (!caller.is_owner()).then(|| caller.id().into()),
            skill: skill.into(),
            version: Cow::Borrowed(&work.version),
            outcome: outcome.into(),
            latency: work.started.elapsed().unwrap_or_default(),
            event,
        });
    }
}

fn changed(call_id: CallId) -> Error {
    Error::new(format!("another process has just changed the call {call_id}: look at it again"))
}
