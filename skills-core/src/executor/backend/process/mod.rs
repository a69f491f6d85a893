//! Runs a skill in worker processes that are started from the same binary.
//!
//! The parent keeps the policies, the deadline and both validations. A worker
//! serves one skill, one call at a time, and is killed with its whole process
//! group once a call has been abandoned or a limit passed.

mod child;
mod entry;
mod gauge;
mod lease;
mod logs;
mod nested;
mod parent;
mod pool;
mod supervisor;
mod usage;
mod wire;
mod worker;

use skills_contract::policy::Isolation;

pub use child::kill_workers;
pub use entry::worker_entry;
pub(crate) use lease::Lease;
pub(crate) use parent::ParentLink;
pub(crate) use pool::Pool;

/// Why this program cannot isolate a skill under these limits.
pub(crate) fn problem(limits: Isolation) -> Option<String> {
    if limits != Isolation::default() && !usage::is_measurable() {
        return Some(
            "its memory or CPU limit can only be enforced on Linux, with /proc mounted".to_owned(),
        );
    }
    entry::arguments().err()
}

/// What a worker has its parent do with the run of a pipeline, whose undo steps the parent keeps.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) enum RunOrder {
    EndStep { saves: bool },
    Commit,
    Undo,
}
