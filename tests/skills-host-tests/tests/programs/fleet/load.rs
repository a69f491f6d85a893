//! Clients that keep calling gateways while something happens to the fleet.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use super::{Cluster, call};
use crate::mcp::http::Site;
use crate::mcp::until;

/// Every call has an entry of its own, which a write adds to the ledger.
static ENTRIES: AtomicUsize = AtomicUsize::new(0);

pub(super) struct Ended {
    pub(super) skill: &'static str,
    entry: String,
    pub(super) result: Result<Value, String>,
}

/// Callers who each wait for one reply before their next call.
#[derive(Default)]
pub(super) struct Load {
    ended: Mutex<Vec<Ended>>,
    is_over: AtomicBool,
}

/// Ends the load even if the test panics.
struct Over<'a>(&'a Load);

impl Drop for Over<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, Relaxed);
    }
}

impl Load {
    /// Has a caller for each of `skills` at each site while `event` runs, and waits for their last
    /// replies. `arguments` makes a call's input from its skill and its entry.
    pub(super) fn during(
        sites: &[&Site],
        skills: &[&'static str],
        arguments: fn(&str, &str) -> Value,
        event: impl FnOnce(&Self),
    ) -> Vec<Ended> {
        let load = Self::default();
        thread::scope(|scope| {
            let (_over, load) = (Over(&load), &load);
            for site in sites {
                for &skill in skills {
                    scope.spawn(move || load.keep_calling(site, skill, arguments));
                }
            }
            event(load);
        });
        load.ended.into_inner().unwrap()
    }

    fn keep_calling(&self, site: &Site, skill: &'static str, arguments: fn(&str, &str) -> Value) {
        while !self.is_over.load(Relaxed) {
            let entry = ENTRIES.fetch_add(1, Relaxed).to_string();
            let result = call(site, skill, arguments(skill, &entry));
            // Refusals come at once, and would take the processors from the fleet.
            let is_refused = result.as_ref().is_err_and(|error| error.contains("CIRCUIT_OPEN"));
            self.ended.lock().unwrap().push(Ended { skill, entry, result });
            thread::sleep(Duration::from_millis(if is_refused { 100 } else { 10 }));
        }
    }

    /// Waits until this holds of the calls that end from now on.
    pub(super) fn await_calls(&self, holds: impl Fn(&[Ended]) -> bool) {
        let before = self.ended.lock().unwrap().len();
        until(|| holds(&self.ended.lock().unwrap()[before..]));
    }
}

pub(super) fn errors<'a>(ended: &'a [Ended], skill: &str) -> Vec<&'a String> {
    ended.iter().filter(|it| it.skill == skill).filter_map(|it| it.result.as_ref().err()).collect()
}

/// No write ran twice, each success ran once, and each failure that ran says that it may have.
pub(super) fn check_ledger(cluster: &Cluster, ended: &[Ended], write: &str) {
    let ledger = cluster.ledger();
    let entries: HashSet<_> = ledger.iter().collect();
    assert_eq!(entries.len(), ledger.len(), "a write ran twice");
    for Ended { entry, result, .. } in ended.iter().filter(|it| it.skill == write) {
        let is_told = match result {
            Ok(_) => entries.contains(entry),
            Err(error) => !entries.contains(entry) || error.contains("may have run"),
        };
        assert!(is_told, "{entry}: {result:?}");
    }
}
