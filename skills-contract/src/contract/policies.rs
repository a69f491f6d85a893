//! Checks a contract's policies against the rest of it.

use std::time::Duration;

use super::Contract;
use crate::policy::{TRIGGERS, check_default_fallback, check_retry};
use crate::{did_you_mean, rules};

impl Contract {
    pub(super) fn check_policies(&self, check: &mut impl FnMut(&str, Result<(), String>)) {
        let duration = |milliseconds| rules::duration_range(Duration::from_millis(milliseconds));
        if let Some(retry) = &self.retry_policy {
            check("/retry_policy/max_attempts", rules::count(retry.max_attempts));
            check("/retry_policy/backoff_ms", duration(retry.backoff_ms));
            let advice = "list at least one code, or leave `on` out";
            check("/retry_policy/on", rules::ensure(!retry.on.is_empty(), advice));
            let retried = |code: &String| {
                self.check_trigger(code).and_then(|()| check_retry(code, self.is_repeatable()))
            };
            check("/retry_policy/on", retry.on.iter().try_for_each(retried));
        }
        if let Some(fallback) = &self.fallback {
            let advice = "a skill cannot be its own fallback: use a retry";
            check("/fallback/skill", rules::ensure(fallback.skill != self.id(), advice));
            if fallback.on.is_empty() {
                check("/fallback", check_default_fallback(self.is_repeatable()));
            }
            check("/fallback/on", fallback.on.iter().try_for_each(|code| self.check_trigger(code)));
        }
        if let Some(breaker) = &self.breaker {
            check("/breaker/failures", rules::count(breaker.failures));
            check("/breaker/cooldown_ms", duration(breaker.cooldown_ms));
        }
        check("/max_concurrency", self.max_concurrency.map_or(Ok(()), rules::count));
    }

    fn check_trigger(&self, code: &str) -> Result<(), String> {
        let declared = self.error_codes.iter().map(|error| error.code.as_str());
        let known: Vec<_> = declared.chain(TRIGGERS.iter().map(|&(_, code)| code)).collect();
        if known.contains(&code) {
            return Ok(());
        }
        let advice = did_you_mean(code, known);
        Err(format!("`on` names {code}, which is neither a declared error nor a fault{advice}"))
    }
}
