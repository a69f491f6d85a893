//! From a skill's contracts, orders and workers to what callers are shown, and where their calls go.

use std::collections::BTreeMap;
use std::sync::Arc;

use skills_core::extend::fleet::{Order, Route, RouteKind};
use skills_core::extend::remote::RemoteSkill;
use skills_core::{Contract, Version};
use skills_schema::compare::covers;

use crate::fleet::contracts::Record;
use crate::fleet::steering::{Role, Steering};
use crate::fleet::{subjects, tightest};

/// All that decides how one major is called.
pub(super) struct Plan {
    pub(super) record: Arc<Record>,
    pub(super) steering: Arc<Steering>,
    /// The major that the bare name means, if the fleet has had a choice to make.
    pub(super) bare_major: Option<u64>,
    /// Of the published versions that have workers and may be called.
    pub(super) shares: BTreeMap<Version, f64>,
    /// Whether a withdrawn version has workers, which the subject of a minor would reach.
    pub(super) has_withdrawn_workers: bool,
    /// The last token of each call's subject.
    pub(super) trust: &'static str,
}

impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.record, &other.record)
            && Arc::ptr_eq(&self.steering, &other.steering)
            && self.shares == other.shares
            && (self.has_withdrawn_workers, self.bare_major)
                == (other.has_withdrawn_workers, other.bare_major)
    }
}

impl Plan {
    /// The newest minor that has a worker.
    pub(super) fn live_minor(&self) -> Option<u64> {
        self.shares.keys().map(|version| version.minor).max()
    }

    /// `last_minor` is the one that last had a worker, which is shown while none has.
    pub(super) fn skill(
        &self,
        last_minor: Option<u64>,
        previous: Option<&RemoteSkill>,
    ) -> Result<RemoteSkill, String> {
        let has_workers = !self.shares.is_empty();
        let routes = match has_workers {
            true => self.to_versions(),
            false => Vec::from_iter(self.to_last_minor(last_minor)),
        };
        // A version that only stands by adds no input, since no call may depend on it.
        let mut offering =
            routes.iter().filter(|it| *self.steering.role(&it.contract.version) != Role::Standby);
        let newest = offering.next().or(routes.first()).ok_or("it has no contract")?;
        let mut shown = newest.contract.clone();
        routes.iter().for_each(|route| widen(&mut shown, &route.contract));
        if has_workers {
            self.add_published_texts(&mut shown);
            let is_active = |it: &&Route| *self.steering.role(&it.contract.version) == Role::Active;
            let limits = routes.iter().filter(is_active).map(|it| it.contract.rate_limit);
            // The workers of a version without a limit count none of their calls.
            let limits = limits.collect::<Option<Vec<_>>>();
            shown.rate_limit =
                limits.and_then(|all| tightest(all.into_iter()).or(shown.rate_limit));
        }
        // When the last worker has gone, a patch that was only published does not lend its number.
        if let Some(Contract { version, .. }) = previous.map(RemoteSkill::contract)
            && self.live_minor().is_none()
            && [version.minor, shown.version.minor].map(Some) == [last_minor; 2]
            && !self.steering.is_retired(version)
        {
            shown.version = version.clone();
        }

        // The workers enforce the overrides, so a caller only has to know of them.
        let (major, steering) = (shown.version.major, &self.steering);
        let orders = steering.of_major(major);
        shown.timeout_ms = orders.overrides.timeout_ms.unwrap_or(shown.timeout_ms);
        shown.rate_limit = orders.overrides.rate_limit.or(shown.rate_limit);
        shown.max_concurrency = orders.overrides.max_concurrency.or(shown.max_concurrency);
        let awaits_first_worker =
            last_minor.is_none() && self.bare_major.is_some_and(|bare| bare < major);
        let mut order = Order {
            is_suspended: orders.is_suspended,
            verdicts: steering.verdicts(self.shares.keys()),
            since: orders.since,
            restored: orders.since,
            bare_major: self.bare_major,
            is_retired: steering.has_retired(&self.record),
            withdrawn: steering.withdrawn(major),
            replaced: self.replaced(),
            lacks_workers: self.live_minor().is_none() && !awaits_first_worker,
            ..Order::default()
        };
        order.changes.enabled =
            if order.is_retired { Some(false) } else { orders.overrides.enabled };
        RemoteSkill::of_fleet(shown, routes, order, previous)
    }

    fn replaced(&self) -> Vec<Version> {
        let versions = self.record.versions().iter().map(|it| &it.version);
        versions.filter(|it| self.steering.is_replaced(it, &self.shares)).cloned().collect()
    }

    /// A route to each version, newest first, and then one to each of their minors as a last resort.
    fn to_versions(&self) -> Vec<Route> {
        let route = |(version, &share)| {
            let is_canary = matches!(self.steering.role(version), Role::Canary(_));
            let kind = if is_canary { RouteKind::Canary } else { RouteKind::Version };
            let (contract, since) =
                (self.record.get(version)?.clone(), self.steering.since(version));
            let address = subjects::call_version(&contract, self.trust);
            Some(Route { contract, address, kind, share, since })
        };
        let exact: Vec<_> = self.shares.iter().rev().filter_map(route).collect();
        let minors = exact.chunk_by(|a, b| a.contract.version.minor == b.contract.version.minor);
        let kind = if self.has_withdrawn_workers {
            RouteKind::MinorWithWithdrawn
        } else {
            RouteKind::Minor
        };
        let route =
            |patches: &[Route]| Route { kind, ..self.to_minor(patches[0].contract.clone()) };
        let minors: Vec<_> = minors.map(route).collect();
        [exact, minors].concat()
    }

    /// The route of a skill that has no known worker: to the minor that last had one, or the newest.
    fn to_last_minor(&self, last_minor: Option<u64>) -> Option<Route> {
        let is_gone = self.steering.has_retired(&self.record);
        let in_use = self
            .record
            .versions()
            .iter()
            .rev()
            .filter(|it| is_gone || !self.steering.is_retired(&it.version));
        let in_use: Vec<_> = in_use.collect();
        let minors: Vec<_> = in_use.chunk_by(|a, b| a.version.minor == b.version.minor).collect();
        let patches =
            minors.iter().find(|it| Some(it[0].version.minor) == last_minor).or(minors.first())?;
        let mut contract = patches[0].clone();
        patches.iter().for_each(|patch| widen(&mut contract, patch));
        Some(Route { share: 1.0, ..self.to_minor(contract) })
    }

    fn to_minor(&self, contract: Contract) -> Route {
        let since = self.steering.of_major(contract.version.major).since;
        let address = subjects::call_minor(&contract, contract.version.minor, self.trust);
        Route { contract, address, kind: RouteKind::Minor, share: 0.0, since }
    }

    /// A published patch changes the words that callers read at once, since no worker enforces those.
    fn add_published_texts(&self, shown: &mut Contract) {
        let is_later_patch = |Contract { version, .. }: &&Contract| {
            version.minor == shown.version.minor
                && *version > shown.version
                && *self.steering.role(version) == Role::Active
        };
        if let Some(Contract { description, title, tags, .. }) =
            self.record.versions().iter().rfind(is_later_patch)
        {
            (shown.description, shown.title, shown.tags) =
                (description.clone(), title.clone(), tags.clone());
        }
    }
}

/// Takes back each promise of `contract` that `other` does not keep, since either may answer a call.
fn widen(contract: &mut Contract, other: &Contract) {
    let (own, others) = (&contract.output_schema, &other.output_schema);
    if other.version < contract.version && own != others && !covers(own, others) {
        contract.output_schema = others.clone();
    }
    for error in &other.error_codes {
        if contract.error_code(&error.code).is_none() {
            contract.error_codes.push(error.clone());
        }
    }
    if contract.read_only && !other.read_only || contract.is_repeatable() && !other.is_repeatable()
    {
        // Retries and a fallback may rest on the promise.
        (contract.read_only, contract.idempotent) = (other.read_only, other.idempotent);
        (contract.retry_policy, contract.fallback) =
            (other.retry_policy.clone(), other.fallback.clone());
    }
    if other.version < contract.version && contract.confirm.is_none() {
        contract.confirm.clone_from(&other.confirm);
    }
    contract.destructive |= other.destructive;
    contract.non_destructive &= other.is_non_destructive();
    contract.open_world |= other.open_world;
    contract.timeout_ms = contract.timeout_ms.max(other.timeout_ms);
    // A caller allows for the time in a worker's queue.
    contract.max_concurrency = contract.max_concurrency.or(other.max_concurrency);
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use skills_core::ErrorCode;

    use super::*;

    #[test]
    fn callers_are_promised_only_what_each_version_keeps() {
        let mut old = Contract::new("text_echo", "Echoes.");
        old.error_codes.push(ErrorCode::new("TOO_LONG", "It is too long."));
        old.output_schema = json!({"type": "string"});
        let mut new = Contract::new("text_echo", "Echoes briefly.");
        (new.version.minor, new.read_only, new.timeout_ms) = (1, true, 5);
        new.output_schema = json!({"type": "string", "maxLength": 3});
        widen(&mut new, &old);
        assert_eq!((new.output_schema, new.error_codes), (old.output_schema, old.error_codes));
        assert_eq!((new.read_only, new.timeout_ms), (false, old.timeout_ms));
        assert_eq!(new.description, "Echoes briefly.");
    }
}
