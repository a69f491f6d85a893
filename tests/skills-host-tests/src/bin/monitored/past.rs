//! Invented counts for the days before now, in which each skill had three versions.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fastrand::Rng;
use skills_core::health::{Cluster, Tally};
use skills_core::{Contract, Registry, SetupError, codes};
use skills_host::history::History;

use crate::fleet::{CALLERS, FAILING};

pub(crate) fn invent(history: &History, registry: &Registry, days: u64) -> Result<(), SetupError> {
    let mut random = Rng::with_seed(7);
    let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs() / 3600;
    for contract in registry.iter() {
        let versions = [0, 1, 2].map(|steps| earlier(contract, steps));
        // A day is one row however it is filled, so most skills get theirs in one step.
        let step = if contract.goal.is_some() { 1 } else { 24 };
        let (bad_day, is_failing) = (random.u64(..3 * days.max(1)), contract.name == FAILING);
        let counts =
            (2..days * 24).rev().filter(|hours_ago| (hours_ago - 2) % step == 0).map(|hours_ago| {
                let (hour, days_ago) = (now - hours_ago, hours_ago / 24);
                let fault_rate = match days_ago {
                    0..5 if is_failing => 0.8 - days_ago as f64 * 0.15,
                    _ if days_ago == bad_day => 0.005 + random.f64() * 0.007,
                    _ => 0.001,
                };
                let calls = if step == 1 {
                    office_calls(hour, &mut random)
                } else {
                    random.u64(2000..3000)
                };
                let version = &versions[usize::from(days_ago >= 5) + usize::from(days_ago >= 18)];
                (
                    version,
                    UNIX_EPOCH + Duration::from_hours(hour),
                    tally(calls, fault_rate, &mut random),
                )
            });
        history.import(counts)?;
    }
    Ok(())
}

fn earlier(contract: &Contract, steps: u64) -> Contract {
    let mut earlier = contract.clone();
    earlier.version.minor = earlier.version.minor.saturating_sub(steps);
    if earlier.version != contract.version {
        earlier.timeout_ms -= 10_000 * steps;
        earlier.note = Some("The timeout is tested against the slowest recorded call.".into());
    }
    earlier
}

fn office_calls(hour: u64, random: &mut Rng) -> u64 {
    let is_weekend = (hour / 24 + 3) % 7 >= 5;
    let busy = 60_u64.saturating_sub(8 * (hour % 24).abs_diff(12)) / if is_weekend { 4 } else { 1 };
    busy + random.u64(1..4 + busy / 2)
}

fn tally(calls: u64, fault_rate: f64, random: &mut Rng) -> Tally {
    let refusals = random.u64(..=calls / 10);
    let ran = calls - refusals;
    let faults = (ran as f64 * fault_rate + random.f64()) as u64;
    let mut tally = Tally::of_runs(ran, faults);
    tally.calls = calls;
    let pace = 1.0 + 4.0 * fault_rate;
    for _ in 0..calls.min(100) {
        tally
            .latencies
            .record(Duration::from_secs_f64(0.02 * pace * (3.0 * random.f64().powi(2)).exp()));
    }
    let mut left = calls;
    for caller in CALLERS {
        let share = if caller == CALLERS[4] { left } else { left / 2 };
        tally.callers.add(caller.into(), share);
        left -= share;
    }
    let unknown = refusals / 3;
    let clusters = [
        (codes::TIMEOUT, "", "", "", faults),
        (codes::INVALID_INPUT, "/number", "type", "must be an integer", refusals - unknown),
        (codes::INVALID_INPUT, "/*", "additionalProperties", "is not a known field", unknown),
    ];
    for (code, path, rule, demand, count) in clusters.into_iter().filter(|cluster| cluster.4 > 0) {
        *tally.errors.entry(code.into()).or_default() += count;
        let [code, path, rule, demand] = [code, path, rule, demand].map(String::from);
        let mut cluster = Cluster::default();
        (cluster.code, cluster.path, cluster.rule, cluster.demand) = (code, path, rule, demand);
        tally.clusters.add(cluster, count);
    }
    tally
}
