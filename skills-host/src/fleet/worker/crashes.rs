//! A worker that crashes reports no fault. So each one saves a report before it takes a call, and
//! the next to start counts those that have gone without saying that they stop.

use std::collections::HashMap;
use std::time::Duration;

use skills_core::Contract;
use skills_core::extend::log::log;
use tokio::time::{Instant, sleep, timeout};

use super::Shared;
use super::health::Saved;
use crate::fleet::Fallible;
use crate::fleet::contracts::POLL_INTERVAL;
use crate::fleet::health::{self, Evidence, Report};

/// A worker starts without the count if that takes longer.
const LONGEST_COUNT: Duration = Duration::from_secs(5);

/// By `name@major`: the crashes in a row before this worker, when they were counted, and the
/// version's `since` at that time.
#[derive(Default)]
pub(super) struct Crashes(HashMap<String, (u32, Instant, i64)>);

impl Crashes {
    /// The row ends when this worker has lasted for a `window`, or the version is judged afresh.
    pub(super) fn count(&self, skill: &str, since: i64, window: Duration) -> u32 {
        let current = self.0.get(skill).filter(|(_, at, of)| *of == since && at.elapsed() < window);
        current.map_or(0, |&(count, ..)| count)
    }
}

impl Shared {
    /// Withdraws each version whose workers keep crashing, before this one takes a call.
    pub(super) async fn check_crashes(&self, saved: &mut Saved) {
        let counted = timeout(LONGEST_COUNT, self.count_crashes(saved)).await;
        match counted.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            // Callers get time for two looks at the store, or their calls would crash this worker too.
            Ok(true) => sleep(POLL_INTERVAL * 2).await,
            Ok(false) => {}
            Err(cause) => {
                log!(warn, %cause, "crashes cannot be counted, and so withdraw no version")
            }
        }
    }

    /// Tells whether it has withdrawn a version.
    async fn count_crashes(&self, saved: &mut Saved) -> Fallible<bool> {
        let mut offers = self.offers();
        offers.retain(|offer| self.has_rival(&offer.contract));
        if offers.is_empty() {
            return Ok(false);
        }
        let is_own = |it: &Report| {
            offers
                .iter()
                .any(|own| own.contract.version == it.version && own.contract.id() == it.skill)
        };
        let (earlier, mut reports) = (health::saved(&self.connection, None).await?, Vec::new());
        // A survey takes half a second, which the first worker of a version is spared.
        if earlier.iter().any(|report| report.is_running && is_own(report)) {
            reports = health::survey(&self.connection, None).await?;
            health::add_gone(&mut reports, earlier);
        }
        let mut has_withdrawn = false;
        for contract @ Contract { name, version, .. } in offers.iter().map(|it| &it.contract) {
            let (skill, steering) = (contract.id(), self.in_force.borrow().steering(name).clone());
            let all =
                Evidence::by_version(reports.iter().filter(|it| it.skill == skill), &steering);
            if let Some(count) = all.get(version).map(|it| it.crashes).filter(|&count| count > 0) {
                self.crashes
                    .lock()
                    .0
                    .insert(skill, (count, Instant::now(), steering.since(version)));
                has_withdrawn |= self.judge(contract, &reports).await?;
            }
        }
        let first = offers.iter().filter_map(|offer| self.report(&offer.contract)).collect();
        self.store(saved, first).await?;
        Ok(has_withdrawn)
    }
}
