//! The record of one run of a pipeline, which is written before and after each step.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::TryFutureExt;
use parking_lot::Mutex;

use super::{has_room, keys, patiently};
use crate::define::{Cancel, Key, Role, WriteResult};
use crate::executor::{CallOptions, Input, dispatch};
use crate::journal::key_record;
use crate::journal::work::{ActiveHolder, Kind, Running, Stored, Undo, UndoState, Work};
use crate::journal::{Error, Revision, Table};
use crate::log::log;
use crate::redact::Secrets;
use crate::registry::Target;
use crate::{CallError, CallId, Context, Executor, Reply, codes};

const SMALL_RECORD: usize = 16 << 10;

pub(crate) struct RunRecord {
    executor: Executor,
    name: String,
    holder: ActiveHolder,
    pub(in crate::executor) work: Mutex<Work>,
    last_step: Mutex<LastStep>,
    /// Locked for the whole of each write.
    storage: tokio::sync::Mutex<Storage>,
    /// The store has refused the whole record, so it is now written in at most [`SMALL_RECORD`] bytes.
    is_kept_small: AtomicBool,
}

#[derive(Default)]
struct LastStep {
    key_name: Option<String>,
    /// Those of the pipeline's call, and of the inputs of all steps so far.
    secrets: Option<Arc<Secrets>>,
}

#[derive(Clone, Copy)]
enum Storage {
    Unwritten,
    /// The store failed before the first write, so the run goes on without a record.
    Skipped,
    /// With whether the stored record names a running write.
    At(Revision, bool),
    /// Another process has taken the run, or the store has failed for too long.
    Stopped,
}

impl RunRecord {
    /// `is_registered` says that the pipeline is the whole of the calling skill.
    pub(in crate::executor) fn new(options: &CallOptions<'_>, is_registered: bool) -> Arc<Self> {
        let (executor, id) = (options.executor, CallId::next());
        let contract = options.parent.and_then(Context::own_contract);
        let kind = if is_registered { Kind::Pipeline } else { Kind::Steps };
        let call_id = options.parent.map_or(id, Context::call_id);
        let mut work = Work::new(&**executor.journal(), kind, call_id, contract, options.caller());
        work.had_context |= !options.request().headers.is_empty();
        let record = Self::of(executor, format!("run-{id}"), work, Storage::Unwritten);
        record.last_step.lock().secrets = options.outer_secrets().cloned();
        record
    }

    /// Takes over a run that nobody works on. `None` if another process is quicker.
    pub(super) async fn take_over(
        executor: &Executor,
        Stored { name, revision, value }: Stored<Work>,
    ) -> Result<Option<Arc<Self>>, Error> {
        let record = Self::of(executor, name, value, Storage::Unwritten);
        let Some(revision) = record.put(Some(revision), false).await? else { return Ok(None) };
        *record.storage.lock().await = Storage::At(revision, false);
        Ok(Some(record))
    }

    fn of(executor: &Executor, name: String, mut work: Work, storage: Storage) -> Arc<Self> {
        let holder = ActiveHolder::new(&**executor.journal());
        work.holder = Some(holder.0.clone());
        let (work, storage, last_step) = (work.into(), storage.into(), Mutex::default());
        let (executor, is_kept_small) = (executor.clone(), false.into());
        Arc::new(Self { executor, name, holder, work, last_step, storage, is_kept_small })
    }

    /// Records that a step begins, and calls it.
    pub(in crate::executor) async fn call_step(
        &self,
        target: Target<'_>,
        input: Input<'_>,
        options: &CallOptions<'_>,
        cancel: Cancel<'_>,
    ) -> Reply {
        let (running, key) = self.prepare_step(target, input.unwrap_or_default(), options).await;
        self.work.lock().running = running;
        if let Err(error) = self.save().await {
            return error.into();
        }
        let options = CallOptions { role: Some(Box::new(Role::Step(key))), ..options.clone() };
        dispatch(target, input, &options, cancel).await
    }

    /// What to record of a step that is a write, and its key.
    async fn prepare_step(
        &self,
        target: Target<'_>,
        input: &[u8],
        options: &CallOptions<'_>,
    ) -> (Option<Running>, Option<Key>) {
        let executor = self.executor.current().with_disabled();
        let registry = [executor.registry(), self.executor.registry()]
            .into_iter()
            .find_map(|registry| Some((registry, registry.position(target)?)));
        let Some((registry, index)) = registry else { return (None, None) };
        let contract = registry.contract(index);
        if let Ok(validators) = registry.entries[index].validators(contract) {
            let mut last = self.last_step.lock();
            let secrets = Secrets::of_call(
                input,
                &validators.input,
                executor.limits(),
                last.secrets.as_ref(),
            );
            *last = LastStep { key_name: None, secrets };
        }
        if contract.read_only {
            return (None, None);
        }
        let skill = contract.name.clone();
        let Some(parent) = options.parent else {
            return (Some(Running { skill, key: None, key_name: None }), None);
        };
        let mut key = parent.state().derive_key(&skill, input);
        // The renewal of a key takes room in the store, which this caller has used up.
        if !key.is_stored && !has_room(&executor, options.caller()) {
            key.text = CallId::next().to_string();
            return (
                Some(Running { skill, key: Some(key.text.clone()), key_name: None }),
                Some(key),
            );
        }
        let name = keys::record_name(&executor, options.caller(), &skill, &key.text);
        let undone = match *self.storage.lock().await {
            Storage::Skipped | Storage::Stopped => 0,
            _ => key_record::times_undone(&**executor.journal(), &name).await.unwrap_or(0),
        };
        let undone = if key.is_stored { undone } else { executor.0.renewals.merge(&name, undone) };
        let renewed = keys::renewed(&key.text, undone);
        // The claim of a stored key renews it by itself.
        if !key.is_stored {
            key.text.clone_from(&renewed);
        }
        self.last_step.lock().key_name = Some(name.clone());
        (Some(Running { skill, key: Some(renewed), key_name: Some(name) }), Some(key))
    }

    /// Adds an undo step for the last step. It is stored with the next write.
    pub(in crate::executor) fn push(&self, skill: String, input: WriteResult) {
        let (registry, last) = (self.executor.registry(), self.last_step.lock());
        let takes_secrets = registry.position(Target::Named(&skill)).is_some_and(|index| {
            let validators = registry.entries[index].validators(registry.contract(index));
            validators.is_ok_and(|it| it.input.schema_with_secrets().is_some())
        });
        let has_secret =
            |text: &&str| takes_secrets || last.secrets.iter().any(|it| it.occur_in(text));
        let text = input.as_deref().ok().and_then(|input| str::from_utf8(input).ok());
        let stored = text.filter(|text| !has_secret(text)).map(str::to_owned);
        self.work.lock().undos.push(Undo {
            skill,
            unstored: stored.is_none().then_some(input),
            input: stored,
            key: CallId::next().to_string(),
            frees: last.key_name.clone(),
            state: UndoState::Pending,
        });
    }

    /// Notes that the step's end was seen. `saves` is false where the run's end is written next.
    pub(in crate::executor) async fn end_step(&self, saves: bool) -> Result<(), CallError> {
        self.work.lock().running = None;
        if saves { self.save().await } else { Ok(()) }
    }

    /// Records that an undo step begins, and renews the key of the step that it takes back. That
    /// comes first, or a crash in between would leave a step to be replayed that has been undone.
    pub(in crate::executor) async fn begin_undo(&self, place: usize) -> Result<(), CallError> {
        let (name, caller) = {
            let work = self.work.lock();
            (work.undos[place].frees.clone(), work.caller.clone().into())
        };
        if let Some(name) = name {
            // Only the run's holder may touch the key, which may since have gone to a new try.
            self.save().await?;
            let (store, mut storage) = (&**self.executor.journal(), self.storage.lock().await);
            let renew = || key_record::renew(store, &name);
            let is_skipped = matches!(*storage, Storage::Skipped);
            // If the renewal fails, a stored run stops, or the next try would replay the undone result.
            // It goes on if the key surely has no record, as in a full table: memory keeps the count.
            if let Err(cause) = if is_skipped { renew().await } else { patiently(renew).await }
                && !is_skipped
                && !matches!(store.get(Table::Outcomes, &name).await, Ok(None))
            {
                return Err(self.stop(&mut storage, &cause));
            }
            self.executor.0.renewals.add(&name);
            self.executor.0.journal_shares.count(&caller, name.len());
        }
        self.work.lock().undos[place].state = UndoState::Running;
        self.save().await
    }

    /// Writes the record, which also proves that this process still holds it.
    pub(in crate::executor) async fn save(&self) -> Result<(), CallError> {
        self.write(false).await
    }

    /// Deletes the record, or leaves it to an operator if something is in doubt or not undone.
    pub(in crate::executor) async fn close(self: &Arc<Self>) -> Result<(), CallError> {
        let record = Arc::clone(self);
        match self.executor.spawn_to_end(async move { record.write(true).await }) {
            Some(closing) => closing.await.unwrap_or_else(|_| Err(stopped())),
            None => Err(stopped()),
        }
    }

    async fn write(&self, is_last: bool) -> Result<(), CallError> {
        let mut storage = self.storage.lock().await;
        let (call_id, is_done, is_running) = {
            let work = self.work.lock();
            (work.call_id, work.is_done(), work.running.is_some())
        };
        match *storage {
            Storage::Stopped => return Err(stopped()),
            Storage::Unwritten if is_done => {}
            Storage::Skipped if !is_last => {}
            Storage::Skipped if is_done => {
                // The write that failed may have been made all the same.
                let (store, name) = (Arc::clone(self.executor.journal()), self.name.clone());
                self.executor.spawn_to_end(async move { store.remove(&name).await });
            }
            Storage::Unwritten | Storage::Skipped => {
                *storage = match self.replace(None, is_last).await {
                    Ok(written) => {
                        written.map_or(Storage::Skipped, |it| Storage::At(it, is_running))
                    }
                    Err(cause) => {
                        log!(warn, %call_id, %cause, "a pipeline runs without a record, so a crash would not undo it");
                        Storage::Skipped
                    }
                };
            }
            // Neither a step nor an undo step may run past a stale record, since recovery acts on it.
            Storage::At(revision, was_running) => {
                let has_failed = AtomicBool::new(false);
                let replace = || {
                    self.replace(Some(revision), is_last)
                        .inspect_err(|_| has_failed.store(true, Relaxed))
                };
                let mut replaced = patiently(replace).await;
                // A store that is nearly full may still take the record without its large inputs.
                if replaced.is_err() && !self.is_kept_small.swap(true, Relaxed) {
                    replaced = replace().await;
                }
                let cause = match replaced {
                    Ok(Some(revision)) => {
                        *storage = Storage::At(revision, is_running);
                        return Ok(());
                    }
                    // Recovery leaves a running write's record alone, so a deletion of ours that
                    // seemed to fail was made.
                    Ok(None)
                        if is_last
                            && is_done
                            && was_running
                            && has_failed.load(Relaxed)
                            && self.is_gone().await =>
                    {
                        return Ok(());
                    }
                    Ok(None) => Error::new("another process has taken it over"),
                    Err(cause) => cause,
                };
                return Err(self.stop(&mut storage, &cause));
            }
        }
        Ok(())
    }

    async fn is_gone(&self) -> bool {
        matches!(self.executor.journal().get(Table::Unfinished, &self.name).await, Ok(None))
    }

    fn stop(&self, storage: &mut Storage, cause: &Error) -> CallError {
        let call_id = self.work.lock().call_id;
        log!(error, %call_id, %cause, "a pipeline stops, and is left to recovery");
        *storage = Storage::Stopped;
        stopped()
    }

    /// `None` if this process no longer holds the record.
    async fn replace(
        &self,
        expected: Option<Revision>,
        is_last: bool,
    ) -> Result<Option<Revision>, Error> {
        if let Some(revision) = self.put(expected, is_last).await? {
            return Ok(Some(revision));
        }
        // An earlier write of ours may have been made without our hearing of it.
        match self.executor.journal().read::<Work>(Table::Unfinished, &self.name).await? {
            Some(stored) if stored.value.holder.as_ref() == Some(&self.holder.0) => {
                self.put(Some(stored.revision), is_last).await
            }
            _ => Ok(None),
        }
    }

    async fn put(
        &self,
        expected: Option<Revision>,
        is_last: bool,
    ) -> Result<Option<Revision>, Error> {
        let (store, mut work) = (self.executor.journal(), self.work.lock().clone());
        work.holder.take_if(|_| is_last);
        let small = self.is_kept_small.load(Relaxed).then_some(SMALL_RECORD);
        if let Some(bytes) = small.into_iter().chain(store.largest_value()).min() {
            work.shrink_to(bytes);
        }
        match expected {
            Some(revision) if is_last && work.is_done() => {
                Ok(store.delete(Table::Unfinished, &self.name, revision).await?.then_some(revision))
            }
            _ => store.write(Table::Unfinished, &self.name, expected, &work).await,
        }
    }
}

fn stopped() -> CallError {
    let message = "the pipeline could not go on with its record in the journal, and has stopped: \
                   its steps are left to recovery";
    let mut error = CallError::new(codes::IN_DOUBT, message);
    error.0.may_have_run = true;
    error
}
