//! What an operator changes about skills without a build, and the terms that result.

use std::collections::BTreeMap;
use std::time::Duration;

use skills_contract::{RateLimit, rules};

use crate::executor::policy::adjustments::Adjustments;
use crate::{Contract, Registry};

/// Changes to skills, by `name@major` or, for all its majors, by `name`. Where both are given,
/// `name@major` wins for each term that it sets.
///
/// [`Executor::set_overrides`](crate::Executor::set_overrides) puts them in force.
///
/// ```
/// use std::time::Duration;
/// use skills_core::Contract;
/// use skills_core::policy::Overrides;
///
/// let mut overrides = Overrides::default();
/// overrides.skill("report_write").timeout = Some(Duration::from_secs(120));
/// overrides.skill("report_write@7").enabled = Some(false);
///
/// let terms = overrides.terms(&Contract::new("report_write", "Writes a report."));
/// assert!(terms.enabled && terms.timeout.as_secs() == 120);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides(BTreeMap<String, Override>);

/// The changes to one skill. Each replaces what the contract and the builder say.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Override {
    /// How long one attempt may take.
    pub timeout: Option<Duration>,
    /// How many calls are admitted.
    pub rate_limit: Option<RateLimit>,
    /// How many attempts may run at once.
    pub max_concurrency: Option<u32>,
    /// The share of successful calls that is kept for review, from 0 to 1.
    pub sample: Option<f64>,
    /// With `false`, the skill is not listed and cannot be called.
    pub enabled: Option<bool>,
    /// The rate is a fleet's order, and so holds for all its workers together.
    pub(crate) is_rate_shared: bool,
}

/// The terms in force for a skill.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Terms {
    /// How long one attempt may take.
    pub timeout: Duration,
    /// A call must pass all of them. There are several only if the builder has added one.
    pub rate_limits: Vec<RateLimit>,
    /// How many attempts may run at once.
    pub max_concurrency: Option<u32>,
    /// The share of successful calls that is kept for review.
    pub sample: f64,
    /// Whether the skill can be called.
    pub enabled: bool,
}

impl Overrides {
    /// The changes to `name` or `name@major`, to be filled in.
    pub fn skill(&mut self, name: impl Into<String>) -> &mut Override {
        self.0.entry(name.into()).or_default()
    }

    /// The terms of a skill that the builder has not changed.
    pub fn terms(&self, contract: &Contract) -> Terms {
        let changes = self.of(&contract.name, contract.version.major);
        Terms::new(contract, false, &Adjustments::default(), &changes)
    }

    /// The registry without the skills that are disabled.
    pub fn enabled(&self, registry: Registry) -> Registry {
        let enabled = registry.without(|entry| {
            self.of(&entry.name, entry.major)
                .is_disabled()
                .then_some(crate::registry::Removal::Disabled)
        });
        enabled.unwrap_or(registry)
    }

    pub(in crate::executor) fn of(&self, name: &str, major: u64) -> Override {
        if self.0.is_empty() {
            return Override::default();
        }
        let get = |name: &str| self.0.get(name).copied().unwrap_or_default();
        get(&format!("{name}@{major}")).or(get(name))
    }

    /// The names whose skills are switched on or off.
    pub(in crate::executor) fn switches(&self) -> impl Iterator<Item = (&String, bool)> {
        self.0.iter().filter_map(|(name, changes)| Some((name, changes.enabled?)))
    }

    pub(in crate::executor) fn problems(
        &self,
        registry: &Registry,
        may_come: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let problem = |(name, changes): (&String, &Override)| match registry.get(name) {
            Err(unknown) if !may_come(name) => Some(unknown.message().to_owned()),
            // The registry also finds `name@01`, which `of` would never look up.
            Ok(found) if *name != found.name && *name != found.id() => {
                Some(format!("`{name}`: write `{}`", found.id()))
            }
            _ => changes.check().err().map(|mistake| format!("`{name}`: {mistake}")),
        };
        self.0.iter().filter_map(problem).collect()
    }
}

impl Override {
    /// Checks that each value is within its range.
    ///
    /// # Errors
    ///
    /// With what to write instead.
    pub fn check(&self) -> Result<(), String> {
        self.timeout.map_or(Ok(()), rules::duration_range)?;
        self.max_concurrency.map_or(Ok(()), rules::count)?;
        self.sample.map_or(Ok(()), check_share)
    }

    /// Takes each term that is not set from `other`.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self {
            timeout: self.timeout.or(other.timeout),
            rate_limit: self.rate_limit.or(other.rate_limit),
            max_concurrency: self.max_concurrency.or(other.max_concurrency),
            sample: self.sample.or(other.sample),
            enabled: self.enabled.or(other.enabled),
            is_rate_shared: false,
        }
    }

    pub(in crate::executor) fn is_disabled(&self) -> bool {
        self.enabled == Some(false)
    }
}

pub(in crate::executor) fn check_share(share: f64) -> Result<(), String> {
    match (0.0..=1.0).contains(&share) {
        true => Ok(()),
        false => Err(format!("the share of calls to sample must be from 0 to 1, got {share}")),
    }
}

impl Terms {
    /// A fleet's skill's own rate and concurrency are left out, since its workers enforce them.
    pub(in crate::executor) fn new(
        contract: &Contract,
        is_of_fleet: bool,
        built: &Adjustments,
        changes: &Override,
    ) -> Self {
        let own = (!is_of_fleet).then_some(contract);
        let rates = own.and_then(|own| own.rate_limit).into_iter().chain(built.rate_limits.clone());
        let limits = [own.and_then(|own| own.max_concurrency), built.max_concurrency];
        let timeout = built.timeout.unwrap_or(Duration::MAX).min(contract.timeout());
        Self {
            timeout: changes.timeout.unwrap_or(timeout),
            rate_limits: changes.rate_limit.map_or_else(|| rates.collect(), |rate| vec![rate]),
            max_concurrency: changes.max_concurrency.or(limits.into_iter().flatten().min()),
            sample: changes.sample.unwrap_or(built.sample),
            enabled: !changes.is_disabled(),
        }
    }
}
