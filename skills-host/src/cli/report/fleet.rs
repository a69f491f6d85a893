//! What a fleet's workers add to the reports, with `--remote`.

use std::collections::HashMap;

use skills_core::Contract;
use skills_core::health::{Light, Thresholds, assess_within};

use super::{Status, UnsettledList, humanize};
use crate::cli::availability::Availability;
use crate::cli::commands::fleet::add_unsettled;
use crate::cli::{Remote, Result, remote};
use crate::fleet::SkillStatus;

/// The status of each skill that the fleet has, by `name@major`. `None` without `--remote`.
pub(super) struct Workers(Option<HashMap<String, SkillStatus>>);

impl Workers {
    pub(super) fn ask(remote: &Remote) -> Result<Self> {
        let all =
            remote.url().map(|url| remote::with_fleet(url, async |fleet| fleet.status(None).await));
        let by_id =
            |all: Vec<SkillStatus>| all.into_iter().map(|it| (it.skill.clone(), it)).collect();
        Ok(Self(all.transpose()?.map(by_id)))
    }

    /// The status by the workers' counts, or the `stored` one if that is worse, as a gateway's is
    /// when calls get lost.
    pub(super) fn status(
        &self,
        stored: Status,
        contract: &Contract,
        thresholds: &Thresholds,
        unsettled: &UnsettledList,
    ) -> Status {
        let Some(all) = &self.0 else { return stored };
        let Some(fleet) = all.get(&stored.skill) else {
            return stored.with_problems(["no worker answers".to_owned()]);
        };
        let assessment = assess_within(&fleet.window, &fleet.whole, fleet.verdicts, thresholds);
        let theirs = Status::new(
            contract,
            fleet.window.clone(),
            assessment,
            thresholds,
            fleet.suspension,
            Some(unsettled),
        );
        let is_local_order = stored.suspension.is_some() && fleet.suspension.is_none();
        let last_call = stored.last_call.max(fleet.last_call.map(humanize::timestamp));
        // A worker's history keeps the runs of its version after that has been replaced.
        let is_outdated = fleet.left_out.iter().any(|version| stored.measured_on.contains(version));
        let is_worse =
            !is_outdated && stored.scores.light < theirs.scores.light.min(Light::Unmeasured);
        let mut status = if is_worse { stored.with_suspension(fleet.suspension) } else { theirs };
        status.last_call = last_call;
        let versions = status.fleet.insert(fleet.clone());
        unsettled.listing.iter().for_each(|listing| add_unsettled(versions, listing));
        status.reasons.extend(fleet.withdrawals().chain(fleet.gaps.iter().cloned()));
        let local =
            is_local_order.then(|| "suspended only in the servers of this history".to_owned());
        let is_enabled = fleet.overrides.enabled != Some(false);
        (status.with_problems(fleet.problems.iter().cloned().chain(local)))
            .with_blocked_step(fleet.blocked_step.clone())
            .with_availability(Availability::new(is_enabled, fleet.lacks_workers))
    }
}
