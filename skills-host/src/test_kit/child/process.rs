//! Starts the child process, exchanges messages with it, and tells how it ended.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use skills_core::extend::credentials;

use super::wire::{MARK, Ready, StartRequest};
use super::{ARGUMENTS, CallRequest, Conditions, Observation};
use crate::test_kit::Settings;
use crate::test_kit::result::{Checked, Violation};

/// How long the set-up may take.
const START_TIME: Duration = Duration::from_secs(120);
/// How long an answer may come after the last timeout.
const GRACE: Duration = Duration::from_secs(2);
/// How long the child process has to drop what its set-up made.
pub(super) const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct ChildProcess {
    child: Child,
    messages: Receiver<String>,
    /// The last lines of standard error.
    stderr_tail: Arc<Mutex<VecDeque<String>>>,
    /// A channel that disconnects when standard error has ended.
    stderr_closed: Receiver<()>,
    /// How long the set-up took. Calls get extra time, since an isolated skill's worker repeats it.
    start_took: Duration,
}

impl ChildProcess {
    pub(super) fn start(
        start: &StartRequest,
        settings: &Settings,
        conditions: &Conditions,
    ) -> Result<(Self, Ready), String> {
        let started = Instant::now();
        let mut process = Self::spawn(settings, conditions)
            .map_err(|error| format!("cannot start a process for the skills: {error}"))?;
        let answer: Result<Ready, String> = process
            .exchange(start, START_TIME)
            .map_err(|lost| format!("the set-up did not finish: {}", lost.text))?;
        process.start_took = started.elapsed();
        Ok((process, answer?))
    }

    fn spawn(settings: &Settings, conditions: &Conditions) -> io::Result<Self> {
        let ((printed, printer), (logged, logger)) = (io::pipe()?, io::pipe()?);
        let mut command = conditions.command(&std::env::current_exe()?);
        credentials::remove_from(&mut command);
        command.args(ARGUMENTS).args(crate::environment::setup_arguments());
        for (flag, value) in &settings.server_options {
            command.arg(flag).arg(value);
        }
        let child = command.stdin(Stdio::piped()).stdout(printer).stderr(logger).spawn()?;

        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let lines = BufReader::new(printed).split(b'\n').map_while(Result::ok);
            let mut marked = lines.filter_map(|line| {
                Some(String::from_utf8_lossy(&line).split_once(MARK)?.1.to_owned())
            });
            marked.try_for_each(|message| sender.send(message))
        });
        let (stderr_open, stderr_closed) = mpsc::channel();
        let stderr_tail = Arc::<Mutex<VecDeque<_>>>::default();
        let words = Arc::clone(&stderr_tail);
        thread::spawn(move || {
            keep_last_lines(logged, &words);
            drop(stderr_open);
        });
        Ok(Self { child, messages, stderr_tail, stderr_closed, start_took: Duration::ZERO })
    }

    pub(super) fn ask(&mut self, request: &CallRequest, longest: Duration) -> Checked<Observation> {
        self.exchange(request, longest.saturating_add(GRACE + self.start_took * 8))
    }

    fn exchange<T: DeserializeOwned>(
        &mut self,
        message: &impl Serialize,
        timeout: Duration,
    ) -> Checked<T> {
        self.stderr_tail.lock().clear();
        let line = serde_json::to_string(message).expect("a message has only string keys") + "\n";
        // If this fails, the process has ended, and the next lines say how.
        let _ = self.child.stdin.as_mut().map(|input| input.write_all(line.as_bytes()));
        match self.messages.recv_timeout(timeout) {
            Ok(answer) => serde_json::from_str(&answer).map_err(|error| {
                let text = format!("the process gave no answer that can be read: {error}");
                Violation::new(Violation::CRASH, text)
            }),
            Err(RecvTimeoutError::Timeout) => {
                let _ = self.child.kill();
                let cause = "it spins, or blocks its thread, where no timeout can stop it";
                Err(Violation::new(Violation::HANG, format!("no answer in {timeout:.1?}: {cause}")))
            }
            Err(RecvTimeoutError::Disconnected) => {
                Err(Violation::new(Violation::CRASH, self.describe_exit()))
            }
        }
    }

    fn describe_exit(&mut self) -> String {
        let _ = self.stderr_closed.recv_timeout(Duration::from_millis(500));
        let _ = self.child.kill();
        let status = self.child.wait().map_or_else(|it| it.to_string(), |it| it.to_string());
        let words = self.stderr_tail.lock();
        words.iter().fold(format!("the process ended with {status}"), |all, line| all + "\n" + line)
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        // Closing its input tells the process to stop, and the end of its output shows that it has.
        drop(self.child.stdin.take());
        let _ = self.messages.recv_timeout(EXIT_TIMEOUT);
        let _ = self.stderr_closed.recv_timeout(Duration::from_millis(50));
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Keeps the last lines of standard error. With `RUST_LOG` set, all lines are passed on too.
fn keep_last_lines(logged: impl Read, last: &Mutex<VecDeque<String>>) {
    const KEPT: usize = 4;
    const LONGEST: u64 = 400;
    let is_wanted = crate::environment::is_set("RUST_LOG");
    let (mut logged, mut line) = (BufReader::new(logged), Vec::new());
    while matches!((&mut logged).take(LONGEST).read_until(b'\n', &mut line), Ok(1..)) {
        if is_wanted {
            crate::stderr::queue(&line);
        }
        let mut last = last.lock();
        last.push_back(String::from_utf8_lossy(&line).trim_end().to_owned());
        last.retain(|line| !line.is_empty());
        if last.len() > KEPT {
            last.pop_front();
        }
        line.clear();
    }
}
