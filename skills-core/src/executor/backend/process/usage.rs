//! What a worker and its descendants use, as Linux tells it in /proc.

use std::collections::VecDeque;
use std::fs;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use skills_contract::{CpuLimit, MemoryLimit};

// The numbers of fields in `/proc/PID/stat`.
const PARENT: usize = 4;
const CPU_TIMES: [usize; 4] = [14, 15, 16, 17];
const SIZE: usize = 23;
const RESIDENT_PAGES: usize = 24;
const STACK: usize = 28;

pub(super) fn is_measurable() -> bool {
    peak_bytes(std::process::id()).is_some()
}

/// The most memory that has been resident since the peak was last reset.
pub(super) fn peak_bytes(pid: u32) -> Option<u64> {
    field_bytes(&read(&format!("/proc/{pid}/status"))?, "VmHWM:")
}

/// What this process, and the children that it has waited for, have read and written.
pub(super) fn own_io_bytes() -> Option<u64> {
    let io = read("/proc/self/io")?;
    Some(field(&io, "rchar:")? + field(&io, "wchar:")?)
}

/// `worker` first, then all that it has started.
pub(super) fn family(worker: u32) -> Vec<u32> {
    let mut family = vec![worker];
    let mut next = 0;
    while let Some(&pid) = family.get(next) {
        for thread in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            family
                .extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        next += 1;
    }
    family
}

/// Fails if the processes together are past the limit, or if the worker alone has ever been.
pub(super) fn check_memory(family: &[u32], limit: MemoryLimit) -> Result<(), String> {
    let peak = family.first().and_then(|&worker| peak_bytes(worker)).unwrap_or(0);
    let are_past = || family.iter().filter_map(|&pid| own_bytes(pid)).sum::<u64>() > limit.bytes();
    // Twice, since a child that starts its program during a reading may show its parent's pages.
    if peak > limit.bytes() || family.len() > 1 && are_past() && are_past() {
        return Err(memory_passed(limit));
    }
    Ok(())
}

fn own_bytes(pid: u32) -> Option<u64> {
    let [parent, own @ ..] = stat(pid, [PARENT, RESIDENT_PAGES, SIZE, STACK])?;
    let parent = stat(parent.try_into().ok()?, [RESIDENT_PAGES, SIZE, STACK]).unwrap_or_default();
    Some(own_pages(own, parent) * rustix::param::page_size() as u64)
}

/// Until it starts its program, a new child has its parent's layout and shows its parent's pages,
/// which must not count twice. Each array has resident pages, size and the stack's address.
fn own_pages([pages, layout @ ..]: [u64; 3], [inherited, parents @ ..]: [u64; 3]) -> u64 {
    if layout == parents { pages.saturating_sub(inherited) } else { pages }
}

/// A worker's status file, kept open because it is read after every call.
pub(super) struct PeakGauge {
    worker: u32,
    limit: MemoryLimit,
    status: fs::File,
}

impl PeakGauge {
    pub(super) fn open(worker: u32, limit: MemoryLimit) -> std::io::Result<Self> {
        Ok(Self { worker, limit, status: fs::File::open(format!("/proc/{worker}/status"))? })
    }

    /// Fails if the worker has ever been past its limit.
    pub(super) fn check(&self) -> Result<(), String> {
        let mut status = [0; 4096];
        match self.status.read_at(&mut status, 0) {
            // A user in hundreds of groups has a longer file.
            Ok(length) if length < status.len() => {
                let peak = field_bytes(&String::from_utf8_lossy(&status[..length]), "VmHWM:");
                match peak.is_some_and(|peak| peak > self.limit.bytes()) {
                    true => Err(memory_passed(self.limit)),
                    false => Ok(()),
                }
            }
            _ => check_memory(&[self.worker], self.limit),
        }
    }
}

pub(super) fn memory_passed(limit: MemoryLimit) -> String {
    format!("the skill passed its memory limit of {limit}")
}

fn read(path: &str) -> Option<String> {
    // Sized beforehand, since /proc gives no length and would be read in small pieces.
    let mut text = String::with_capacity(4096);
    std::io::Read::read_to_string(&mut fs::File::open(path).ok()?, &mut text).ok()?;
    Some(text)
}

fn stat<const N: usize>(pid: u32, numbers: [usize; N]) -> Option<[u64; N]> {
    let text = read(&format!("/proc/{pid}/stat"))?;
    // The name in field 2 may hold anything, and ends at the last bracket.
    let fields = text.rsplit_once(')')?.1.split_whitespace();
    let value = |number: usize| fields.clone().nth(number - 3)?.parse().ok();
    Some(numbers.map(|number| value(number).unwrap_or(0)))
}

fn field_bytes(status: &str, label: &str) -> Option<u64> {
    field(status, label).map(|kibibytes| kibibytes * 1024)
}

fn field(text: &str, label: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

/// The processor time of one call, over a sliding window.
#[derive(Default)]
pub(super) struct CpuHistory(VecDeque<(Instant, Duration)>);

impl CpuHistory {
    pub(super) fn check(&mut self, family: &[u32], limit: CpuLimit) -> Result<(), String> {
        self.add(Instant::now(), family.iter().filter_map(|&pid| cpu_time(pid)).sum(), limit)
    }

    fn add(&mut self, now: Instant, used: Duration, limit: CpuLimit) -> Result<(), String> {
        self.0.push_back((now, used));
        let spans_window = |&(then, _): &(Instant, Duration)| now - then >= limit.window();
        while self.0.get(1).is_some_and(spans_window) {
            self.0.pop_front();
        }
        match self.0.front().filter(|sample| spans_window(sample)) {
            Some(&(then, before))
                if used.saturating_sub(before) * 100 > (now - then) * limit.percent() =>
            {
                Err(format!("the skill passed its CPU limit of {limit}"))
            }
            _ => Ok(()),
        }
    }
}

/// The CPU time of a process, and of the children that it has waited for.
pub(super) fn cpu_time(pid: u32) -> Option<Duration> {
    let ticks: u64 = stat(pid, CPU_TIMES)?.iter().sum();
    Some(Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second at which a call that uses these shares, a second each, passes `80%/5s`.
    fn passed_at(percents: &[u64]) -> Option<usize> {
        let (limit, start) = ("80%/5s".parse().unwrap(), Instant::now());
        let mut history = CpuHistory::default();
        (0..=percents.len()).find(|&second| {
            let used = Duration::from_millis(percents[..second].iter().sum::<u64>() * 10);
            history.add(start + Duration::from_secs(second as u64), used, limit).is_err()
        })
    }

    #[test]
    fn a_forked_child_counts_with_what_it_holds_beyond_its_parent() {
        let children = [[13, 900, 7], [49, 900, 7], [49, 300, 8]];
        assert_eq!(children.map(|child| own_pages(child, [13, 900, 7])), [0, 36, 49]);
    }

    #[test]
    fn only_a_whole_window_above_the_share_passes_the_limit() {
        assert_eq!(passed_at(&[100; 9]), Some(5));
        assert_eq!(passed_at(&[0, 0, 0, 100, 100, 100, 100, 100]), Some(8));
        assert_eq!(passed_at(&[100, 100, 100, 100, 0, 100, 100, 100, 100]), None);
    }
}
