//! The health that workers report in their statistics, and the survey that collects it.

use std::collections::HashMap;
use std::time::Duration;

use async_nats::service::Stats;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use skills_core::health::{Monitor, Suspension, Tally};

use super::{Fleet, Result, cannot};

/// The number of workers is unknown, so the survey ends when none has answered for this long.
const SILENCE: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(10);
const ACTION: &str = "ask the workers";

/// What one worker, or all together, know of one skill.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Health {
    pub(super) skill: String,
    pub(crate) window: Tally,
    pub(crate) suspension: Option<Suspension>,
}

impl Health {
    /// The callers' ids are left out, since any client of the fleet can read the statistics.
    pub(super) fn of(monitor: Monitor<'_>) -> Self {
        let mut window = monitor.window();
        window.callers = Default::default();
        Self { skill: monitor.contract().id(), window, suspension: monitor.pulse().suspension }
    }
}

impl Fleet {
    /// The summed health of each skill that has an answering worker, by `name@major`.
    pub(crate) async fn survey(&self) -> Result<HashMap<String, Health>> {
        let client = &self.0.client;
        let inbox = client.new_inbox();
        let answers = client.subscribe(inbox.clone()).await.map_err(cannot(ACTION))?;
        let asked = client.publish_with_reply("$SRV.STATS", inbox, Default::default()).await;
        asked.map_err(cannot(ACTION))?;

        let mut answers = std::pin::pin!(answers.take_until(tokio::time::sleep(LONGEST)));
        let mut all = HashMap::<_, Health>::new();
        while let Ok(Some(answer)) = tokio::time::timeout(SILENCE, answers.next()).await {
            // Other services answer too.
            let stats = serde_json::from_slice::<Stats>(&answer.payload).ok();
            let data = stats.and_then(|mut stats| stats.endpoints.pop()?.data);
            if let Some(Ok(one)) = data.map(serde_json::from_value::<Health>) {
                let sum = all.entry(one.skill).or_default();
                sum.window.merge(&one.window);
                sum.suspension = sum.suspension.or(one.suspension);
            }
        }
        Ok(all)
    }
}
