//! Saves a worker's reports, and withdraws a version of its own that does worse than another.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use async_nats::jetstream::kv::Store;
use futures_util::future::{join_all, try_join_all};
use skills_core::Contract;
use skills_core::extend::fleet::blocked_step;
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
    /// The last report, and its time.
    reports: HashMap<String, (Instant, Report)>,
    /// The worker has been told to stop, so its end will be no crash.
    pub(super) is_stopping: bool,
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
        let (span, since) = (monitor.settings().window, steering.since(&contract.version));
        let total = monitor.total();
        Some(Report {
            skill: contract.id(),
            version: contract.version.clone(),
            worker: self.id.clone(),
            past: Past::before(&window, &total),
            window,
            window_seconds: span.as_secs(),
            suspension: monitor.pulse().suspension,
            verdicts: monitor.verdicts(),
            thresholds: *monitor.thresholds(),
            rate_limit: contract.rate_limit,
            serial: steering.serial,
            since,
            is_running: true,
            earlier_crashes: self.crashes.lock().count(&contract.id(), since, span),
            blocked_step: blocked_step(&self.executor, &contract.id()),
            last_call: self.last_call(contract.id(), total.calls),
            is_gone: false,
        })
    }

    /// When a report first had this many calls. One is made at each tick, so calls need no clock for it.
    fn last_call(&self, skill: String, calls: u64) -> Option<i64> {
        let mut all = self.last_calls.lock();
        let (counted, time) = all.entry(skill).or_default();
        if std::mem::replace(counted, calls) < calls {
            *time = SystemTime::UNIX_EPOCH.elapsed().ok().map(|it| it.as_secs().cast_signed());
        }
        *time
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

    /// Saves the reports that have new faults, those with new calls that are older than `rest`,
    /// and those that say for the first time that the worker stops, or has dropped a skill.
    pub(super) async fn save(&self, saved: &mut Saved, rest: Duration) -> Fallible<()> {
        let mut due: Vec<_> =
            self.offers().iter().filter_map(|it| self.report(&it.contract)).collect();
        due.iter_mut().for_each(|report| report.is_running = !saved.is_stopping);
        let dropped = saved.reports.extract_if(|skill, _| due.iter().all(|it| it.skill != *skill));
        let dropped = dropped.map(|(_, (_, last))| last).filter(|last| last.is_running);
        let dropped = Vec::from_iter(dropped.map(|last| Report { is_running: false, ..last }));
        due.retain(|Report { skill, window, is_running, .. }| match saved.reports.get(skill) {
            Some((at, last)) => {
                last.window.faults < window.faults
                    || last.is_running != *is_running
                    || last.window.calls != window.calls && window.calls > 0 && at.elapsed() >= rest
            }
            None => window.calls > 0,
        });
        due.extend(dropped);
        self.store(saved, due).await
    }

    pub(super) async fn store(&self, saved: &mut Saved, due: Vec<Report>) -> Fallible<()> {
        if due.is_empty() || !self.connection.is_up() {
            return Ok(());
        }
        // After a failure it is opened again, since a restarted server may have lost it.
        let bucket = match saved.bucket.take() {
            Some(bucket) => bucket,
            None => health::open(&self.connection).await?,
        };
        try_join_all(due.iter().map(|report| report.save(&self.connection, &bucket))).await?;
        saved.reports.extend(due.into_iter().map(|it| (it.skill.clone(), (Instant::now(), it))));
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
            let judged = join_all(offers.iter().map(async |offer| {
                let reports = health::survey(&self.connection, Some(&offer.contract.name)).await?;
                self.judge(&offer.contract, &reports).await
            }))
            .await;
            if let Some(error) = judged.into_iter().find_map(Result::err) {
                log!(warn, %error, "a version with faults cannot be judged, and so is not withdrawn");
                sleep(if error.is_denial() { AFTER_DENIAL } else { REST }).await;
            }
        }
    }

    /// Whether the version is in use, and the fleet has another that it could give way to.
    pub(super) fn has_rival(&self, Contract { name, version, .. }: &Contract) -> bool {
        let catalog = self.in_force.borrow();
        let is_in_use =
            |it| !matches!(catalog.steering(name).role(it), Role::Withdrawn(_) | Role::Retired);
        let record = catalog.records.get(&(name.clone(), version.major));
        let mut others = record.iter().flat_map(|it| it.versions()).map(|it| &it.version);
        is_in_use(version) && others.any(|other| other != version && is_in_use(other))
    }

    /// Whether this worker's own counts speak against a version that could give way to another.
    fn is_in_doubt(&self, contract: &Contract) -> bool {
        let executor = self.executor.current().with_disabled();
        self.has_rival(contract)
            && executor.health(&contract.id()).is_ok_and(|monitor| {
                let (pulse, least) = (monitor.pulse(), monitor.thresholds().red_compliance);
                pulse.light == Light::Red || pulse.success_rate.is_some_and(|rate| rate < least)
            })
    }

    /// Tells whether it has withdrawn the version.
    pub(super) async fn judge(&self, contract: &Contract, reports: &[Report]) -> Result<bool> {
        let (Contract { name, version, .. }, skill) = (contract, contract.id());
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
        if let Some(reason) = &reason {
            log!(warn, skill = name.as_str(), %version, reason, "a version is withdrawn");
        }
        Ok(reason.is_some())
    }
}
