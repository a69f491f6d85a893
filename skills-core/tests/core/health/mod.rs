//! Live health, and the skills that its tests share.

mod blame;
mod lights;
mod records;
mod starvation;
mod suspension;
mod traces;

use std::time::Duration;

use serde_json::json;
use skills_core::Builder;
use skills_core::health::{Light, Tally};
use skills_core::prelude::*;
use tokio::time::sleep;

use crate::support::{Notes, code};

const MILLI: Duration = Duration::from_millis(1);
const MINUTE: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error, SkillError)]
enum VitalError {
    /// A service is down.
    #[error("down")]
    #[skill_error(fault)]
    Down,
    /// There is no such thing.
    #[error("missing")]
    Missing,
}

/// A fault comes at once, and anything else takes 100 ms or more.
async fn act(what: String) -> Result<String, VitalError> {
    if what == "down" {
        return Err(VitalError::Down);
    }
    sleep(match &*what {
        "hang" => MINUTE,
        "slow" => 900 * MILLI,
        _ => 100 * MILLI,
    })
    .await;
    if what == "missing" { Err(VitalError::Missing) } else { Ok(what) }
}

macro_rules! vitals {
    ($($name:ident($($options:tt)*))*) => {$(
        /// Does as it is told.
        #[skill(read_only, $($options)*)]
        async fn $name(#[schemars(length(max = 10))] what: String) -> Result<String, VitalError> {
            act(what).await
        }
    )*};
}

vitals! {
    vital(timeout = "1s")
    vital_queued(timeout = "1s", max_concurrency = 1)
    vital_retried(retry(max_attempts = 2, on = [Down]))
    vital_backed(fallback(VitalSpareSkill, on = [Down]))
    vital_scoped(scopes = ["vital"])
}

/// Always answers.
#[skill(read_only)]
async fn vital_spare(what: String) -> String {
    sleep(100 * MILLI).await;
    format!("a spare for {what}")
}

/// Hands every error of another skill on as its own.
#[skill(read_only)]
async fn vital_outer(what: String, #[inject] cx: &Context) -> Result<String, Internal> {
    Ok(VitalScopedSkill::call(cx, what).await?)
}

fn input(what: &str) -> String {
    json!({ "what": what }).to_string()
}

async fn send(executor: &Executor, skill: &str, what: &str, times: usize) -> String {
    let mut last = String::new();
    for _ in 0..times {
        last = code(&executor.call_json(skill, input(what)).await).to_owned();
    }
    last
}

fn light(executor: &Executor, skill: &str) -> Light {
    executor.health(skill).unwrap().pulse().light
}

fn runs(executor: &Executor, skill: &str) -> [u64; 3] {
    let Tally { ran, faults, excused, .. } = executor.health(skill).unwrap().window();
    [ran, faults, excused]
}

fn watched(builder: Builder) -> (Executor, Notes) {
    let heard = Notes::default();
    let notes = heard.clone();
    let builder = builder.on_health_change(move |change| {
        notes.add(format!("{} → {} {:?}", change.from, change.to, change.suspension));
    });
    (builder.build().unwrap(), heard)
}
