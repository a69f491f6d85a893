use std::time::Duration;

use skills_contract::policy::Isolation;
use skills_contract::{RateLimit, rules};

use crate::Contract;

/// What the builder has changed for one skill. Its published contract stays as it is.
#[derive(Clone, Default)]
pub(in crate::executor) struct Adjustments {
    pub(in crate::executor) timeout: Option<Duration>,
    /// They apply beside the contract's own.
    pub(in crate::executor) rate_limits: Vec<RateLimit>,
    pub(in crate::executor) max_concurrency: Option<u32>,
    pub(in crate::executor) sample: f64,
    pub(in crate::executor) without_fallback: bool,
    /// A stand-in is a closure of this process, so it cannot be isolated.
    pub(in crate::executor) has_stand_in: bool,
}

impl Adjustments {
    pub(in crate::executor) fn isolation(&self, contract: &Contract) -> Option<Isolation> {
        contract.isolate.filter(|_| !self.has_stand_in)
    }

    pub(super) fn problems(&self, contract: &Contract) -> Vec<String> {
        let mut problems = Vec::new();
        if self.timeout > Some(contract.timeout()) {
            problems.push(format!(
                "its timeout can be tightened, but not raised above the contract's {} ms",
                contract.timeout_ms
            ));
        }
        if let Some(own) = contract.max_concurrency.filter(|&own| self.max_concurrency > Some(own))
        {
            problems.push(format!(
                "its concurrency can be tightened, but not raised above the contract's {own}"
            ));
        }
        problems.extend(self.max_concurrency.and_then(|limit| rules::count(limit).err()));
        if self.timeout == Some(Duration::ZERO) {
            problems.push("a timeout of zero would let no call through".to_owned());
        }
        problems
    }
}
