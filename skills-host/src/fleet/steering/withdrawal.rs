//! When a version loses its traffic without an operator's order.

use std::collections::BTreeMap;

use skills_core::Version;
use skills_core::extend::fleet::is_failing;
use skills_core::health::Light;

use super::{Role, Steering};
use crate::fleet::health::Evidence;

/// One crash may be the machine's doing, and so may a second.
const TELLING_CRASHES: u32 = 3;

impl Steering {
    /// Withdraws a version if its evidence and that of the other versions of its major call for
    /// it, and gives the reason.
    pub(in crate::fleet) fn judge(
        &mut self,
        version: &Version,
        all: &BTreeMap<Version, Evidence>,
    ) -> Option<String> {
        let own = all.get(version)?;
        let is_canary = match self.role(version) {
            Role::Withdrawn(_) | Role::Retired => return None,
            role => matches!(role, Role::Canary(_)),
        };
        let reason = own.complaint(is_canary)?;
        // If what all versions depend on is down, none of them is better, and so none is withdrawn.
        let is_better = |other: &Evidence| match other.assessment().light {
            _ if other.crashes > 1 => false,
            Light::Red => false,
            Light::Unmeasured => {
                let fails_mostly = own.window.compliance().is_some_and(|it| it < 0.5);
                other.window.faults == 0 && (fails_mostly || own.crashes >= TELLING_CRASHES)
            }
            Light::Yellow | Light::Green => true,
        };
        let mut heirs = all.iter().filter(|&(other, evidence)| {
            other != version
                && evidence.workers > 0
                && matches!(self.role(other), Role::Active | Role::Standby)
        });
        heirs.find(|(_, evidence)| is_canary || is_better(evidence))?;
        self.versions.entry(version.clone()).or_default().role = Role::Withdrawn(reason.clone());
        Some(reason)
    }
}

impl Evidence {
    /// What speaks against the version. One fault in 20 runs is red, which is enough only for a canary.
    fn complaint(&self, is_canary: bool) -> Option<String> {
        if self.crashes >= TELLING_CRASHES {
            return Some(format!("its workers have crashed {} times in a row", self.crashes));
        }
        let (Self { window, thresholds, .. }, scores) = (self, self.assessment());
        // Callers who give up early see the faults and not the successes.
        let is_failing = is_failing(window.ran + window.abandoned, window.faults, thresholds);
        let is_inaccurate = scores.accuracy.is_some_and(|it| it < thresholds.red_accuracy);
        if is_inaccurate {
            let (wrong, all) = (self.verdicts.wrong, self.verdicts.wrong + self.verdicts.right);
            return Some(format!("{wrong} of {all} reviewed samples were wrong"));
        }
        let is_red = is_canary && scores.light == Light::Red;
        if is_red && window.failed_undos > 0 {
            return Some(scores.reasons(thresholds).join("; "));
        }
        (is_failing || is_red)
            .then(|| format!("{} of {} runs ended in a fault", window.faults, window.ran))
    }
}

#[cfg(test)]
mod tests {
    use skills_core::health::Tally;

    use super::*;

    /// Whether a version with this role is withdrawn beside another. Each has its runs and faults.
    fn is_withdrawn(role: Role, own: (u64, u64), other: (u64, u64)) -> bool {
        let (old, new, mut steering) =
            (Version::new(1, 0, 0), Version::new(1, 0, 1), Steering::default());
        steering.versions.entry(new.clone()).or_default().role = role;
        let evidence = |(ran, faults)| Evidence {
            workers: 1,
            window: Tally::of_runs(ran, faults),
            ..Evidence::default()
        };
        let all = BTreeMap::from([(old, evidence(other)), (new.clone(), evidence(own))]);
        steering.judge(&new, &all).is_some()
    }

    #[test]
    fn a_version_gives_way_only_to_a_better_one() {
        assert!(is_withdrawn(Role::Active, (5, 5), (0, 0)));
        assert!(is_withdrawn(Role::Active, (100, 5), (100, 0)));
        assert!(!is_withdrawn(Role::Active, (100, 5), (0, 0)), "nothing is known of the other");
        assert!(!is_withdrawn(Role::Active, (50, 50), (50, 50)), "both fail");
        assert!(!is_withdrawn(Role::Active, (20, 1), (100, 0)), "one fault may be bad luck");
        assert!(!is_withdrawn(Role::Active, (10_000, 5), (100, 0)));
    }

    #[test]
    fn a_version_that_keeps_crashing_gives_way_unless_the_other_does_too() {
        let is_withdrawn = |own, other| {
            let evidence = |crashes| Evidence { workers: 1, crashes, ..Evidence::default() };
            let (old, new) = (Version::new(1, 0, 0), Version::new(1, 0, 1));
            let all = BTreeMap::from([(old, evidence(other)), (new.clone(), evidence(own))]);
            Steering::default().judge(&new, &all).is_some()
        };
        assert_eq!([(2, 0), (3, 1), (3, 2)].map(|(a, b)| is_withdrawn(a, b)), [false, true, false]);
    }

    #[test]
    fn a_canary_that_fails_to_undo_is_withdrawn_for_that_reason() {
        let mut evidence = Evidence { window: Tally::of_runs(25, 0), ..Evidence::default() };
        evidence.window.failed_undos = 1;
        assert_eq!(evidence.complaint(true).as_deref(), Some("an undo step has failed"));
    }

    #[test]
    fn a_canary_gives_way_as_soon_as_it_is_red() {
        assert!(is_withdrawn(Role::Canary(0.05), (20, 1), (50, 50)));
        assert!(!is_withdrawn(Role::Canary(0.05), (19, 1), (100, 0)));
    }
}
