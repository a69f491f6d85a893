//! Writes to standard error from a dedicated thread, so that no call blocks or panics when the
//! stream is full, closed or unread. Lines that cannot be written are dropped and counted.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::mpsc::{self, SendError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anstream::{AutoStream, ColorChoice};
use parking_lot::{Condvar, Mutex};

use crate::text::{ERROR, WARNING, printable};

/// Once this many bytes wait, further lines are dropped.
const MOST_BYTES: usize = 8 << 20;
const MOST_LINES: usize = 32 << 10;
/// A flush gives up once no line has been written for this long.
const STALL: Duration = Duration::from_secs(1);
const LONGEST_FLUSH: Duration = Duration::from_secs(5);

static QUEUE: LazyLock<Sender<Vec<u8>>> = LazyLock::new(|| {
    let (queue, lines) = mpsc::channel();
    let writer = thread::Builder::new().name("stderr".into());
    let _ = writer.spawn(move || lines.into_iter().for_each(write_queued));
    queue
});
static BACKLOG: Mutex<Backlog> =
    Mutex::new(Backlog { lines: 0, bytes: 0, dropped: 0, moved: None });
static IS_EMPTY: Condvar = Condvar::new();

/// What has been queued and not yet written.
struct Backlog {
    lines: usize,
    bytes: usize,
    /// Lines that were lost, and not yet reported.
    dropped: usize,
    /// When the writing of the current line began. `None` while the queue is empty.
    moved: Option<Instant>,
}

/// Says something to the user, as `eprintln!` does. Colours are dropped where they are not wanted.
macro_rules! note {
    ($($text:tt)*) => {
        $crate::stderr::print(format_args!("{}\n", format_args!($($text)*)))
    };
}
pub(crate) use note;

/// Tells the user of a problem that does not stop the command.
pub(crate) fn warn(message: impl Display) {
    note!("{WARNING}warning:{WARNING:#} {}", printable(&message.to_string()));
}

/// Tells the user why the command fails.
pub(crate) fn error(message: impl Display) {
    note!("{ERROR}error:{ERROR:#} {}", printable(&message.to_string()));
}

/// Writes text that must come before what the program does next, such as a question.
pub(crate) fn print(text: impl Display) {
    let text = text.to_string();
    match has_color() {
        true => queue(text.as_bytes()),
        false => queue(anstream::adapter::strip_str(&text).to_string().as_bytes()),
    }
    flush();
}

pub(crate) fn has_color() -> bool {
    AutoStream::choice(&io::stderr()) != ColorChoice::Never
}

/// Queues a line, without waiting for it to be written.
pub(crate) fn queue(line: &[u8]) {
    let mut backlog = BACKLOG.lock();
    if backlog.bytes >= MOST_BYTES || backlog.lines >= MOST_LINES {
        backlog.dropped += 1;
        return;
    }
    backlog.lines += 1;
    backlog.bytes += line.len();
    backlog.moved.get_or_insert_with(Instant::now);
    drop(backlog);
    // Sending fails only if the system would not start the thread.
    if let Err(SendError(line)) = QUEUE.send(line.to_vec()) {
        write_queued(line);
    }
}

/// Waits until the queued lines are written, unless the reader has stopped or is very slow.
pub(crate) fn flush() {
    let start = Instant::now();
    let mut backlog = BACKLOG.lock();
    while let Some(until) =
        backlog.moved.map(|moved| (start + LONGEST_FLUSH).min(start.max(moved) + STALL))
        && Instant::now() < until
    {
        IS_EMPTY.wait_until(&mut backlog, until);
    }
}

/// Flushes the queue when it is dropped, even if `main` panics.
pub(crate) struct FlushOnDrop;

impl Drop for FlushOnDrop {
    fn drop(&mut self) {
        flush();
    }
}

/// Queues each write as one line.
pub(crate) struct Writer;

impl Write for Writer {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        queue(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes a line, and takes it off the backlog.
fn write_queued(line: Vec<u8>) {
    let is_written = write_now(&line);
    let mut backlog = BACKLOG.lock();
    backlog.dropped += usize::from(!is_written);
    // A full queue drops the newest lines, so the loss is reported after the last queued line.
    if is_written && backlog.lines == 1 && backlog.dropped > 0 {
        let dropped = backlog.dropped;
        let report = format!(
            "warning: standard error did not take all of the log: {dropped} lines were dropped\n"
        );
        if parking_lot::MutexGuard::unlocked(&mut backlog, || write_now(report.as_bytes())) {
            backlog.dropped -= dropped;
        }
    }
    backlog.lines -= 1;
    backlog.bytes -= line.len();
    backlog.moved = (backlog.lines > 0).then(Instant::now);
    if backlog.lines == 0 {
        IS_EMPTY.notify_all();
    }
}

/// True on success. The text goes through anstream, which translates colours for old Windows consoles.
fn write_now(text: &[u8]) -> bool {
    AutoStream::always(io::stderr()).write_all(text).is_ok()
}
