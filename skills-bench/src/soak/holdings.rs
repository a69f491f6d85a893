//! What this process holds, as Linux tells it in /proc.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::heap;

/// Idle threads and spare workers end after 10 s.
const LONGEST_REST: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Serialize)]
pub struct Holdings {
    pub stage: &'static str,
    pub threads: usize,
    pub descriptors: usize,
    /// Children, with those that have ended and were not waited for.
    pub processes: usize,
    /// Since the counters were turned on.
    pub heap_bytes: isize,
    pub resident_bytes: isize,
}

impl Holdings {
    pub fn now(stage: &'static str) -> Result<Self> {
        let status = fs::read_to_string("/proc/self/status").context("the soak needs Linux")?;
        let resident_kib = field(&status, "VmRSS:").context("/proc gives no resident size")?;
        let is_child = |process: &fs::DirEntry| {
            let status = fs::read_to_string(process.path().join("status")).unwrap_or_default();
            field(&status, "PPid:") == Some(std::process::id() as isize)
        };
        let processes = fs::read_dir("/proc")?.flatten().filter(is_child).count();
        let threads = fs::read_dir("/proc/self/task")?.count();
        let descriptors = fs::read_dir("/proc/self/fd")?.count();
        drop(status);
        Ok(Self {
            stage,
            threads,
            descriptors,
            processes,
            heap_bytes: heap::growth(),
            resident_bytes: resident_kib * 1024,
        })
    }

    /// The holdings once they are back at `earlier`, or when they should long have been.
    pub fn after_rest(stage: &'static str, earlier: &Self) -> Result<Self> {
        let start = Instant::now();
        loop {
            thread::sleep(Duration::from_millis(200));
            let now = Self::now(stage)?;
            if now.counts() == earlier.counts() || start.elapsed() > LONGEST_REST {
                return Ok(now);
            }
        }
    }

    pub fn counts(&self) -> [(&'static str, usize); 3] {
        [
            ("threads", self.threads),
            ("descriptors", self.descriptors),
            ("processes", self.processes),
        ]
    }
}

fn field(status: &str, label: &str) -> Option<isize> {
    let rest = status.lines().find_map(|line| line.strip_prefix(label))?;
    rest.split_whitespace().next()?.parse().ok()
}
