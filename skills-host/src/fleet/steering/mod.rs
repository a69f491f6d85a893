//! A skill's orders as the fleet stores them, and the share of its calls that each version gets.

pub(super) mod orders;
pub(super) mod withdrawal;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use skills_contract::RateLimit;
use skills_core::Version;
use skills_core::health::Verdicts;
use skills_core::policy::Override;

use super::contracts::{FORMAT, Record, parse};
pub(crate) use orders::{Instruction, Verdict};

/// The orders for all majors of one name.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Steering {
    format: u32,
    /// Counts the changes. Each worker reports the one that it has put in force.
    #[serde(default)]
    pub(super) serial: u64,
    /// The major that the bare name means. It is stored once the name has several.
    pub(super) major: Option<u64>,
    #[serde(default)]
    majors: BTreeMap<u64, MajorOrders>,
    #[serde(default)]
    versions: BTreeMap<Version, VersionOrders>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct MajorOrders {
    pub(super) is_suspended: bool,
    pub(super) overrides: Terms,
    /// When the skill was last restored, in microseconds since 1970.
    pub(super) since: i64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct VersionOrders {
    role: Role,
    /// When the version was last given another try.
    since: i64,
    /// Whether each reviewed sample was right, by the time of its review.
    verdicts: BTreeMap<i64, bool>,
}

/// Which calls a version gets.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    /// A share that follows its workers.
    #[default]
    Active,
    /// This share, however many workers it has.
    Canary(f64),
    /// Those that no active version can take.
    Standby,
    /// None while another version has a worker, for this reason.
    Withdrawn(String),
    /// None at all, and its contract binds no later version.
    Retired,
}

/// An [`Override`] as it is stored.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub(crate) timeout_ms: Option<u64>,
    pub(crate) rate_limit: Option<RateLimit>,
    pub(crate) max_concurrency: Option<u32>,
    pub(crate) sample: Option<f64>,
    pub(crate) enabled: Option<bool>,
}

impl Default for Steering {
    fn default() -> Self {
        let (majors, versions) = Default::default();
        Self { format: FORMAT, serial: 0, major: None, majors, versions }
    }
}

impl Steering {
    pub(super) fn read(value: &[u8]) -> Result<Self, String> {
        let steering: Self = parse(value, "orders")?;
        steering.majors.values().try_for_each(|it| Override::from(it.overrides).check())?;
        let is_odd = |it: &VersionOrders| matches!(it.role, Role::Canary(share) if !(0.0..=1.0).contains(&share));
        if steering.versions.values().any(is_odd) {
            return Err("a canary's share must be from 0 to 1".to_owned());
        }
        Ok(steering)
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("it is plain data")
    }

    /// Whether all that has ever been stored is the major that has the bare name.
    pub(super) fn is_first_choice(&self) -> bool {
        *self == Self { serial: 1, major: self.major, ..Self::default() }
    }

    pub(super) fn of_major(&self, major: u64) -> MajorOrders {
        self.majors.get(&major).copied().unwrap_or_default()
    }

    pub(super) fn role(&self, version: &Version) -> &Role {
        self.versions.get(version).map_or(&Role::Active, |orders| &orders.role)
    }

    pub(super) fn is_retired(&self, version: &Version) -> bool {
        *self.role(version) == Role::Retired
    }

    pub(super) fn is_withdrawn(&self, version: &Version) -> bool {
        matches!(self.role(version), Role::Withdrawn(_))
    }

    /// Whether a withdrawn or retired version's calls go to others, given the [`shares`](Self::shares).
    /// A withdrawn version that is the last with a worker still gets calls, and so is not replaced.
    pub(super) fn is_replaced(&self, version: &Version, shares: &BTreeMap<Version, f64>) -> bool {
        (self.is_withdrawn(version) || self.is_retired(version))
            && !shares.is_empty()
            && !shares.contains_key(version)
    }

    /// The versions of a major that are withdrawn, each with the reason.
    pub(super) fn withdrawn(&self, major: u64) -> BTreeMap<Version, String> {
        let all = self.versions.iter().filter(|(version, _)| version.major == major);
        let reasons = all.filter_map(|(version, orders)| match &orders.role {
            Role::Withdrawn(reason) => Some((version.clone(), reason.clone())),
            _ => None,
        });
        reasons.collect()
    }

    /// Whether every version of a major is retired.
    pub(super) fn has_retired(&self, record: &Record) -> bool {
        record.versions().iter().all(|contract| self.is_retired(&contract.version))
    }

    /// The time before which nothing counts for a version's health.
    pub(super) fn since(&self, version: &Version) -> i64 {
        let own = self.versions.get(version).map_or(0, |orders| orders.since);
        own.max(self.of_major(version.major).since)
    }

    /// The verdicts on these versions, added up.
    pub(super) fn verdicts<'a>(&self, versions: impl IntoIterator<Item = &'a Version>) -> Verdicts {
        let mut sum = Verdicts::default();
        for orders in versions.into_iter().filter_map(|version| self.versions.get(version)) {
            for &is_right in orders.verdicts.values() {
                *if is_right { &mut sum.right } else { &mut sum.wrong } += 1;
            }
        }
        sum
    }

    /// The share of each version that calls may be sent to, given the workers of one major.
    pub(super) fn shares(&self, workers: &BTreeMap<Version, usize>) -> BTreeMap<Version, f64> {
        let rank = |version| match self.role(version) {
            Role::Active => 0,
            Role::Standby => 1,
            Role::Canary(_) => 2,
            Role::Withdrawn(_) => 3,
            Role::Retired => 4,
        };
        // The versions of the best role that has workers divide what a canary leaves.
        let best = workers.keys().map(rank).min().unwrap_or_default();
        let main_workers: usize =
            workers.iter().filter(|(it, _)| rank(it) == best).map(|(_, count)| count).sum();
        let fixed = |version| match self.role(version) {
            Role::Canary(share) if rank(version) != best => *share,
            _ => 0.0,
        };
        let rest = (1.0 - workers.keys().map(fixed).sum::<f64>()).max(0.0);
        let callable = workers.iter().filter(|(version, _)| rank(version) <= best.clamp(2, 3));
        let share = |(version, &count): (_, &usize)| match rank(version) == best {
            true => (Version::clone(version), rest * count as f64 / main_workers as f64),
            false => (version.clone(), fixed(version)),
        };
        callable.map(share).collect()
    }
}

impl From<Terms> for Override {
    fn from(terms: Terms) -> Self {
        let mut it = Self::default();
        Terms {
            rate_limit: it.rate_limit,
            max_concurrency: it.max_concurrency,
            sample: it.sample,
            enabled: it.enabled,
            ..
        } = terms;
        it.timeout = terms.timeout_ms.map(Duration::from_millis);
        it
    }
}

impl From<Override> for Terms {
    fn from(
        Override { timeout, rate_limit, max_concurrency, sample, enabled, .. }: Override,
    ) -> Self {
        let timeout_ms = timeout.map(|timeout| timeout.as_millis() as u64);
        Self { timeout_ms, rate_limit, max_concurrency, sample, enabled }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The shares of 1.0.0, 1.0.1 and so on, in percent.
    fn shares<const N: usize>(versions: [(Role, usize); N]) -> [Option<u32>; N] {
        let (mut steering, mut workers) = (Steering::default(), BTreeMap::new());
        for (patch, (role, count)) in (0..).zip(versions) {
            steering.versions.entry(Version::new(1, 0, patch)).or_default().role = role;
            workers.insert(Version::new(1, 0, patch), count);
        }
        let shares = steering.shares(&workers);
        let percent = |share: &f64| (share * 100.0).round() as u32;
        std::array::from_fn(|patch| shares.get(&Version::new(1, 0, patch as u64)).map(percent))
    }

    #[test]
    fn shares_follow_workers_and_then_roles() {
        use Role::*;
        let withdrawn = || Withdrawn(String::new());
        assert_eq!(shares([(Active, 3), (Active, 1)]), [Some(75), Some(25)]);
        assert_eq!(shares([(Active, 1), (Active, 1), (Canary(0.1), 9)]), [45, 45, 10].map(Some));
        assert_eq!(
            shares([(Standby, 5), (Active, 1), (withdrawn(), 1)]),
            [Some(0), Some(100), None]
        );
        assert_eq!(shares([(Standby, 1), (Canary(0.05), 1)]), [Some(95), Some(5)]);
        assert_eq!(shares([(withdrawn(), 1), (Canary(0.0), 1)]), [None, Some(100)]);
        assert_eq!(shares([(withdrawn(), 1), (Retired, 1)]), [Some(100), None]);
        assert_eq!(shares([(Retired, 1)]), [None]);
    }

    #[test]
    fn orders_that_cannot_be_followed_are_not_read() {
        assert!(Steering::read(br#"{"format": 1}"#).is_ok());
        for value in [
            r#"{"format": 2}"#,
            r#"{"format": 1, "versions": {"1.0.0": {"role": {"canary": 5}}}}"#,
            r#"{"format": 1, "versions": {"1.0.0": {"role": "other"}}}"#,
            r#"{"format": 1, "majors": {"1": {"overrides": {"max_concurrency": 0}}}}"#,
        ] {
            assert!(Steering::read(value.as_bytes()).is_err(), "{value}");
        }
    }
}
