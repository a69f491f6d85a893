//! The checks of a soak, and its report.

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
    sync::Arc,
    time::Duration,
};

use serde::Serialize;

use super::{
    WARM_UP_CALLS,
    callers::{CALLERS, Heard, Log, Record},
    holdings::Holdings,
    plan::{FELL_BACK, GOVERNED, OK},
    skills::{RATE_LIMIT, SLOTS, most_at_once},
};
use crate::report::table;

/// Room for queues that have grown, and for health's latency buckets, of which more fill with time.
/// In a full run it is less than three bytes a call.
const HEAP_ALLOWANCE: isize = 256 << 10;
/// The allocator keeps pages that it has freed, and the stacks of threads that have ended.
const RESIDENT_ALLOWANCE: isize = 16 << 20;

#[derive(Serialize)]
pub struct Checks {
    pub passed: bool,
    /// With the warm-up, like the endings and the checks. The seconds are without it.
    calls: usize,
    seconds: f64,
    endings: BTreeMap<&'static str, usize>,
    holdings: [Holdings; 6],
    checks: Vec<Check>,
    /// The first calls that failed a check.
    offenders: Vec<String>,
}

#[derive(Serialize)]
struct Check {
    what: String,
    expected: String,
    found: String,
    passed: bool,
}

impl Checks {
    pub fn new(log: &Arc<Log>, took: Duration, holdings: [Holdings; 6]) -> Self {
        let mut checks = Self {
            passed: true,
            calls: log.records.len(),
            seconds: took.as_secs_f64(),
            endings: BTreeMap::new(),
            holdings,
            checks: Vec::new(),
            offenders: Vec::new(),
        };
        checks.check_replies(log);
        checks.check_limits(log);
        checks.check_holdings();
        let observers = Arc::strong_count(log) - 1;
        checks.equal("observers that outlive the executor", 0, observers);
        checks
    }

    fn check_replies(&mut self, log: &Log) {
        let mut ids = HashSet::new();
        for number in 0..self.calls {
            let record = log.record(number);
            *self.endings.entry(ending(&record)).or_default() += 1;
            ids.extend(record.observed.map(|(id, _)| id));
        }
        self.equal("distinct call ids", self.calls, ids.len());
        self.each(log, "calls that were answered or dropped", |record| {
            Some(record.heard != Heard::Nothing)
        });
        self.each(log, "calls with exactly one final outcome", |record| {
            Some(record.final_outcomes == 1)
        });
        self.each(log, "final outcomes that match the reply", |record| {
            Some(record.observed.is_some_and(|observed| match record.heard {
                Heard::Reply(id, FELL_BACK) => observed == (id, OK),
                Heard::Reply(id, ending) => observed == (id, ending),
                Heard::Dropped | Heard::Nothing => observed.1 == "CANCELLED",
            }))
        });
        self.each(log, "healthy calls that succeeded", |record| {
            record.call.is_healthy().then(|| ending(record) == OK)
        });
        self.each(log, "other calls that ended as planned", |record| {
            let as_planned =
                record.heard == Heard::Dropped || record.call.endings.contains(&ending(record));
            (!record.call.is_healthy()).then_some(as_planned)
        });
        self.each(log, "calls with the planned number of attempts", |record| {
            Some(record.absorbed_failures == record.call.absorbed_failures())
        });
    }

    fn check_limits(&mut self, log: &Log) {
        for skill in GOVERNED {
            let found = most_at_once(&log.folder, skill);
            self.equal(&format!("most calls at once in {skill}"), SLOTS, found);
        }
        let was_admitted = |&number: &usize| {
            let record = log.record(number);
            record.call.skill == "rationed" && ending(&record) == OK
        };
        let admitted = (0..self.calls).filter(was_admitted).count();
        self.equal("calls that the rate limit let in", RATE_LIMIT, admitted);
    }

    fn check_holdings(&mut self) {
        let [bare, built, warm, _, rested, dropped] = self.holdings;
        for (now, earlier) in [(warm, built), (rested, built), (dropped, bare)] {
            for ((what, found), (_, expected)) in now.counts().into_iter().zip(earlier.counts()) {
                self.equal(&format!("{}: {what}", now.stage), expected, found);
            }
        }
        for now in [rested, dropped] {
            for (what, growth, allowance) in [
                ("heap", now.heap_bytes - warm.heap_bytes, HEAP_ALLOWANCE),
                ("resident", now.resident_bytes - warm.resident_bytes, RESIDENT_ALLOWANCE),
            ] {
                self.add(Check {
                    what: format!("{}: {what} bytes beyond the warm-up's", now.stage),
                    expected: format!("at most {allowance}"),
                    found: growth.to_string(),
                    passed: growth <= allowance,
                });
            }
        }
    }

    /// `judge` gives `None` for a call that the check is not about.
    fn each(&mut self, log: &Log, what: &str, judge: impl Fn(&Record) -> Option<bool>) {
        let (mut judged, mut right) = (0, 0);
        for number in 0..self.calls {
            let record = log.record(number);
            let Some(is_right) = judge(&record) else {
                continue;
            };
            judged += 1;
            right += usize::from(is_right);
            if !is_right && self.offenders.len() < 20 {
                let (call, ending) = (record.call, ending(&record));
                self.offenders.push(format!("not among the {what}: {number}, {call:?}, {ending}"));
            }
        }
        self.equal(what, judged, right);
    }

    fn equal(&mut self, what: &str, expected: usize, found: usize) {
        self.add(Check {
            what: what.to_owned(),
            expected: expected.to_string(),
            found: found.to_string(),
            passed: found == expected,
        });
    }

    fn add(&mut self, check: Check) {
        self.passed &= check.passed;
        self.checks.push(check);
    }
}

fn ending(record: &Record) -> &'static str {
    match record.heard {
        Heard::Nothing => "no reply",
        Heard::Dropped => "dropped",
        Heard::Reply(_, ending) => ending,
    }
}

impl fmt::Display for Checks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (calls, seconds) = (self.calls - WARM_UP_CALLS, self.seconds);
        writeln!(
            f,
            "{calls} calls from {CALLERS} callers in {seconds:.1} s, after {WARM_UP_CALLS} to warm up.\n"
        )?;
        let endings = self.endings.iter();
        let rows = endings.map(|(ending, calls)| vec![ending.to_string(), calls.to_string()]);
        writeln!(f, "{}\n", table(1, &["Ending", "Calls"], rows))?;

        let header = ["Stage", "Threads", "Descriptors", "Processes", "Heap kB", "Resident kB"];
        let rows = self.holdings.iter().map(|now| {
            let mut row = vec![now.stage.to_owned()];
            row.extend(now.counts().map(|(_, count)| count.to_string()));
            row.extend(
                [now.heap_bytes, now.resident_bytes].map(|bytes| (bytes / 1000).to_string()),
            );
            row
        });
        writeln!(f, "{}\n", table(1, &header, rows))?;

        let rows = self.checks.iter().map(|check| {
            let checks = if check.passed { "passed" } else { "FAILED" };
            [&*check.what, &check.expected, &check.found, checks].map(str::to_owned).into()
        });
        writeln!(f, "{}", table(1, &["Check", "Expected", "Found", "Result"], rows))?;
        self.offenders.iter().try_for_each(|call| writeln!(f, "{call}"))
    }
}
