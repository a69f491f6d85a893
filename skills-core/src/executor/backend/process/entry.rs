//! Turns a process into a worker, and checks at start-up that this program can start workers.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::parent_id;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, thread};

use rustix::process::{getpgrp, getpid};

use super::worker;
use crate::define::descriptor::WORKER_TESTS;
use crate::{Builder, SetupError};

/// Holds `PARENT_PID:NAME@MAJOR`.
pub(super) const ROLE_VARIABLE: &str = "SKILLS_WORKER";

static HAS_ENTRY: AtomicBool = AtomicBool::new(false);

/// Lets a program with its own `main` run isolated skills. Call it first.
///
/// A worker is this same program, started again with the same arguments. There
/// this function runs `setup`, serves calls and never returns. In the program
/// itself it returns at once. A test binary uses [`worker_test!`](crate::worker_test).
///
/// ```no_run
/// use skills_core::{Builder, Executor, SetupError};
///
/// async fn setup() -> Result<Builder, SetupError> {
///     Ok(Executor::builder())
/// }
///
/// #[tokio::main]
/// async fn main() -> Result<(), SetupError> {
///     skills_core::worker_entry(setup);
///     let executor = setup().await?.build()?;
///     Ok(())
/// }
/// ```
pub fn worker_entry(setup: impl AsyncFnOnce() -> Result<Builder, SetupError> + Send) {
    HAS_ENTRY.store(true, Relaxed);
    if let Some((parent, skill)) = role() {
        // The worker runs on a new thread, since this one may be inside a Tokio runtime already.
        let _ = thread::scope(|scope| {
            let serving =
                thread::Builder::new().stack_size(crate::executor::backend::thread::STACK_BYTES);
            serving
                .spawn_scoped(scope, || worker::serve(&skill, parent, setup))
                .map(thread::ScopedJoinHandle::join)
        });
        worker::end();
    }
}

/// The parent and the skill that this process is a worker for. A program that a skill starts
/// inherits the variable, but has another parent.
fn role() -> Option<(u32, String)> {
    let role = env::var(ROLE_VARIABLE).ok()?;
    let (parent, skill) = role.split_once(':')?;
    let parent = parent.parse().ok()?;
    // A worker whose parent died as it started must not run the program either.
    (parent_id() == parent || has_parents_socket()).then(|| (parent, skill.to_owned()))
}

/// A worker leads its process group, and begins with a socket for its standard input.
fn has_parents_socket() -> bool {
    let input =
        std::io::stdin().as_fd().try_clone_to_owned().and_then(|it| File::from(it).metadata());
    getpgrp() == getpid() && input.is_ok_and(|input| input.file_type().is_socket())
}

/// The arguments that lead a copy of this program to [`worker_entry`].
pub(super) fn arguments() -> Result<Vec<OsString>, String> {
    if role().is_some() {
        return Err("this process is a worker, but built an executor before it reached `worker_entry`: call that first".to_owned());
    }
    match WORKER_TESTS.iter().flatten().next() {
        Some(path) => {
            let name = path.split_once("::").map_or(*path, |(_crate, name)| name);
            Ok([name, "--exact", "--nocapture"].map(OsString::from).into())
        }
        None if HAS_ENTRY.load(Relaxed) => Ok(env::args_os().skip(1).collect()),
        None => Err("it is isolated, but this program cannot start workers: call `skills_core::worker_entry(setup)` first in \
                     `main` or, in a test binary, add `skills_core::worker_test!(setup);`"
            .to_owned()),
    }
}
