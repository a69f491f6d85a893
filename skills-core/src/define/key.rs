//! Idempotency keys, and the part that a call plays in the journal.

use serde::{Deserialize, Serialize};

use super::call::{Call, Json};
use super::skill::Typed;
use crate::CallId;

/// The idempotency key of a write that is running.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    /// What the skill reads.
    pub(crate) text: String,
    /// A caller gave this key, or the one that it is derived from. The keys of nested writes are
    /// then claimed in the journal too.
    pub(crate) is_stored: bool,
}

/// What a call is to the journal, where it is more than a call by itself.
#[derive(Clone, Debug)]
pub(crate) enum Role {
    /// Its caller has given it this key.
    Keyed(String),
    /// It does the work of another call, as a fallback or an attempt on a fleet's worker does.
    Substitute(Key),
    /// It is a step of a pipeline that is recorded. The key is that of a step with a parent.
    Step(Option<Key>),
    /// It is a step of the pipeline with this id, whose record is with the parent process.
    StepInWorker(CallId),
    /// It undoes a step of the call `of`.
    Undo { of: CallId, key: Key },
    /// It is one of the tool calls in the model's response with this id.
    OfTurn(CallId),
}

/// A request for one call of one skill.
#[diagnostic::on_unimplemented(
    message = "only a call of one skill can have an idempotency key",
    note = "for a pipeline, register it with `#[pipeline]` and call it as a skill"
)]
pub trait OneCall {}

impl<I> OneCall for Json<'_, I> {}
impl<S> OneCall for Typed<S> {}

impl<R> Call<'_, R> {
    /// Runs a write only once. For 24 hours the same caller, skill and key gets the first call's
    /// outcome, and waits for it if it is still running. A key has 1 to 200 printable ASCII
    /// characters, and a `read_only` skill ignores it.
    ///
    /// ```
    /// # async fn example(executor: skills_core::Executor) {
    /// let pay = || executor.call_json("invoice_pay", r#"{"cents": 250}"#).idempotency_key("order-7");
    /// let (first, second) = (pay().await, pay().await);
    /// assert_eq!(second.replay_of(), Some(first.call_id()));
    /// # }
    /// ```
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self
    where
        R: OneCall,
    {
        self.role = Some(Box::new(Role::Keyed(key.into())));
        self
    }
}
