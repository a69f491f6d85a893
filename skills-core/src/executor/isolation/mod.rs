//! Runs a skill in worker processes that are started from the same binary.
//!
//! The parent keeps the policies, the deadline and both validations. A worker
//! serves one skill, one call at a time, and is killed with its whole process
//! group once a call has been abandoned or a limit passed.

mod conversation;
mod entry;
mod gauge;
mod logs;
mod nested;
mod pool;
mod process;
mod uplink;
mod usage;
mod warden;
mod wire;
mod worker;

use skills_contract::policy::Isolation;

pub(super) use conversation::Lease;
pub use entry::worker_entry;
pub(super) use pool::Pool;
pub use process::kill_workers;
pub(super) use uplink::Uplink;

/// Why this program cannot isolate a skill under these limits.
pub(super) fn problem(limits: Isolation) -> Option<String> {
    if limits != Isolation::default() && !usage::is_measurable() {
        return Some(
            "its memory or CPU limit can only be enforced on Linux, with /proc mounted".to_owned(),
        );
    }
    entry::arguments().err()
}
