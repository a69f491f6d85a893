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
    Running(Box<group::Group>),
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
            match group::Group::start() {
                Ok(group) => *state = State::Running(Box::new(group)),
                Err(error) => crate::log::log!(error, %error, "`cx.command` cannot start /bin/sh"),
            }
        }
        if let State::Running(group) = &*state { group.id() } else { NO_GROUP }
    }
}

#[cfg(unix)]
mod group {
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};

    use rustix::process::{Pid, Signal, kill_process_group};

    /// A group can be joined only while it has a member, so a shell leads it. That shell waits on
    /// a pipe from this process, and kills the group if this process dies, even by `kill -9`.
    pub(super) struct Group(Child);

    impl Group {
        pub(super) fn start() -> io::Result<Self> {
            let mut leader = Command::new("/bin/sh");
            leader.args(["-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"]).env_clear();
            leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            leader.process_group(0).spawn().map(Self)
        }

        pub(super) fn id(&self) -> i32 {
            Pid::from_child(&self.0).as_raw_pid()
        }
    }

    impl Drop for Group {
        fn drop(&mut self) {
            let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
            let _ = self.0.wait();
        }
    }
}
