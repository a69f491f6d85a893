use std::sync::Arc;
use std::time::SystemTime;

use skills_core::policy::RateLimit;
use skills_core::{Caller, Contract};

use crate::selection::is_named;

/// What one client may do. What it may not call, it does not see.
///
/// ```
/// use skills_core::{Caller, Contract};
/// use skills_host::mcp::Grant;
///
/// let grant = Grant::new(Caller::new("billing").with_scopes(["ledger:read"]))
///     .read_only()
///     .rate("60/min".parse()?);
/// assert!(!grant.allows(&Contract::new("ledger_post_entry", "Posts an entry.")));
/// # Ok::<(), String>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Grant {
    pub(super) caller: Caller,
    pub(super) skills: Option<Arc<[String]>>,
    is_read_only: bool,
    pub(super) rate: Option<RateLimit>,
    is_operator: bool,
    pub(super) expiry: Option<SystemTime>,
    /// The token is an authorization server's, which the client can ask for more scopes.
    pub(super) is_oauth: bool,
}

impl Grant {
    /// Every skill whose scopes the caller holds.
    pub fn new(caller: Caller) -> Self {
        let (skills, is_read_only, rate, is_operator, expiry, is_oauth) = Default::default();
        Self { caller, skills, is_read_only, rate, is_operator, expiry, is_oauth }
    }

    /// Only these skills, each as `name@major` or, for all its majors, as `name`.
    pub fn only(mut self, skills: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.skills = Some(skills.into_iter().map(Into::into).collect());
        self
    }

    /// Only skills that are `read_only`.
    pub fn read_only(mut self) -> Self {
        self.is_read_only = true;
        self
    }

    /// No more calls than this, from all clients with the caller's id together.
    pub fn rate(mut self, rate: RateLimit) -> Self {
        self.rate = Some(rate);
        self
    }

    /// Ends the client's subscriptions at this time, when its token expires.
    pub fn until(mut self, expiry: SystemTime) -> Self {
        self.expiry = Some(expiry);
        self
    }

    /// Lets the client see, in the reports, who else calls the skills.
    pub fn operator(mut self) -> Self {
        self.is_operator = true;
        self
    }

    /// Who the client is, to the skills that it calls.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Whether the client may see who else calls the skills.
    pub fn is_operator(&self) -> bool {
        self.is_operator
    }

    /// Whether the client may see and call this skill.
    pub fn allows(&self, contract: &Contract) -> bool {
        self.allows_but_for_scopes(contract) && self.caller.may_call(contract).is_ok()
    }

    /// Whether only scopes keep a skill from the client.
    pub(super) fn is_for_all_skills(&self) -> bool {
        self.skills.is_none() && !self.is_read_only
    }

    pub(super) fn allows_but_for_scopes(&self, contract: &Contract) -> bool {
        let names_it = |name: &String| is_named(contract, name);
        (contract.read_only || !self.is_read_only)
            && self.skills.as_ref().is_none_or(|skills| skills.iter().any(names_it))
    }

    /// Whether this is the same caller's grant, and allows all that `other` does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let has_skills = |own: &Arc<[String]>| {
            other.skills.as_ref().is_some_and(|skills| skills.iter().all(|it| own.contains(it)))
        };
        self.caller.id() == other.caller.id()
            && self.caller.is_owner() >= other.caller.is_owner()
            && other.caller.scopes().iter().all(|scope| self.caller.has_scope(scope))
            && self.skills.as_ref().is_none_or(has_skills)
            && self.is_read_only <= other.is_read_only
    }

    /// The grant of a loopback client without a token. Any local user can connect: it has no scope.
    pub(super) fn local() -> Self {
        Self::new(Caller::new("local")).operator()
    }
}
