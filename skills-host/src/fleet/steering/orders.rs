//! An operator's orders: what each changes, and the wait until it is in force.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use skills_contract::did_you_mean;
use skills_core::Version;
use skills_core::health::Verdicts;
use tokio::time::{Instant, sleep};

use super::{Role, Steering, Terms, VersionOrders};
use crate::fleet::contracts::{Bucket, Catalog, POLL_INTERVAL, Record, refused};
use crate::fleet::health::{self, Report};
use crate::fleet::{Fleet, Result, failed};

/// How long the workers have to say that they follow an order.
const CONFIRMATION: Duration = Duration::from_secs(5);
/// Only this many versions of a name keep their verdicts, so that its orders fit one message.
const MOST_REVIEWED: usize = 10;

/// An order for a skill. Those without a version are for each major that the skill's name covers.
pub(crate) enum Instruction {
    Canary(Version, f64),
    /// Without a version, it is the canary.
    Promote(Option<Version>),
    /// Without a version, it is all of them.
    Retire(Option<Version>),
    Suspend,
    Restore,
    /// Adds to the terms that are overridden already, or with `None` ends them all.
    Override(Option<Terms>),
}

/// The judgement of one sample.
pub(crate) struct Verdict {
    pub(crate) version: Version,
    /// When it was given, in microseconds since 1970. It also tells one verdict from another.
    pub(crate) time: i64,
    pub(crate) is_right: bool,
}

/// What an order is checked against.
struct Skill<'a> {
    name: &'a str,
    /// The majors that were named.
    named: Vec<(u64, &'a Record)>,
    catalog: &'a Catalog,
    /// The versions that have workers.
    live: BTreeSet<Version>,
    /// The majors that some worker has suspended.
    suspended: BTreeSet<u64>,
}

impl Fleet {
    /// Stores an order for `name` or `name@major`, and waits until every worker follows it.
    /// Tells whether the skill was suspended before, in the store or on any worker.
    pub(crate) async fn steer(&self, id: &str, instruction: &Instruction) -> Result<bool> {
        let catalog = Catalog::load(&self.0).await?;
        let (name, named) = named_majors(&catalog, id)?;
        let reports = health::survey(&self.0, Some(name)).await?;
        let live = reports.iter().map(|report| report.version.clone()).collect();
        let suspended =
            reports.iter().filter(|it| it.suspension.is_some()).map(|it| it.version.major);
        let skill = Skill { name, named, catalog: &catalog, live, suspended: suspended.collect() };
        let was_suspended = skill.named.iter().any(|&(major, _)| {
            catalog.steering(name).of_major(major).is_suspended || skill.suspended.contains(&major)
        });
        let bucket = Bucket::open(&self.0).await?;
        let serial =
            bucket.steer(name, |steering| skill.apply(instruction, steering)).await?.serial;

        let end = Instant::now() + CONFIRMATION;
        // Callers do not report, so they are given time for two looks at the store.
        sleep(POLL_INTERVAL).await;
        loop {
            let mut late = health::survey(&self.0, Some(name)).await?;
            late.retain(|report| report.serial < serial);
            if late.is_empty() {
                return Ok(was_suspended);
            } else if Instant::now() > end {
                return Err(not_in_force(&late));
            }
        }
    }

    /// Adds verdicts on samples of `name`. One that the fleet has already counts once.
    pub(crate) async fn review(&self, name: &str, verdicts: &[Verdict]) -> Result<()> {
        let add = |steering: &mut Steering| {
            verdicts.iter().for_each(|verdict| steering.add_verdict(verdict));
            Ok(())
        };
        Bucket::open(&self.0).await?.steer(name, add).await.map(drop)
    }
}

fn not_in_force(late: &[Report]) -> crate::fleet::Error {
    let versions = BTreeSet::from_iter(late.iter().map(|report| report.version.to_string()));
    let (count, versions) = (late.len(), Vec::from_iter(versions).join(", "));
    failed(format!(
        "the order is stored, but is not in force on {count} of the workers ({versions}): \
         their logs say why they cannot read the fleet's store"
    ))
}

/// The name in `name` or `name@major`, and the published majors that it stands for.
pub(in crate::fleet) fn named_majors<'a>(
    catalog: &'a Catalog,
    id: &'a str,
) -> Result<(&'a str, Vec<(u64, &'a Record)>)> {
    let (name, wanted) = id.split_once('@').map_or((id, None), |(name, major)| (name, Some(major)));
    let is_named = |(major, _): &(u64, _)| wanted.is_none_or(|wanted| wanted == major.to_string());
    let named: Vec<_> = catalog.majors(name).filter(is_named).collect();
    if named.is_empty() {
        let others =
            catalog.records.keys().map(|(known, _)| &**known).filter(|known| *known != name);
        return Err(failed(format!("the fleet has no skill `{id}`{}", did_you_mean(name, others))));
    }
    Ok((name, named))
}

impl Skill<'_> {
    fn apply(&self, instruction: &Instruction, steering: &mut Steering) -> Result<()> {
        match instruction {
            Instruction::Canary(version, share) => {
                return self.set_canary(version, *share, steering);
            }
            Instruction::Promote(version) => return self.promote(version.as_ref(), steering),
            Instruction::Retire(version) => return self.retire(version.as_ref(), steering),
            _ => {}
        }
        for &(major, _) in &self.named {
            let orders = steering.majors.entry(major).or_default();
            match instruction {
                Instruction::Override(terms) => {
                    orders.overrides =
                        terms.map_or_else(Terms::default, |it| it.or(orders.overrides));
                }
                Instruction::Suspend => orders.is_suspended = true,
                // Restoring clears a skill's health, so it is done only to one that is suspended.
                _ if !orders.is_suspended && !self.suspended.contains(&major) => {}
                _ => {
                    let since = steering.next_since();
                    steering
                        .majors
                        .entry(major)
                        .and_modify(|it| (it.is_suspended, it.since) = (false, since));
                    steering.versions_of(major).for_each(|(_, orders)| orders.verdicts.clear());
                }
            }
        }
        Ok(())
    }

    fn set_canary(&self, version: &Version, share: f64, steering: &mut Steering) -> Result<()> {
        let record = self.record_of(version)?;
        let is_main = |other| {
            other != version && matches!(steering.role(other), Role::Active | Role::Standby)
        };
        if !self.live.iter().any(|other| other.major == version.major && is_main(other)) {
            let (name, major) = (self.name, version.major);
            return Err(failed(format!(
                "no other version of `{name}@{major}` has a worker for the rest of the calls; \
                 a new major gets those that ask for it by `{name}@{major}`, until it is promoted"
            )));
        }
        for (_, orders) in steering.versions_of(version.major) {
            if matches!(orders.role, Role::Canary(_)) {
                orders.role = Role::Standby;
            }
        }
        steering.give_role(record, version, Role::Canary(share))
    }

    fn promote(&self, version: Option<&Version>, steering: &mut Steering) -> Result<()> {
        let mut canaries =
            self.versions().filter(|it| matches!(steering.role(it), Role::Canary(_)));
        let canary = canaries.next().filter(|_| canaries.next().is_none());
        let unclear =
            || failed(format!("`{}` has no single canary, so name the version", self.name));
        let version = version.or(canary).ok_or_else(unclear)?;
        let record = self.record_of(version)?;
        if !self.live.contains(version) {
            return Err(failed(format!(
                "`{}` {version} has no worker, so start one first",
                self.name
            )));
        }
        // A version without a worker stands by too, since its workers may only have crashed.
        for other in record.versions().iter().map(|contract| &contract.version) {
            if matches!(steering.role(other), Role::Active | Role::Canary(_)) {
                steering.versions.entry(other.clone()).or_default().role = Role::Standby;
            }
        }
        steering.major = Some(version.major);
        steering.give_role(record, version, Role::Active)
    }

    fn retire(&self, version: Option<&Version>, steering: &mut Steering) -> Result<()> {
        version.map(|version| self.record_of(version)).transpose()?;
        let live_majors = |steering: &Steering| {
            BTreeSet::from_iter(
                self.live.iter().filter(|it| !steering.is_retired(it)).map(|it| it.major),
            )
        };
        let (before, bare) =
            (live_majors(steering), self.catalog.bare_major_under(self.name, steering));
        for retired in self.versions().filter(|&it| version.is_none_or(|version| version == it)) {
            let orders = VersionOrders {
                role: Role::Retired,
                since: steering.since(retired),
                verdicts: BTreeMap::new(),
            };
            steering.versions.insert(retired.clone(), orders);
        }
        let (name, after) = (self.name, live_majors(steering));
        if !before.is_empty() && after.is_empty() {
            let advice = "start another version first, or stop those workers, or suspend the skill";
            return Err(failed(format!("no other version of `{name}` has a worker: {advice}")));
        }
        let Some(bare) = bare else { return Ok(()) };
        if self.catalog.bare_major_under(name, steering) != Some(bare) {
            // The bare name passes to the next major that can answer, which need not be the newest.
            let next = after.into_iter().min_by_key(|&major| (major < bare, major.abs_diff(bare)));
            steering.major = next.or(self.catalog.bare_major_under(name, steering));
        } else if before.contains(&bare) && !after.contains(&bare) {
            return Err(failed(format!(
                "no other version of `{name}@{bare}` has a worker, and it has the bare name: \
                 start one first, or promote another major, or use `fleet retire {name} {bare}`"
            )));
        }
        Ok(())
    }

    fn versions(&self) -> impl Iterator<Item = &Version> {
        self.named.iter().flat_map(|(_, record)| record.versions()).map(|it| &it.version)
    }

    fn record_of(&self, version: &Version) -> Result<&Record> {
        let mut records = self.named.iter().map(|&(_, record)| record);
        records.find(|record| record.get(version).is_some()).ok_or_else(|| {
            let known = Vec::from_iter(self.versions().map(Version::to_string)).join(", ");
            failed(format!("`{}` {version} is not published; the fleet has {known}", self.name))
        })
    }
}

impl Steering {
    /// A version that was withdrawn or retired is judged afresh, and must fit the others again.
    fn give_role(&mut self, record: &Record, version: &Version, role: Role) -> Result<()> {
        if let Some(contract) = record.get(version).filter(|_| self.is_retired(version)) {
            record.check_neighbours(contract, self).map_err(|diff| refused(&diff))?;
        }
        let since = self.next_since();
        let orders = self.versions.entry(version.clone()).or_default();
        if matches!(std::mem::replace(&mut orders.role, role), Role::Withdrawn(_) | Role::Retired) {
            (orders.since, orders.verdicts) = (since, BTreeMap::new());
        }
        Ok(())
    }

    fn versions_of(&mut self, major: u64) -> impl Iterator<Item = (&Version, &mut VersionOrders)> {
        self.versions.iter_mut().filter(move |(version, _)| version.major == major)
    }

    /// The time now, or just after the last such time if the clock has gone back.
    fn next_since(&self) -> i64 {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64;
        let earlier = self
            .majors
            .values()
            .map(|it| it.since)
            .chain(self.versions.values().map(|it| it.since));
        earlier.map(|since| since.saturating_add(1)).fold(now, i64::max)
    }

    fn add_verdict(&mut self, Verdict { version, time, is_right }: &Verdict) {
        if *time <= self.since(version) || self.is_retired(version) {
            return;
        }
        let verdicts = &mut self.versions.entry(version.clone()).or_default().verdicts;
        verdicts.insert(*time, *is_right);
        if verdicts.len() as u64 > Verdicts::KEPT {
            verdicts.pop_first();
        }
        let reviewed = self.versions.values_mut().rev().filter(|it| !it.verdicts.is_empty());
        reviewed.skip(MOST_REVIEWED).for_each(|orders| orders.verdicts.clear());
    }
}

impl Terms {
    fn or(self, other: Self) -> Self {
        skills_core::policy::Override::from(self).or(other.into()).into()
    }
}
