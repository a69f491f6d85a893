//! The `requestState` that a client brings back with its answer. It is sealed with the journal's
//! secret, to one caller, one skill and one input.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rmcp::transport::common::server_side_http::session_id;
use serde_json::{Map, Value};
use skills_core::extend::records::fingerprint;
use skills_core::{CallError, Caller, Executor, Question, codes};
use subtle::ConstantTimeEq;

use super::parked;
use crate::admission::CallPermit;

/// Stands in a parked call's state where a confirmation's has the hash of its text.
const PARKED: &str = "parked";

/// What a request brings from an earlier round.
pub(in crate::mcp) struct Continuation {
    pub(in crate::mcp) state: Option<String>,
    pub(super) responses: Map<String, Value>,
}

/// What a state is bound to.
pub(super) struct Seal<'a> {
    pub(super) executor: &'a Executor,
    pub(super) caller: &'a Caller,
    pub(super) skill: &'a str,
    pub(super) arguments: &'a [u8],
}

/// A state that has been checked.
pub(super) struct State<'a> {
    pub(super) id: &'a str,
    /// The [hash](Seal::hash_of) of the confirmation that was shown. A parked call has none.
    pub(super) shown: Option<&'a str>,
}

impl Continuation {
    #[inline]
    pub(in crate::mcp) fn new(
        state: Option<String>,
        responses: Option<impl IntoIterator<Item = (String, Value)>>,
    ) -> Option<Arc<Self>> {
        (state.is_some() || responses.is_some())
            .then(|| Arc::new(Self { state, responses: responses.into_iter().flatten().collect() }))
    }

    /// What stands for the permit of a request that continues a parked call. That call has one, and
    /// its answer must get through even if the caller has no other. Such a request starts nothing.
    #[inline]
    pub(in crate::mcp) fn without_permit(
        state: Option<&str>,
    ) -> Option<Result<CallPermit, CallError>> {
        let refusal = || CallError::new(codes::INVALID_INPUT, "there is no question to continue");
        state.is_some_and(|state| state.starts_with(PARKED)).then(|| Err(refusal()))
    }
}

impl Seal<'_> {
    /// A new state and its id, for a `confirmation` or else for a parked call.
    pub(super) fn issue(
        &self,
        confirmation: Option<&Question>,
        now: SystemTime,
    ) -> (String, String) {
        let (shown, lifetime) = match confirmation {
            Some(question) => (self.hash_of(question), Question::LONGEST_WAIT),
            None => (PARKED.to_owned(), parked::LIFETIME),
        };
        let id = session_id().to_string();
        let content = format!("{shown}.{id}.{}", seconds(now + lifetime));
        (format!("{content}.{}", self.mac(&content)), id)
    }

    /// `None` if the state has expired, or was not issued for this request by a server that shares
    /// the journal.
    pub(super) fn open<'s>(&self, state: &'s str, now: SystemTime) -> Option<State<'s>> {
        let (content, mac) = state.rsplit_once('.')?;
        bool::from(self.mac(content).as_bytes().ct_eq(mac.as_bytes())).then_some(())?;
        let [shown, id, expiry] = Vec::from_iter(content.split('.'))[..] else { return None };
        (seconds(now) < expiry.parse().ok()?)
            .then_some(State { id, shown: (shown != PARKED).then_some(shown) })
    }

    pub(super) fn hash_of(&self, question: &Question) -> String {
        self.executor.journal().info().keyed_hash(&[b"question", question.message().as_bytes()])
    }

    fn mac(&self, content: &str) -> String {
        let arguments = fingerprint(self.executor, self.arguments);
        let (caller, is_owner) = (self.caller.id().as_bytes(), [self.caller.is_owner().into()]);
        let (content, skill) = (content.as_bytes(), self.skill.as_bytes());
        self.executor.journal().info().keyed_hash(&[
            b"state",
            content,
            caller,
            &is_owner,
            skill,
            arguments.as_bytes(),
        ])
    }
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or(Duration::ZERO).as_secs()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_confirmation_expires_after_five_minutes() {
        let (executor, caller) =
            (&Executor::builder().only([""; 0]).build().unwrap(), &Caller::owner());
        let seal = Seal { executor, caller, skill: "note_delete@1", arguments: b"{}" };
        let question = r#"{"message": "Sure?", "name": "confirm", "is_deferrable": true}"#;
        let now = SystemTime::now();
        let (state, _) = seal.issue(Some(&serde_json::from_str(question).unwrap()), now);
        assert!(seal.open(&state, now + Duration::from_secs(299)).is_some());
        assert!(seal.open(&state, now + Duration::from_secs(300)).is_none());
    }
}
