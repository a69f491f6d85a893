//! Saves a worker's reports, and withdraws a version of its own that does worse than another.

use std::collections::HashMap;
use std::time::Duration;

use async_nats::jetstream::kv::Store;
use futures_util::future::{join_all, try_join_all};
use skills_core::Contract;
use skills_core::extend::log::log;
use skills_core::health::Light;
use tokio::time::{Instant, sleep};

use super::Shared;
use crate::fleet::connection::Denied;
use crate::fleet::contracts::Bucket;
use crate::fleet::health::{self, Evidence, Past, Report};
use crate::fleet::steering::{Role, Steering};
use crate::fleet::{Fallible, Result};

/// How soon a new fault is saved and judged.
const TICK: Duration = Duration::from_secs(1);
/// How often other counts are saved, and a version that is in doubt is judged again.
const REST: Duration = Duration::from_secs(10);
/// How long a worker waits after the server has denied it one of these.
const AFTER_DENIAL: Duration = Duration::from_secs(600);

/// What has been saved of each skill.
#[derive(Default)]
pub(super) struct Saved {
    bucket: Option<Store>,
    /// When, and with how many calls and faults.
    counts: HashMap<String, (Instant, u64, u64)>,
}

impl Shared {
    /// The callers' ids are left out, since any client of the fleet can read it.
    pub(super) fn report(&self, contract: &Contract) -> Option<Report> {
        // The orders are read first, so that the counts are no older than the report says.
        let catalog = self.in_force.borrow().clone();
        let (steering, executor) =
            (catalog.steering(&contract.name), self.executor.current().with_disabled());
        let monitor = executor.health(&contract.id()).ok()?;
        let mut window = monitor.window();
        window.callers = Default::default();
        Some(Report {
            skill: contract.id(),
            version: contract.version.clone(),
            worker: self.id.clone(),
            past: Past::before(&window, &monitor.total()),
            window,
            window_seconds: monitor.settings().window.as_secs(),
            suspension: monitor.pulse().suspension,
            verdicts: monitor.verdicts(),
            thresholds: *monitor.thresholds(),
            rate_limit: contract.rate_limit,
            serial: Some(steering.serial),
            since: Some(steering.since(&contract.version)),
            is_gone: false,
        })
    }

    pub(super) async fn keep_saving(&self, saved: &mut Saved) {
        let mut has_failed = false;
        loop {
            sleep(TICK).await;
            let result = self.save(saved, REST).await;
            if let (Err(cause), false) =
                (&result, std::mem::replace(&mut has_failed, result.is_err()))
            {
                log!(warn, %cause, "health cannot be saved, so the fleet forgets it when this worker stops");
            }
            if result.is_err_and(|error| error.is::<Denied>()) {
                sleep(AFTER_DENIAL).await;
            }
        }
    }

    /// Saves the reports that have new faults, and those with new calls that are older than `rest`.
    pub(super) async fn save(&self, saved: &mut Saved, rest: Duration) -> Fallible<()> {
        let mut due: Vec<_> =
            self.offers().iter().filter_map(|it| self.report(&it.contract)).collect();
        saved.counts.retain(|skill, _| due.iter().any(|report| report.skill == *skill));
        due.retain(|Report { skill, window, .. }| match saved.counts.get(skill) {
            Some(&(at, calls, faults)) => {
                faults < window.faults
                    || calls != window.calls && window.calls > 0 && at.elapsed() >= rest
            }
            None => window.calls > 0,
        });
        if due.is_empty() || !self.connection.is_up() {
            return Ok(());
        }
        // After a failure it is opened again, since a restarted server may have lost it.
        let bucket = match saved.bucket.take() {
            Some(bucket) => bucket,
            None => health::open(&self.connection).await?,
        };
        try_join_all(due.iter().map(|report| report.save(&self.connection, &bucket))).await?;
        let counts = |it: Report| (it.skill, (Instant::now(), it.window.calls, it.window.faults));
        saved.counts.extend(due.into_iter().map(counts));
        saved.bucket = Some(bucket);
        Ok(())
    }

    pub(super) async fn keep_judging(&self) {
        // For each skill in doubt: how long it rests between judgements, and when the next is due.
        let mut doubts = HashMap::<String, (Duration, Instant)>::new();
        loop {
            sleep(TICK).await;
            let mut offers = self.offers();
            offers.retain(|offer| self.is_in_doubt(&offer.contract));
            doubts.retain(|skill, _| offers.iter().any(|offer| offer.contract.id() == *skill));
            offers.retain(|offer| {
                let (rest, due) =
                    doubts.entry(offer.contract.id()).or_insert((TICK / 4, Instant::now()));
                let is_due = *due <= Instant::now();
                if is_due {
                    (*rest, *due) = (REST.min(*rest * 2), Instant::now() + *rest);
                }
                is_due
            });
            let judged = join_all(offers.iter().map(|offer| self.judge(&offer.contract))).await;
            if let Some(error) = judged.into_iter().find_map(Result::err) {
                log!(warn, %error, "a version with faults cannot be judged, and so is not withdrawn");
                sleep(if error.is_denial() { AFTER_DENIAL } else { REST }).await;
            }
        }
    }

    /// Whether this worker's own counts speak against a version that could give way to another.
    fn is_in_doubt(&self, contract: &Contract) -> bool {
        let (catalog, executor) =
            (self.in_force.borrow().clone(), self.executor.current().with_disabled());
        let record = catalog.records.get(&(contract.name.clone(), contract.version.major));
        let role = catalog.steering(&contract.name).role(&contract.version);
        record.is_some_and(|record| record.versions().len() > 1)
            && !matches!(role, Role::Withdrawn(_) | Role::Retired)
            && executor.health(&contract.id()).is_ok_and(|monitor| {
                let (pulse, least) = (monitor.pulse(), monitor.thresholds().red_compliance);
                pulse.light == Light::Red || pulse.success_rate.is_some_and(|rate| rate < least)
            })
    }

    async fn judge(&self, contract: &Contract) -> Result<()> {
        let (Contract { name, version, .. }, skill) = (contract, contract.id());
        let reports = health::survey(&self.connection, Some(name)).await?;
        let judge = |steering: &mut Steering| {
            let all = Evidence::by_version(reports.iter().filter(|it| it.skill == skill), steering);
            steering.judge(version, &all)
        };
        let mut reason = judge(&mut Steering::clone(self.in_force.borrow().steering(name)));
        if reason.is_some() {
            // It is judged again by the stored orders, which another worker may just have changed.
            let withdraw = |steering: &mut Steering| {
                reason = judge(steering);
                Ok(())
            };
            Bucket::open(&self.connection).await?.steer(name, withdraw).await?;
        }
        if let Some(reason) = reason {
            log!(warn, skill = name.as_str(), %version, reason, "a version is withdrawn");
        }
        Ok(())
    }
}
