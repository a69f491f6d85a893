//! The orders that a fleet's operators have given, and how they come into force in an executor.

use std::collections::BTreeMap;

use crate::executor::Snapshot;
use crate::executor::policy::overrides::Override;
use crate::health::{Suspension, Verdicts};
use crate::registry::{Entry, Removal, Target};
use crate::{Executor, Version};

/// What a fleet's store says about one major of a skill.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Order {
    /// The skill is not to run.
    pub is_suspended: bool,
    /// Each term that these set replaces that of the executor's own overrides.
    pub changes: Override,
    /// If there are any, they replace the executor's own.
    pub verdicts: Verdicts,
    /// When this changes, the skill's health is judged afresh.
    pub since: i64,
    /// When an operator last restored the skill, in microseconds since 1970, or 0.
    pub restored: i64,
    /// The major that the skill's bare name means, even if there is a newer one, or it is missing.
    pub bare_major: Option<u64>,
    /// All its versions are retired. `changes` then disables it too.
    pub is_retired: bool,
    /// The versions that have lost their calls because they failed, each with the reason.
    pub withdrawn: BTreeMap<Version, String>,
    /// The withdrawn and retired versions whose calls now go to others. Their runs no longer count.
    pub replaced: Vec<Version>,
    /// Its calls go to the fleet, where it should have a worker and has none.
    pub lacks_workers: bool,
}

impl Order {
    /// Why the skill is out, if it is.
    pub(super) fn removal(&self) -> Removal {
        if self.is_retired { Removal::Retired } else { Removal::Disabled }
    }
}

/// What its fleet says about `name@major`. Without a fleet, that is the default.
pub fn order(executor: &Executor, id: &str) -> Order {
    let registry = executor.registry();
    let entry = registry.position(Target::Named(id)).map(|index| &registry.entries[index]);
    let Some(entry) = entry else { return Order::default() };
    let order = executor.0.order(entry);
    Order { lacks_workers: order.lacks_workers && entry.is_remote, ..order }
}

/// Why the pipeline `name@major` refuses its calls now, if a step is disabled or suspended.
pub fn blocked_step(executor: &Executor, id: &str) -> Option<String> {
    let executor = executor.current();
    let is_suspended = |step: &str| {
        executor.health(step).is_ok_and(|it| it.pulse().suspension == Some(Suspension::Operator))
    };
    executor.registry().blocked_step(id, &is_suspended)
}

/// Replaces the orders for a worker's own skills, which are by `name@major`.
pub fn set_orders(executor: &Executor, orders: BTreeMap<String, Order>) {
    executor.change_terms(|| {
        let mut in_force = executor.0.orders.lock();
        let switches = |orders: &BTreeMap<String, Order>| {
            let switched =
                |(id, order): (&String, &Order)| Some((id.clone(), order.changes.enabled?));
            Vec::from_iter(orders.iter().filter_map(switched))
        };
        let changes_the_list = switches(&orders) != switches(&in_force);
        *in_force = orders;
        changes_the_list
    });
}

impl Snapshot {
    /// The order of the fleet that this executor works for, or else of the one that it calls.
    pub(super) fn order(&self, entry: &Entry) -> Order {
        let orders = self.orders.lock();
        let own =
            (!orders.is_empty()).then(|| orders.get(&format!("{}@{}", entry.name, entry.major)));
        own.flatten()
            .or_else(|| Some(&self.remote_skill(entry)?.order))
            .cloned()
            .unwrap_or_default()
    }
}
