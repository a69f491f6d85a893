//! What is in doubt, and what is not undone.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::survey::{Standing, Survey};
use super::work::{Kind, Undo, UndoState, Work};
use super::{Error, Journal};
use crate::{CallId, Caller, Version};

/// A call that has left something in doubt or not undone, and that no process works on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unsettled {
    /// The id to [settle](crate::Executor::settle) it by.
    pub call_id: CallId,
    /// The skill that was called, or `pipeline` for one that the program ran itself.
    pub skill: String,
    /// That skill's version.
    pub version: Version,
    /// Who called, without extensions.
    pub caller: Caller,
    /// When it was first recorded.
    pub started: SystemTime,
    /// The program that ran it.
    pub program: String,
    /// What is wrong.
    pub trouble: Trouble,
    /// The skill that is in doubt, or whose undoing is next or has failed.
    pub step: String,
    /// The same in a sentence.
    pub reason: String,
    /// The key that a write in doubt could pass on, to look for in other services.
    pub idempotency_key: Option<String>,
    /// The undo steps that have not succeeded, in the order in which they would run.
    pub undos: Vec<UndoStep>,
    /// One of those has failed or is in doubt, whatever the `trouble`.
    pub has_failed_undo: bool,
}

/// One reading of what is unsettled.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// Oldest first.
    pub calls: Vec<Unsettled>,
    /// The names of the records that cannot be read. Each may be of a call that `calls` lacks.
    pub unreadable: Vec<String>,
}

/// Why a call is [`Unsettled`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    /// A write or an undo step began, and nobody saw it end.
    InDoubt,
    /// An undo step has failed, or cannot run.
    NotUndone,
    /// Its process has died, and the next server will undo it.
    AwaitsRecovery,
}

/// An undo step that has not succeeded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UndoStep {
    /// As `name@major`.
    pub skill: String,
    /// JSON text, or `None` if it holds a secret and so was not stored.
    pub input: Option<String>,
}

/// An operator's decision about an [`Unsettled`] call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Settlement {
    /// Leaves all as it is. The call's key goes on answering `IN_DOUBT`.
    Keep,
    /// Runs the undo steps that have not succeeded, and frees the call's key. A write that is in
    /// doubt gave no output to undo it with, so it is taken to have had no effect.
    Undo,
    /// As `Undo`, for a caller whose extensions were not stored. It must have the same id.
    UndoAs(Caller),
}

impl dyn Journal {
    /// The calls that are in doubt or not undone, oldest first. It leaves out a record that cannot
    /// be read, which `listing` tells of.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn unsettled(&self) -> Result<Vec<Unsettled>, Error> {
        Ok(self.listing().await?.calls)
    }

    /// The unsettled calls, and the records that cannot be read.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn listing(&self) -> Result<Listing, Error> {
        let Survey { records, unreadable } = self.survey().await?;
        let idle = records.into_iter().filter(|(_, it)| *it == Standing::Idle);
        let mut calls = Vec::from_iter(idle.filter_map(|(work, _)| work.value.describe()));
        calls.sort_by_key(|it| it.started);
        Ok(Listing { calls, unreadable })
    }
}

impl Work {
    /// `None` if nothing is left to do.
    pub(crate) fn describe(&self) -> Option<Unsettled> {
        let (trouble, step, reason, idempotency_key) = match &self.running {
            Some(_) if self.kind == Kind::PipelineCall => {
                let reason = "it has no step to undo, and no server has freed its key yet";
                (Trouble::AwaitsRecovery, &*self.skill, reason.to_owned(), None)
            }
            Some(running) => {
                let reason = format!("`{}` began, and nobody saw it end", running.skill);
                (Trouble::InDoubt, &*running.skill, reason, running.key.clone())
            }
            None => {
                let is_in_doubt = |undo: &&Undo| undo.state == UndoState::InDoubt;
                let undo = self.undos.iter().rfind(is_in_doubt).or(self.undos.last())?;
                let (trouble, reason) = self.trouble_with(undo);
                (trouble, undo.name(), reason, is_in_doubt(&undo).then(|| undo.key.clone()))
            }
        };
        let undo = |undo: &Undo| UndoStep { skill: undo.skill.clone(), input: undo.input.clone() };
        Some(Unsettled {
            call_id: self.call_id,
            skill: self.skill.clone(),
            version: self.version.clone(),
            caller: self.caller.clone().into(),
            started: self.started,
            program: self.program.clone(),
            trouble,
            step: step.to_owned(),
            reason,
            idempotency_key,
            undos: self.undos.iter().rev().map(undo).collect(),
            has_failed_undo: self.undos.iter().any(|undo| undo.state != UndoState::Pending),
        })
    }

    fn trouble_with(&self, undo: &Undo) -> (Trouble, String) {
        let name = undo.name();
        let reason = match (&undo.state, &self.missing_skill) {
            (UndoState::InDoubt, _) => {
                let reason = format!("the undo step `{name}` began, and nobody saw it end");
                return (Trouble::InDoubt, reason);
            }
            (UndoState::Failed(code), _) => format!("the undo step `{name}` failed with {code}"),
            _ if self.had_context => {
                "its caller had extensions or headers, which are not stored".to_owned()
            }
            _ if self.needs_operator() => {
                "the input of an undo step holds a secret or is too large, and is not stored"
                    .to_owned()
            }
            (_, Some(skill)) => format!("no server so far has had the undo skill `{skill}`"),
            (_, None) => {
                let reason = "its process has stopped, and no server has undone it yet";
                return (Trouble::AwaitsRecovery, reason.to_owned());
            }
        };
        (Trouble::NotUndone, reason)
    }
}

impl Undo {
    /// The skill's name, without its major.
    pub(crate) fn name(&self) -> &str {
        self.skill.split_once('@').map_or(&self.skill, |(name, _)| name)
    }
}
