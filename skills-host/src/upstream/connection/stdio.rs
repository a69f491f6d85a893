//! A server's process, and its three pipes.

use std::collections::VecDeque;
use std::pin::pin;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use skills_core::extend::GRACE;
#[cfg(unix)]
use skills_core::extend::ProcessGroup;
use skills_core::extend::log::log;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::wire::Wire;
use super::{LARGEST_MESSAGE, quote};
use crate::upstream::{Server, variables};

/// How long the rest of a process's output is awaited. One of its children may hold the pipe.
const LAST_OUTPUT: Duration = Duration::from_millis(500);
const LINES_KEPT: usize = 5;
const LONGEST_LOG_LINE: usize = 4096;

pub(super) fn start(
    program: &str,
    arguments: &[String],
    server: &Server,
    wire: &Arc<Wire>,
) -> Result<(), String> {
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(variables::inherited()?);
    command.envs(server.variables.iter().cloned()).kill_on_drop(cfg!(not(unix)));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    if let Some(folder) = &server.folder {
        let missing = || format!("its working folder {} is no folder", folder.display());
        command.current_dir(folder.is_dir().then_some(folder).ok_or_else(missing)?);
    }
    // Launchers such as npx start the real server as a child, which must end with them.
    #[cfg(unix)]
    let group = ProcessGroup::with_grace(GRACE.as_secs()).map_err(|it| format!("/bin/sh: {it}"))?;
    #[cfg(unix)]
    command.process_group(group.id());
    let child = command.spawn().map_err(|error| match program.split_once(' ') {
        // The rest may hold a token.
        Some((first, _)) if arguments.is_empty() => {
            format!("cannot start \"{first} …\": {error}; its arguments belong in `args`")
        }
        _ => format!("cannot start {program:?}: {error}"),
    })?;
    let wire = Arc::clone(wire);
    tokio::spawn(async move {
        let cause = tokio::select! {
            cause = run(child, &wire) => cause,
            cause = wire.ended() => cause,
            () = wire.closing.cancelled().then(|()| tokio::time::sleep(GRACE)) => "it was stopped".to_owned(),
        };
        #[cfg(unix)]
        group.kill();
        wire.finish(cause);
    });
    Ok(())
}

/// Carries messages until the process has gone, and tells how it went.
async fn run(mut child: Child, wire: &Arc<Wire>) -> String {
    const IS_PIPE: &str = "it was asked for as a pipe";
    let (stdin, stdout) = (child.stdin.take().expect(IS_PIPE), child.stdout.take().expect(IS_PIPE));
    let (stderr, last_lines) = (child.stderr.take().expect(IS_PIPE), Arc::default());
    let _writing = AbortOnDropHandle::new(tokio::spawn(write(stdin, Arc::clone(wire))));
    let logging = log_lines(stderr, Arc::clone(&last_lines), wire.server.clone());
    let logging = AbortOnDropHandle::new(tokio::spawn(logging));
    let mut reading = pin!(read(stdout, wire));
    let ending = async {
        tokio::select! {
            read = &mut reading => read?,
            _ = child.wait() => drop(timeout(LAST_OUTPUT, reading).await),
        }
        // It may have closed its output only to end in good order.
        let patience = if wire.closing.is_cancelled() { GRACE } else { LAST_OUTPUT };
        let status = timeout(patience, child.wait()).await;
        status.ok().and_then(Result::ok).ok_or("it has closed its standard output".to_owned())
    };
    let ended = ending.await;
    let _ = timeout(LAST_OUTPUT, logging).await;
    let cause = ended.map_or_else(|cause| cause, |status| format!("it has ended with {status}"));
    match Vec::from(last_lines.lock().clone()).join(" | ") {
        printed if printed.is_empty() => cause,
        printed => format!("{cause}, after it printed: {printed}"),
    }
}

/// Ends by closing the pipe, which tells a server to stop.
async fn write(mut stdin: ChildStdin, wire: Arc<Wire>) {
    while let Some(lines) = wire.outgoing().await
        && stdin.write_all(&lines).await.is_ok()
    {}
}

async fn read(stdout: ChildStdout, wire: &Wire) -> Result<(), String> {
    let mut reader = BufReader::with_capacity(64 << 10, stdout);
    while let Some(line) = next_line(&mut reader, LARGEST_MESSAGE).await {
        if line.len() == LARGEST_MESSAGE {
            return Err(format!("it has sent a message past the limit of {LARGEST_MESSAGE} bytes"));
        }
        wire.receive(&line);
    }
    Ok(())
}

async fn log_lines(stderr: ChildStderr, last: Arc<Mutex<VecDeque<String>>>, server: String) {
    let mut reader = BufReader::new(stderr);
    while let Some(line) = next_line(&mut reader, LONGEST_LOG_LINE).await {
        let line = quote(&String::from_utf8_lossy(&line));
        log!(info, %server, "{line}");
        let mut last = last.lock();
        last.extend(Some(line).filter(|line| !line.is_empty()));
        if last.len() > LINES_KEPT {
            last.pop_front();
        }
    }
}

/// A line, or its first `limit` bytes. `None` at the end.
async fn next_line(
    reader: &mut BufReader<impl AsyncRead + Unpin>,
    limit: usize,
) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    let length = reader.take(limit as u64).read_until(b'\n', &mut line).await.ok()?;
    (length > 0).then_some(line)
}
