//! A NATS server and those who answer on it, each in a process of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::host;

/// It is killed when it is dropped.
pub struct Process {
    child: Child,
    _state: TempDir,
}

impl Process {
    /// The server, on a free port of this machine, and its URL.
    pub fn server() -> Result<(Self, String)> {
        let state = TempDir::new()?;
        let mut command = Command::new("nats-server");
        // With -1, the server picks the port.
        command.args(["-js", "-a", "127.0.0.1", "-p", "-1", "-sd"]).arg(state.path());
        let (server, log) =
            Self::start(command, state, "Server is ready").context("nats-server")?;
        let address = log.lines().find_map(|line| line.split_once("client connections on "));
        Ok((server, format!("nats://{}", address.context("nats-server names no address")?.1)))
    }

    /// This program, with other arguments.
    pub fn responder(arguments: &[&str]) -> Result<Self> {
        let state = TempDir::new()?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(arguments).env("XDG_STATE_HOME", state.path());
        if arguments[0] == "serve" {
            command.env(host::SKILLS, "");
        }
        Ok(Self::start(command, state, "serving")?.0)
    }

    /// Waits until the process has written `ready`, and gives its log so far.
    fn start(mut command: Command, state: TempDir, ready: &str) -> Result<(Self, String)> {
        let mut process = Self { child: command.stderr(Stdio::piped()).spawn()?, _state: state };
        let mut log = BufReader::new(process.child.stderr.take().context("no pipe")?);
        let mut said = String::new();
        while !said.contains(ready) {
            anyhow::ensure!(log.read_line(&mut said)? > 0, "it ended, and said {said:?}");
        }
        std::thread::spawn(move || std::io::copy(&mut log, &mut std::io::sink()));
        Ok((process, said))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The processor time of a process's threads, in microseconds. Only Linux tells it.
pub fn busy_micros(process: u32) -> Option<f64> {
    let of_thread = |thread: std::fs::DirEntry| {
        let times = std::fs::read_to_string(thread.path().join("schedstat")).ok()?;
        times.split(' ').next()?.parse::<f64>().ok()
    };
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).ok()?;
    Some(threads.flatten().filter_map(of_thread).sum::<f64>() / 1e3)
}
