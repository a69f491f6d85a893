use std::sync::Arc;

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
}

impl Grant {
    /// Every skill whose scopes the caller holds.
    pub fn new(caller: Caller) -> Self {
        Self { caller, skills: None, is_read_only: false, rate: None, is_operator: false }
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

    /// Lets the client see, in the reports, who else calls the skills.
    pub fn operator(mut self) -> Self {
        self.is_operator = true;
        self
    }

    /// Whether the client may see who else calls the skills.
    pub fn is_operator(&self) -> bool {
        self.is_operator
    }

    /// Whether the client may see and call this skill.
    pub fn allows(&self, contract: &Contract) -> bool {
        let names_it = |name: &String| is_named(contract, name);
        (contract.read_only || !self.is_read_only)
            && self.skills.as_ref().is_none_or(|skills| skills.iter().any(names_it))
            && self.caller.may_call(contract).is_ok()
    }

    /// The grant of a loopback client without a token. Any local user can connect: it has no scope.
    pub(super) fn local() -> Self {
        Self::new(Caller::new("local")).operator()
    }
}
