//! The child processes of one call.

use std::ffi::OsStr;
use std::process::Command;

use parking_lot::Mutex;

use crate::credentials;

/// One process group, which is made for the first child and killed when the call ends.
#[derive(Default)]
pub(crate) struct Children(Mutex<State>);

#[derive(Default)]
enum State {
    #[default]
    None,
    #[cfg(unix)]
    Running(Box<group::ProcessGroup>),
    Ended,
}

impl Children {
    pub(crate) fn command(&self, program: &OsStr) -> Command {
        let mut command = Command::new(program);
        credentials::remove_from(&mut command);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, self.group());
        command
    }

    #[inline]
    pub(crate) fn end(&self) {
        *self.0.lock() = State::Ended;
    }

    #[cfg(unix)]
    fn group(&self) -> i32 {
        /// No group has this id, so a child that should join it does not start.
        const NO_GROUP: i32 = i32::MAX;
        let mut state = self.0.lock();
        if matches!(*state, State::None) {
            match group::ProcessGroup::start() {
                Ok(group) => *state = State::Running(Box::new(group)),
                Err(error) => crate::log::log!(error, %error, "`cx.command` cannot start /bin/sh"),
            }
        }
        if let State::Running(group) = &*state { group.id() } else { NO_GROUP }
    }
}

#[cfg(unix)]
pub(crate) mod group {
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};

    use rustix::process::{Pid, Signal, kill_process_group};

    /// A group of processes that ends when this is dropped or this process dies, even by `kill -9`.
    ///
    /// A group can be joined only while it has a member, so a shell leads it. That shell waits on
    /// a pipe from this process.
    #[derive(Debug)]
    pub struct ProcessGroup {
        /// `None` only while this is dropped.
        leader: Option<Child>,
        has_grace: bool,
    }

    impl ProcessGroup {
        pub(super) fn start() -> io::Result<Self> {
            Ok(Self { leader: Some(leader("")?), has_grace: false })
        }

        /// A group whose members have `seconds` to end by themselves, and 2 more after a `SIGTERM`.
        ///
        /// # Errors
        ///
        /// If `/bin/sh` cannot be started.
        pub fn with_grace(seconds: u64) -> io::Result<Self> {
            let grace = format!("sleep {seconds}; kill -s TERM 0; sleep 2;");
            Ok(Self { leader: Some(leader(&grace)?), has_grace: true })
        }

        /// The id for [`process_group`](CommandExt::process_group).
        pub fn id(&self) -> i32 {
            self.leader.as_ref().map_or(0, |leader| Pid::from_child(leader).as_raw_pid())
        }

        /// Kills the members at once.
        pub fn kill(&self) {
            let pid = self.leader.as_ref().map(Pid::from_child);
            let _ = pid.map(|pid| kill_process_group(pid, Signal::KILL));
        }
    }

    fn leader(before_kill: &str) -> io::Result<Child> {
        let script = format!("trap '' HUP INT TERM; read line; {before_kill} kill -s KILL 0");
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", &script]).env_clear();
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        leader.process_group(0).spawn()
    }

    impl Drop for ProcessGroup {
        fn drop(&mut self) {
            if !self.has_grace {
                self.kill();
            }
            // `wait` closes the pipe first.
            let wait = self.leader.take().map(|mut leader| move || drop(leader.wait()));
            match wait {
                Some(wait) if self.has_grace => drop(std::thread::Builder::new().spawn(wait)),
                Some(mut wait) => wait(),
                None => {}
            }
        }
    }
}
