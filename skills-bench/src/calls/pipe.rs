//! The least that a call to another process can cost: one line there and back.

use std::{
    cell::RefCell,
    env,
    io::{self, BufRead, BufReader, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};

use super::case::Case;
use crate::workload::Workload;

/// The child's side.
pub fn echo() -> Result<()> {
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    let mut line = Vec::new();
    while input.read_until(b'\n', &mut line)? > 0 {
        output.write_all(&line)?;
        line.clear();
    }
    Ok(())
}

struct Echo {
    child: Child,
    there: ChildStdin,
    back: BufReader<ChildStdout>,
    answer: Vec<u8>,
}

impl Echo {
    fn start() -> Result<Self> {
        let mut child = Command::new(env::current_exe()?)
            .arg("echo")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        Ok(Self {
            there: child.stdin.take().context("no pipe to the child")?,
            back: BufReader::new(child.stdout.take().context("no pipe from the child")?),
            answer: Vec::new(),
            child,
        })
    }

    fn round_trip(&mut self, line: &[u8]) -> Result<()> {
        self.there.write_all(line)?;
        self.answer.clear();
        self.back.read_until(b'\n', &mut self.answer)?;
        ensure!(self.answer == line, "the child did not echo the line");
        Ok(())
    }
}

impl Drop for Echo {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Sends the workload's input, which must fit in a pipe's buffer.
pub fn case<'a>(name: &str, workload: &'a Workload) -> Result<Case<'a>> {
    let line = [&workload.input[..], b"\n"].concat();
    let echo = RefCell::new(Echo::start()?);
    echo.borrow_mut().round_trip(&line)?;
    let run = move |calls| {
        let (mut echo, start) = (echo.borrow_mut(), Instant::now());
        for _ in 0..calls {
            echo.round_trip(&line).expect("the child has answered before");
        }
        start.elapsed().as_secs_f64() * 1e9 / f64::from(calls)
    };
    Ok(Case { stack: name.into(), workload, threads: 1, run: Box::new(run) })
}
