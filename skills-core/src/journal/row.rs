//! What the journal says of one write, and how such rows are chosen.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::{CallId, Version};

/// How one write ended. It holds no payload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row<'a> {
    /// When the write ended. Stores keep it, and the latency, to the microsecond.
    pub time: SystemTime,
    /// The id in the reply.
    pub call_id: CallId,
    /// The call that this one is a step of, is nested in, undoes or repeats.
    pub parent: Option<CallId>,
    /// The caller's id, or `None` for the owner.
    pub caller: Option<Cow<'a, str>>,
    /// The skill's name.
    pub skill: Cow<'a, str>,
    /// The skill's version.
    pub version: Cow<'a, Version>,
    /// `ok` or the error's code, and for a recovery or a settlement `undone`, `not_undone` or `kept`.
    pub outcome: Cow<'a, str>,
    /// How long the write took.
    pub latency: Duration,
    /// What the row tells of.
    pub event: Event,
}

/// Why a row was written. Stores may keep the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A call was answered.
    Call = 0,
    /// A call was answered with the outcome of an earlier one, and nothing ran.
    Replay = 1,
    /// A write ended, or used up its grace, after its caller was answered.
    Late = 2,
    /// An undo step was answered.
    Undo = 3,
    /// A fleet's worker answered an attempt, for a caller who writes the call's own row.
    Attempt = 4,
    /// What a dead process had left was undone, or was found to need an operator.
    Recovery = 5,
    /// An operator settled the call.
    Settlement = 6,
}

impl Event {
    /// Every event, at the index of its number.
    pub const ALL: [Self; 7] = [
        Self::Call,
        Self::Replay,
        Self::Late,
        Self::Undo,
        Self::Attempt,
        Self::Recovery,
        Self::Settlement,
    ];
}

impl Row<'_> {
    /// A copy that borrows nothing.
    pub fn to_static(&self) -> Row<'static> {
        let text = |text: &Cow<'_, str>| Cow::Owned(String::from(&**text));
        Row {
            caller: self.caller.as_ref().map(text),
            skill: text(&self.skill),
            version: Cow::Owned(Version::clone(&self.version)),
            outcome: text(&self.outcome),
            ..*self
        }
    }

    /// As [`to_static`](Self::to_static), in the buffers of `old`, so that a write allocates nothing.
    pub(super) fn copy_over(&self, old: Row<'static>) -> Row<'static> {
        let text = |new: &str, old: Cow<'static, str>| {
            let mut buffer = old.into_owned();
            new.clone_into(&mut buffer);
            Cow::Owned(buffer)
        };
        Row {
            caller: self.caller.as_ref().map(|new| text(new, old.caller.unwrap_or_default())),
            skill: text(&self.skill, old.skill),
            version: Cow::Owned(Version::clone(&self.version)),
            outcome: text(&self.outcome, old.outcome),
            ..*self
        }
    }

    /// The caller's id, which is `owner` for the owner.
    pub fn caller_id(&self) -> &str {
        self.caller.as_deref().unwrap_or("owner")
    }
}

/// Chooses rows. The default takes the newest 100.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Filter {
    /// Only this call, and those whose parent it is.
    pub call_id: Option<CallId>,
    /// Only the skill of this name.
    pub skill: Option<String>,
    /// Only the caller with this [id](Row::caller_id).
    pub caller: Option<String>,
    /// At most this many.
    pub limit: usize,
}

impl Default for Filter {
    fn default() -> Self {
        Self { call_id: None, skill: None, caller: None, limit: 100 }
    }
}

impl Filter {
    /// Whether the row meets every condition.
    pub fn takes(&self, row: &Row<'_>) -> bool {
        self.call_id.is_none_or(|id| row.call_id == id || row.parent == Some(id))
            && self.skill.as_ref().is_none_or(|skill| row.skill == *skill)
            && self.caller.as_ref().is_none_or(|caller| row.caller_id() == caller)
    }
}
