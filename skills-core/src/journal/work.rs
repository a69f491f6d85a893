//! The records of [`Table::Unfinished`], and the holders that change records.

use std::collections::BTreeSet;
use std::time::SystemTime;

use ahash::AHashMap;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Error, Journal, Record, Revision, Table};
use crate::define::WriteResult;
use crate::define::caller::PlainCaller;
use crate::{CallId, Caller, Contract, Version};

/// A keyed write or a pipeline that is under way, or any write that waits for an operator.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Work {
    pub(crate) call_id: CallId,
    pub(crate) skill: String,
    pub(crate) version: Version,
    pub(crate) kind: Kind,
    pub(crate) caller: PlainCaller,
    /// The caller had extensions, or its request had headers. Neither is stored.
    pub(crate) had_context: bool,
    pub(crate) started: SystemTime,
    pub(crate) program: String,
    /// A keyed hash of the program's options.
    pub(crate) options: String,
    /// `None` once only an operator can finish it.
    pub(crate) holder: Option<Holder>,
    /// The write that has begun, and whose end is not recorded.
    pub(crate) running: Option<Running>,
    /// Oldest first.
    pub(crate) undos: Vec<Undo>,
    /// An undo skill that a server lacked when it came to undo this.
    pub(crate) missing_skill: Option<String>,
    /// The keys in [`Table::Outcomes`] that hold this run's error, each with the call that holds it:
    /// the failed step's, and then the pipeline's own. An operator who undoes the run frees them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) failed_keys: Vec<(String, CallId)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    /// One call, whose inside is not known.
    Call,
    /// A keyed call of a registered pipeline with undo steps. All that it does is in a record of
    /// kind `Pipeline`, and under the keys of its steps.
    PipelineCall,
    /// The steps of a registered pipeline. They are all that its call does.
    Pipeline,
    /// The steps of a pipeline that a skill or a program runs beside other work.
    Steps,
}

impl Kind {
    /// Whether the record is named after its call.
    pub(crate) fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::PipelineCall)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Running {
    pub(crate) skill: String,
    /// The idempotency key as the skill reads it.
    pub(crate) key: Option<String>,
    /// The name of that key's record in [`Table::Outcomes`].
    pub(crate) key_name: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Undo {
    /// As `name@major`.
    pub(crate) skill: String,
    /// JSON text. `None` if it holds a secret, or could not be written.
    pub(crate) input: Option<String>,
    /// The input that is not stored, which only the pipeline's own process has.
    #[serde(skip)]
    pub(crate) unstored: Option<WriteResult>,
    /// The undo step's own idempotency key.
    pub(crate) key: String,
    /// The key record of the step that it takes back.
    pub(crate) frees: Option<String>,
    pub(crate) state: UndoState,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum UndoState {
    Pending,
    Running,
    /// It began, and nobody saw it end.
    InDoubt,
    /// With this error's code.
    Failed(String),
}

/// Who may change a record: one piece of work in one process.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Holder {
    process: String,
    id: CallId,
}

/// The ids of this process's holders. Executors may share a store, so no one of them can keep this.
static ACTIVE: Mutex<BTreeSet<u128>> = Mutex::new(BTreeSet::new());

/// Makes a holder count as active until it is dropped.
pub(crate) struct ActiveHolder(pub(crate) Holder);

impl ActiveHolder {
    pub(crate) fn new(store: &dyn Journal) -> Self {
        let id = CallId::next();
        ACTIVE.lock().insert(id.into());
        Self(Holder { process: store.info().process.clone(), id })
    }
}

impl Drop for ActiveHolder {
    fn drop(&mut self) {
        ACTIVE.lock().remove(&self.0.id.into());
    }
}

/// A record's value, with the revision that it was read at.
pub(crate) struct Stored<T> {
    pub(crate) name: String,
    pub(crate) revision: Revision,
    pub(crate) value: T,
}

impl<T: DeserializeOwned> Stored<T> {
    pub(super) fn read(name: &str, Record { value, revision }: Record) -> Result<Self, Error> {
        // serde's message may quote a payload.
        let unreadable = |_| Error::new(format!("the journal's record {name} cannot be read"));
        let value = serde_json::from_str(&value).map_err(unreadable)?;
        Ok(Self { name: name.to_owned(), revision, value })
    }
}

impl Work {
    /// A record with nothing running and nothing to undo.
    pub(crate) fn new(
        store: &dyn Journal,
        kind: Kind,
        call_id: CallId,
        contract: Option<&Contract>,
        caller: &Caller,
    ) -> Self {
        Self {
            call_id,
            skill: contract.map_or("pipeline", |it| &it.name).to_owned(),
            version: contract.map_or(Version::new(0, 0, 0), |it| it.version.clone()),
            kind,
            caller: caller.into(),
            had_context: caller.has_extensions(),
            started: SystemTime::now(),
            program: store.info().program.clone(),
            options: store.options_hash(),
            holder: None,
            running: None,
            undos: Vec::new(),
            missing_skill: None,
            failed_keys: Vec::new(),
        }
    }

    /// The name of the running write's key in [`Table::Outcomes`].
    pub(crate) fn key_name(&self) -> Option<&str> {
        self.running.as_ref()?.key_name.as_deref()
    }

    pub(crate) fn is_done(&self) -> bool {
        self.running.is_none() && self.undos.is_empty()
    }

    /// How this process differs from the one that began the work, if it does.
    pub(crate) fn difference(&self, store: &dyn Journal) -> Option<String> {
        let [(program, folder), (own_program, own_folder)] = [&self.program, &store.info().program]
            .map(|it| it.split_once(" in ").unwrap_or((it, "")));
        let options = "other set-up options, which are compared as they were typed, so that a \
                       relative and an absolute path differ; they may hold secrets, so only their \
                       hash is stored";
        let has_other_options = self.options != store.options_hash();
        if program != own_program {
            Some(format!("by another program, `{}`", self.program))
        } else if self.program != store.info().program {
            let also =
                if has_other_options { format!(", and with {options}") } else { String::new() };
            Some(format!("in another working folder, `{folder}` and not `{own_folder}`{also}"))
        } else {
            has_other_options.then(|| format!("with {options}"))
        }
    }

    /// Leaves out the largest inputs of undo steps, until the record takes at most `bytes`.
    pub(crate) fn shrink_to(&mut self, bytes: usize) {
        while serde_json::to_vec(self).is_ok_and(|json| json.len() > bytes) {
            let inputs = self.undos.iter_mut().map(|undo| &mut undo.input);
            let largest = inputs.max_by_key(|input| input.as_ref().map(String::len));
            let Some(_) = largest.and_then(Option::take) else { break };
        }
    }

    /// Whether undoing it needs an operator's word, or something that is not stored.
    pub(crate) fn needs_operator(&self) -> bool {
        let lacks = |undo: &Undo| self.had_context || undo.input.is_none();
        self.running.is_some() || self.undos.iter().any(lacks)
    }
}

impl dyn Journal + '_ {
    pub(crate) fn options_hash(&self) -> String {
        self.info().keyed_hash(&[b"options", self.info().options.as_bytes()])
    }

    pub(crate) async fn read<T: DeserializeOwned>(
        &self,
        table: Table,
        name: &str,
    ) -> Result<Option<Stored<T>>, Error> {
        self.get(table, name).await?.map(|record| Stored::read(name, record)).transpose()
    }

    pub(crate) async fn write(
        &self,
        table: Table,
        name: &str,
        expected: Option<Revision>,
        value: &(impl Serialize + Sync),
    ) -> Result<Option<Revision>, Error> {
        let text = serde_json::to_string(value).map_err(Error::new)?;
        self.put(table, name, expected, &text).await
    }

    /// Deletes a record of unfinished work, whatever its revision.
    pub(crate) async fn remove(&self, name: &str) -> Result<(), Error> {
        while let Some(record) = self.get(Table::Unfinished, name).await? {
            if self.delete(Table::Unfinished, name, record.revision).await? {
                break;
            }
        }
        Ok(())
    }

    /// Whether the holder has stopped, and left the record as it was. `known` keeps which
    /// processes live, so that the store is asked once for each.
    pub(crate) async fn is_abandoned<T>(
        &self,
        table: Table,
        record: &Stored<T>,
        holder: &Holder,
        known: &mut AHashMap<String, bool>,
    ) -> Result<bool, Error> {
        let is_active = match known.get(&holder.process) {
            _ if holder.process == self.info().process => ACTIVE.lock().contains(&holder.id.into()),
            Some(&is_alive) => is_alive,
            None => {
                let is_alive = self.is_alive(&holder.process).await?;
                known.insert(holder.process.clone(), is_alive);
                is_alive
            }
        };
        // The holder may have finished, and only then stopped, since the record was read.
        let is_unchanged = |now: Record| now.revision == record.revision;
        Ok(!is_active && self.get(table, &record.name).await?.is_some_and(is_unchanged))
    }
}
