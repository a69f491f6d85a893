//! The command line and the worker processes, through real programs.

mod app;
mod batch;
mod call;
mod contracts;
#[cfg(unix)]
mod credentials;
mod fleet;
mod fuzz;
mod guard;
mod layers;
#[cfg(target_os = "linux")]
mod log;
mod manual;
mod mcp;
mod overrides;
mod ports;
mod released;
mod reports;
mod routing;
#[cfg(target_os = "linux")]
mod shop;
mod stores;
mod testing;
#[cfg(target_os = "linux")]
mod workers;
#[cfg(target_os = "linux")]
mod writes;

use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};

use serde_json::Value;

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Run {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("{}{}", self.stdout, self.stderr))
    }
}

fn hosted(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hosted"));
    command.args(arguments).env_remove("RUST_LOG").env_remove("CLICOLOR_FORCE");
    command.env("SKILLS_HISTORY", env!("CARGO_TARGET_TMPDIR"));
    command
}

fn run(arguments: &[&str]) -> Run {
    feed(&mut hosted(arguments), b"")
}

fn feed(command: &mut Command, input: &[u8]) -> Run {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A program that needs no input may have ended already.
    if let Err(error) = child.stdin.take().unwrap().write_all(input) {
        assert_eq!(error.kind(), ErrorKind::BrokenPipe);
    }
    let output = child.wait_with_output().unwrap();
    Run {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}
