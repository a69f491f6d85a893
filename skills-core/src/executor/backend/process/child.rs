//! Starting and killing a worker's process group.

use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use skills_contract::policy::Isolation;

use super::{entry, usage, wire};
use crate::credentials::{self, Credentials};
use crate::stderr;

pub(super) struct Process {
    child: Option<Child>,
    /// What Rust's runtime printed as it aborted, once the output has ended.
    abort_message: mpsc::Receiver<Option<String>>,
}

/// How a process ended.
pub(super) struct Exit {
    pub(super) description: String,
    pub(super) was_refused_memory: bool,
}

const ALLOCATION_FAILED: &str = "memory allocation of ";

/// The workers that have not been reaped, so that their process ids cannot have been reused.
static UNREAPED: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// Kills every worker of this process, as a crash would.
pub fn kill_workers() {
    for &worker in UNREAPED.lock().iter() {
        let _ = kill_process(worker, Signal::KILL);
    }
}

impl Process {
    /// Starts a worker for `skill`, and gives the parent's ends of its main and side sockets.
    pub(super) fn start(
        skill: &str,
        limits: Isolation,
    ) -> io::Result<(Self, UnixStream, UnixStream)> {
        let (ours, theirs) = UnixStream::pair()?;
        // Credentials go through the socket, since the worker's children would inherit variables.
        (&ours).write_all(&wire::frame(&Credentials::for_setup(), &[]))?;
        let (our_side, their_side) = UnixStream::pair()?;
        let (printed, printer) = io::pipe()?;
        let (sender, abort_message) = mpsc::channel();
        thread::Builder::new()
            .name("skill-output".to_owned())
            .spawn(move || sender.send(relay(printed)))?;
        let child = credentials::remove_from(&mut Command::new(this_binary()?))
            .arg0(env::args_os().next().unwrap_or_default())
            .args(entry::arguments().map_err(io::Error::other)?)
            .env(entry::ROLE_VARIABLE, format!("{}:{skill}", std::process::id()))
            // Naming the frames of a backtrace can take more memory than the skill is allowed.
            .envs(limits.memory.map(|_| ("RUST_LIB_BACKTRACE", "0")))
            .stdin(OwnedFd::from(theirs))
            .stdout(OwnedFd::from(their_side))
            .stderr(printer)
            .process_group(0)
            .spawn()?;
        UNREAPED.lock().push(Pid::from_child(&child));
        Ok((Self { child: Some(child), abort_message }, ours, our_side))
    }

    pub(super) fn id(&self) -> u32 {
        self.child.as_ref().map_or(0, Child::id)
    }

    /// Kills whatever is left, and tells how the worker ended.
    pub(super) fn kill(mut self) -> Exit {
        let status = self.kill_and_reap().unwrap_or_default();
        // A daemon that has left the group may hold the pipe open for ever.
        let abort_message =
            self.abort_message.recv_timeout(Duration::from_millis(200)).ok().flatten();
        Exit {
            was_refused_memory: abort_message
                .as_ref()
                .is_some_and(|words| words.starts_with(ALLOCATION_FAILED)),
            description: abort_message
                .map_or_else(|| status.clone(), |words| format!("{status}: {words}")),
        }
    }

    fn kill_and_reap(&mut self) -> Option<String> {
        let mut child = self.child.take()?;
        // This must precede the wait, after which another process may get the same id.
        UNREAPED.lock().retain(|&worker| worker != Pid::from_child(&child));
        let family = usage::family(child.id());
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        kill_each(&family);
        Some(child.wait().map_or_else(|error| error.to_string(), |status| status.to_string()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill_and_reap();
    }
}

/// Kills members of a worker's family one by one, since they may have left its group.
pub(super) fn kill_each(members: &[u32]) {
    for pid in members.iter().filter_map(|&pid| Pid::from_raw(pid.try_into().ok()?)) {
        // A group that it leads may hold orphans, which no list of children has.
        let _ = kill_process_group(pid, Signal::KILL);
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// The path of this program. On Linux it works even if the file has since been replaced.
fn this_binary() -> io::Result<PathBuf> {
    let running = Path::new("/proc/self/exe");
    if running.exists() { Ok(running.into()) } else { env::current_exe() }
}

/// Passes on all that a worker prints to standard error.
fn relay(printed: PipeReader) -> Option<String> {
    const LONGEST_LINE: u64 = 8 << 10;
    let mut printed = BufReader::new(printed);
    let (mut line, mut abort_message) = (Vec::new(), None);
    while matches!((&mut printed).take(LONGEST_LINE).read_until(b'\n', &mut line), Ok(1..)) {
        stderr::print(&line);
        let text = String::from_utf8_lossy(&line);
        if text.starts_with(ALLOCATION_FAILED) || text.starts_with("fatal runtime error") {
            abort_message = Some(text.trim_end().to_owned());
        }
        line.clear();
    }
    abort_message
}
